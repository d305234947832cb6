"""The reasons for a habit, in words to say aloud and in the home's own time."""

import re
from datetime import datetime

from kgbrain.answering.habits import Habit
from kgbrain.answering.things import Thing
from kgbrain.answering.wording import fill, say, spoken, template
from kgbrain.habits.calendar import local
from kgbrain.schemas.replies import Evidence
from kgbrain_model.facts import CONFIDENT

USUALLY, OFTEN = 0.5, 0.2  # of the looks at about this hour
FEW_LOOKS = 1.5
SEARCHES_SAID = 3
DAYS_NAMED = 6  # an earlier day is given by its date

_WITH_A_COPULA = re.compile(r"(.*\{head\}) (is|are) (.*\{tail\}[^.]*)\.?")


def habit_evidence(habit: Habit) -> Evidence:
    thing, place = habit.thing, habit.place
    words, clauses = _Words(thing), []
    if words.last_place:
        clauses.append(words.last_seen())
    if len(thing.searches):
        clauses.append(words.searched())
    if why := words.why(place, habit.last_seen):
        clauses.append(why)
    text = clauses[0] if len(clauses) == 1 else f"{', '.join(clauses[:-1])}, and {clauses[-1]}"
    return Evidence([], habit.probability, f"{text[0].upper()}{text[1:]}.", "habit")


class _Words:
    def __init__(self, thing: Thing) -> None:
        self._thing, self._brain = thing, thing.brain
        self._names = thing.brain.knowledge.vocabulary.entities.ordered
        self._parts = _WITH_A_COPULA.fullmatch(template(thing.brain, thing.relation))
        self._hour = "at this hour" if thing.at is None else "at that hour"
        places = thing.trail.place
        is_told = len(places) and thing.has_one_tail
        self.last_place = self._names[places.item(0)] if is_told else None

    def last_seen(self) -> str:
        when = self._when(self._thing.trail.last.item(0), is_wall=False)
        return f"I last saw {self._seen(self.last_place or '', when)}"

    def searched(self) -> str:
        searches = self._thing.searches
        places = list(dict.fromkeys(self._names.take(searches["tail"].astype(int))))[:SEARCHES_SAID]
        when = self._when(min(searches["last_seen"].item(0), self._thing.moment), is_wall=False)
        if not self._parts:
            return f"{when} it was not true that {' or that '.join(map(self._fact, places))}"
        where = " or ".join(self._part(3, place) for place in places)
        return f"{when} {self._part(1)} {'was' if self._parts[2] == 'is' else 'were'} not {where}"

    def why(self, place: str, last_seen: float | None) -> str | None:
        """What speaks for the place, beside the last sighting."""
        thing, found = self._thing, self._thing.found
        assert found
        slot, own, theirs = thing.places.index(place), found.looks, found.borrowed
        is_last = place == self.last_place
        if thing.has_one_tail and own[slot] >= max(FEW_LOOKS, OFTEN * own.sum()):
            often = "usually" if own[slot] >= USUALLY * own.sum() else "often"
            return f"{self._hour} {self._how_often(often, place, there=is_last)}"
        if is_last:
            is_stale = found.probabilities[slot] < CONFIDENT and not len(thing.searches)
            return "that may have changed since" if is_stale else None
        if last_seen is not None:
            opening = "I also saw" if self.last_place else "I last saw"
            return f"{opening} {self._seen(place, self._when(last_seen))}"
        kind = spoken(self._brain, thing.related(thing.head, inverse=False)[0])
        if not theirs[slot]:
            return f"I was told that {self._fact(place, kind)}"
        often = "usually" if theirs[slot] >= USUALLY * theirs.sum() else "sometimes"
        return f"{self._hour} {self._how_often(often, place, subject=f'another {kind}')}"

    def _seen(self, place: str, when: str) -> str:
        if self._parts:
            return f"{self._part(1)} {self._part(3, place)} {when}"
        return f"{when} that {self._fact(place)}"

    def _how_often(self, often: str, place: str, *, there: bool = False, subject: str = "") -> str:
        if not self._parts:
            return (
                f"that is {often} so"
                if there
                else f"it is {often} so that {self._fact(place, subject)}"
            )
        if there:
            return f"{self._part(1)} {self._parts[2]} {often} there"
        opening = f"{subject} is" if subject else f"{self._part(1)} {self._parts[2]}"
        return f"{opening} {often} {self._part(3, place)}"

    def _fact(self, place: str, subject: str = "") -> str:
        thing = self._thing
        if not subject:
            return say(self._brain, (thing.head, thing.relation, place))
        return fill(template(self._brain, thing.relation), subject, spoken(self._brain, place))

    def _part(self, group: int, place: str = "") -> str:
        assert self._parts
        return fill(
            self._parts[group], spoken(self._brain, self._thing.head), spoken(self._brain, place)
        )

    def _when(self, moment: float, *, is_wall: bool = True) -> str:
        knowledge, zone = self._brain.knowledge, self._brain.time_zone
        wall = moment if is_wall else knowledge.timeline.to_wall(moment)
        return _day_and_time(
            local(wall, zone), local(knowledge.timeline.to_wall(knowledge.now()), zone)
        )


def _day_and_time(then: datetime, now: datetime) -> str:
    days, time = (now.date() - then.date()).days, f"at {then.hour}:{then.minute:02}"
    if days > DAYS_NAMED:
        return f"on {then.day} {then:%B}"
    return time if days <= 0 else f"yesterday {time}" if days == 1 else f"on {then:%A} {time}"
