"""A run's time: how much is left, how long work takes here, and reports of progress.

Work is counted in units of a few kinds, such as steps and questions. The pace of each kind is
measured as the run goes, so no figure here belongs to one machine.
"""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from kgbrain_training.options import Progress

Work = Mapping[str, float]  # units, by kind

MARGIN = 1.1  # on an estimate, before it is compared with the time left
MEMORY_SECONDS = 10.0  # a pace is the mean over about this much of the latest work of its kind
REPORT_SECONDS = 0.25


@dataclass
class _Pace:
    seconds: float = 0.0
    units: float = 0.0

    def add(self, seconds: float, units: float) -> None:
        kept = math.exp(-seconds / MEMORY_SECONDS)
        self.seconds = kept * self.seconds + seconds
        self.units = kept * self.units + units


class Budget:
    def __init__(
        self,
        minutes: float | None = None,
        started: float | None = None,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> None:
        """`minutes` count from `started`, a reading of `time.monotonic`, or else from now."""
        self.started = time.monotonic() if started is None else started
        self.is_limited = minutes is not None
        self.valid_mrr: float | None = None  # for the reports
        self._deadline = math.inf if minutes is None else self.started + 60 * minutes
        self._expected_end = self._deadline
        self._paces: dict[str, _Pace] = {}
        self._on_progress = on_progress
        self._reported = Progress("", 0.0, 0.0)
        self._reported_at = -math.inf

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def charge(self, seconds: float) -> None:
        """Count time that an earlier process spent on this run."""
        self._deadline -= seconds

    @contextmanager
    def measure(self, kind: str, units: float = 1) -> Iterator[None]:
        started = time.monotonic()
        yield
        if units:
            self._paces.setdefault(kind, _Pace()).add(time.monotonic() - started, units)

    def forget_paces(self) -> None:
        self._paces.clear()

    def seconds_for(self, work: Work) -> float:
        """A kind that has not been measured counts as nothing."""
        measured = ((self._paces[kind], work[kind]) for kind in work if kind in self._paces)
        return sum(units * pace.seconds / pace.units for pace, units in measured)

    def affords(self, work: Work) -> bool:
        return time.monotonic() + MARGIN * self.seconds_for(work) < self._deadline

    def expect(self, work: Work | None) -> None:
        """Tell the reports that the run ends after `work`, or with None at the deadline."""
        ends = self._deadline if work is None else time.monotonic() + self.seconds_for(work)
        self._expected_end = ends

    def report(self, stage: str) -> None:
        """Call it as often as is handy."""
        now = time.monotonic()
        is_due = stage != self._reported.stage or now > self._reported_at + REPORT_SECONDS
        if not (self._on_progress and is_due):
            return
        left, fraction = 0.0, self._reported.fraction
        if self._expected_end < math.inf:
            left = max(self._expected_end - now, 0.0)
            fraction = self.elapsed / (self.elapsed + left)
        self._reported, self._reported_at = Progress(stage, fraction, left, self.valid_mrr), now
        self._on_progress(self._reported)
