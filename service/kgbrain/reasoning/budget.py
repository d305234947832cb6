"""The bound on the work for one request."""

MAX_STEPS = 100_000  # a step reads one fact, or looks for some


class OutOfStepsError(Exception):
    """Unwinds the search. The reasoner catches it, and its reply says that it is truncated."""


class Budget:
    def __init__(self) -> None:
        self.steps = MAX_STEPS

    def spend(self, steps: int = 1) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OutOfStepsError
