"""How a run's steps are shared among a preset's stages.

A short run shortens the opening stages, those before the last. Their lengths depend only on the
power of two below the run's step count. A timed run picks that power first and stops before the
next, so `--steps` alone reproduces it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kgbrain_training.presets import Stage

OPENING_SHARE = 8  # an opening stage gets at most one step in this many


class Schedule(NamedTuple):
    opening: tuple[int, ...] = ()  # the length of each opening stage
    least: int = 0  # the step counts that have this schedule
    most: int | None = None

    @classmethod
    def of(cls, stages: Sequence[Stage], steps: int) -> "Schedule":
        if len(stages) < 2:
            return cls(most=stages[0].steps if stages else None)
        *first, last = stages
        whole = 1 << (OPENING_SHARE * max(stage.steps for stage in first) - 1).bit_length()
        least = min(1 << steps.bit_length() - 1, whole)
        opening = tuple(min(max(least // OPENING_SHARE, 1), stage.steps) for stage in first)
        most = max(sum(opening) + last.steps, least)
        return cls(opening, least, most if least == whole else min(most, 2 * least - 1))

    @classmethod
    def within(
        cls, stages: Sequence[Stage], paces: Sequence[float], seconds: Callable[[int], float]
    ) -> "Schedule":
        """The longest whose least steps, at each stage's pace, fit in `seconds(those steps)`."""
        chosen = cls.of(stages, 4)
        while (longer := cls.of(stages, 2 * chosen.least)) != chosen:
            lengths = *longer.opening, longer.least - sum(longer.opening)
            needed = sum(length * pace for length, pace in zip(lengths, paces, strict=True))
            if longer.least > sum(stage.steps for stage in stages) or needed > seconds(
                longer.least
            ):
                break
            chosen = longer
        return chosen

    def place(self, step: int) -> tuple[int, float]:
        """The stage of a step, and how much of that stage is done if it is an opening one."""
        for stage, length in enumerate(self.opening):
            if step < length:
                return stage, step / length
            step -= length
        return len(self.opening), 0.0
