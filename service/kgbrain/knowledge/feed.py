"""The latest changes, in the order of their revisions."""

from bisect import bisect_right
from operator import itemgetter

from kgbrain.knowledge.history import DAY, Retention
from kgbrain.knowledge.records import CHANGE, RecordColumn, Records
from kgbrain_model.graph.mapped import Columns

ADDED, ADDED_IN_DOUBT, REMOVED, DENIED, EXPIRED = range(5)
# A new log takes over this many changes, back to this age.
KEPT_CHANGES, KEPT_SECONDS = 50_000, DAY
LEAST_SECONDS = 600  # where the history is to be kept for less


class Feed:
    """It has every change after the revision `start`."""

    def __init__(self, columns: Columns, start: int = 0) -> None:
        self.start = start
        self._changes = RecordColumn(columns, "changes", CHANGE)

    def __len__(self) -> int:
        return self._changes.bytes.size

    @property
    def newest(self) -> int:
        """A listener that has got to this revision has nothing to hear."""
        return max(self.start, int(self._changes.values[-1]["revision"]) if len(self) else 0)

    def add(self, changes: Records, start: int) -> None:
        self.start = max(self.start, start)
        if len(changes):
            self._changes.extend(changes)

    def after(self, revision: int) -> Records:
        changes = self._changes.values
        return changes[bisect_right(changes, revision, key=itemgetter("revision")) :]

    def earliest(self, now: float, retention: Retention) -> int:
        """The earliest revision from which a listener can go on, by the age of the changes."""
        seconds = min(max(retention.days * DAY, LEAST_SECONDS), KEPT_SECONDS)
        changes = self._changes.values
        too_old = bisect_right(changes, now - seconds, key=itemgetter("at"))
        return max(self.start, int(changes[too_old - 1]["revision"]) if too_old else 0)

    def kept(self, now: float, retention: Retention) -> tuple[Records, int]:
        """What a new log takes over, and the revision after which that is complete."""
        start = self.earliest(now, retention)
        if len(changes := self.after(start)) > KEPT_CHANGES:
            start = int(changes[-KEPT_CHANGES - 1]["revision"])
        return changes[-KEPT_CHANGES:], start
