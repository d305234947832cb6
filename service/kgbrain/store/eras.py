"""What a store remembers of its clock, and what a new reading of the wall clock means."""

import math
import secrets

from pydantic import BaseModel, Field

UNSET_BEFORE = 1_767_225_600.0  # 2026: a wall clock that shows less has not been set
TOLERANCE_SECONDS = 1.0
SQUEEZED_SECONDS = 0.1  # of store time, for a pause that was not counted
SETTLING_SECONDS = 3600.0  # after a boot, a jump forward is taken for the clock being set
LONGEST_PAUSE_SECONDS = 180 * 86_400.0  # a longer one is taken for a wrong clock
MOST_BOOTS, MOST_ERAS, MOST_LEADS = 32, 1000, 8


class Era(BaseModel):
    """A stretch of store time through which the true time kept the same distance from it."""

    after: float  # the pause before it, if any, is squeezed in between this and `start`
    start: float
    settled_at: float
    leads: list[float] = []  # the wall time less the store's, each time that the clock was set


class ClockRecord(BaseModel):
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    mark: float = 0.0  # a store time that has been reached
    anchors: dict[str, float] = {}  # by boot of a host: the store time at which it began
    eras: list[Era] = []

    @property
    def lead(self) -> float | None:
        """The newest. None if the wall clock has never been set."""
        return next((era.leads[-1] for era in reversed(self.eras) if era.leads), None)

    def resume(self, wall: float) -> float:
        """The store time on a host that has just booted. Only the wall clock knows the pause."""
        if not self.eras:
            now = max(wall, self.mark)
        else:
            now = self.mark + SQUEEZED_SECONDS
            pauses = [wall - lead - now for era in self.eras[-2:] for lead in era.leads]
            # Of those that recent readings allow, the shortest: it ends no lifetime early.
            pause = min((pause for pause in pauses if pause > -TOLERANCE_SECONDS), default=0)
            now += pause if 0 < pause < LONGEST_PAUSE_SECONDS else 0
        self._begin_era(now, SETTLING_SECONDS)
        return now

    def anchor(self, boot: str, began: float) -> None:
        self.anchors.pop(boot, None)
        self.anchors = dict([*self.anchors.items(), (boot, began)][-MOST_BOOTS:])

    def read_wall(self, wall: float, now: float) -> None:
        """A jump corrects the times of this era, unless it looks like a machine that was frozen."""
        era, lead = self.eras[-1], wall - now
        if wall < UNSET_BEFORE or (era.leads and _agree(lead, era.leads[-1])):
            return
        recent = [0.0, *(old for one in self.eras[-3:] for old in one.leads)]
        known = next((old for old in reversed(recent) if _agree(lead, old)), None)
        is_pause = era.leads and 0 < lead - era.leads[-1] < LONGEST_PAUSE_SECONDS
        if is_pause and known is None and now > era.settled_at:
            era = self._begin_era(now, 0)
        era.leads.append(round(lead * 1024) / 1024 if known is None else known)  # adds exactly
        del era.leads[1:-MOST_LEADS]

    def leap(self, wall: float, now: float) -> float:
        """Takes it to be `wall`, and returns the store time. Setting the clock later will leave
        the times up to here as they are."""
        self.mark, now = now, now + SQUEEZED_SECONDS
        self._begin_era(now, 0).leads.append(float(math.ceil(wall - now)))
        self.mark, now = now, now + SQUEEZED_SECONDS
        self._begin_era(now, SETTLING_SECONDS)
        return now

    def points(self) -> tuple[list[float], list[float]]:
        """Store times, and the lead at each. Where readings would have time run backwards, the
        later one is believed, unless the eras on both sides of it disagree with it."""
        times: list[float] = []
        leads: list[float] = []
        lead = self.lead or 0.0
        for place, era in reversed(list(enumerate(self.eras))):
            own = next((old for old in reversed(era.leads) if old <= lead), lead)
            earlier = self.eras[place - 1].leads[-1:] if place else []
            lead = max([own, *(old for old in earlier if old <= lead)])
            ends = [*(following.after for following in self.eras[place + 1 : place + 2]), era.start]
            times += ends
            leads += [lead] * len(ends)
        return times[::-1], leads[::-1]

    def _begin_era(self, now: float, settling: float) -> Era:
        if len(self.eras) > 1 and self.eras[-1].leads == self.eras[-2].leads:
            self.eras.pop()
        after = min(max(self.mark, now - SQUEEZED_SECONDS), now - 1e-3)
        era = Era(after=after, start=now, settled_at=now + settling)
        self.eras = [*self.eras, era][-MOST_ERAS:]
        return era


def _agree(lead: float, other: float) -> bool:
    return abs(lead - other) <= TOLERANCE_SECONDS
