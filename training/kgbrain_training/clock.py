"""A run's time budget, and its progress reports."""

import math
import time
from collections.abc import Callable

from kgbrain_training.options import Progress

REPORT_EVERY = 0.25


class Clock:
    def __init__(
        self, started: float, minutes: float | None, on_progress: Callable[[Progress], None] | None
    ) -> None:
        self.started = started
        self.deadline = started + 60 * minutes if minutes else math.inf
        self.valid_mrr: float | None = None
        self._on_progress = on_progress
        self._end = self.deadline
        self._last = ("", -math.inf)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def left(self) -> float:
        return self.deadline - time.monotonic()

    def report(self, stage: str, seconds_left: float | None = None) -> None:
        now = time.monotonic()
        if seconds_left is not None:
            self._end = min(now + seconds_left, self.deadline)
        if self._on_progress and (stage != self._last[0] or now > self._last[1] + REPORT_EVERY):
            self._last = stage, now
            left = max(self._end - now, 0.0) if self._end < math.inf else 0.0
            done = self.elapsed / (self.elapsed + left) if self._end < math.inf else 0.0
            self._on_progress(Progress(stage, done, left, self.valid_mrr))
