"""How a run's steps are shared among a preset's stages.

A short run shortens the opening stages, those before the last. Their lengths depend only on the
step count rounded down to a few significant bits. A timed run picks that rounded count first, and
stops before the next one, so `--steps` alone reproduces it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kgbrain_training.presets import Stage

OPENING_SHARE = 8  # an opening stage gets at most one step in this many
SIGNIFICANT_BITS = 4  # so each rounded count is at most an eighth above the one before


class Schedule(NamedTuple):
    opening: tuple[int, ...] = ()  # the length of each opening stage
    least: int = 0  # the step counts that have this schedule
    most: int | None = None

    @classmethod
    def of(cls, stages: Sequence[Stage], steps: int) -> "Schedule":
        if len(stages) < 2:
            return cls(most=stages[0].steps if stages else None)
        *first, last = stages
        unshortened = OPENING_SHARE * max(stage.steps for stage in first)
        if steps >= unshortened:
            opening = tuple(stage.steps for stage in first)
            return cls(opening, unshortened, max(sum(opening) + last.steps, unshortened))
        spacing = 1 << max(steps.bit_length() - SIGNIFICANT_BITS, 0)
        least = steps - steps % spacing
        opening = tuple(min(max(least // OPENING_SHARE, 1), stage.steps) for stage in first)
        return cls(opening, least, min(least + spacing, unshortened) - 1)

    @classmethod
    def ever_longer(cls, stages: Sequence[Stage], steps: int) -> Iterator["Schedule"]:
        """The schedule of `steps`, then each longer one that the stages have the steps for."""
        schedule = cls.of(stages, steps)
        yield schedule
        while schedule.most and schedule.most < sum(stage.steps for stage in stages):
            longer = cls.of(stages, schedule.most + 1)
            if longer == schedule:
                return
            yield (schedule := longer)

    def place(self, step: int) -> tuple[int, float]:
        """The stage of a step, and how much of that stage is done if it is an opening one."""
        for stage, length in enumerate(self.opening):
            if step < length:
                return stage, step / length
            step -= length
        return len(self.opening), 0.0

    def steps_by_stage(self, start: int, end: int) -> list[int]:
        """How many of the steps from `start` up to `end` each stage has."""
        counts, begins = [], 0
        for length in (*self.opening, end):
            counts.append(max(min(begins + length, end) - max(begins, start), 0))
            begins += length
        return counts
