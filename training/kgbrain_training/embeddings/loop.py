"""Steps until the step count, the clock or the validation MRR says to stop."""

import copy
import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from kgbrain_model.errors import TrainingError
from kgbrain_training.clock import Clock
from kgbrain_training.embeddings.checkpoint import Checkpoint
from kgbrain_training.embeddings.trainer import Trainer

SAVE_EVERY = 30.0  # seconds, or 20 times what saving takes
CHECK_EVERY = 16  # steps between reads of the loss, each of which waits for a GPU
PATIENCE = 4  # validations with no gain, and half as many as led to the best
GAIN = 2e-4

log = logging.getLogger(__name__)


class Loop:
    """Leaves each model's best weights in `trainer.average`."""

    def __init__(
        self,
        trainer: Trainer,
        validate: Callable[[Trainer], dict[str, float]],
        checkpoint: Checkpoint,
        clock: Clock,
        validation_seconds: float,
    ) -> None:
        """`validation_seconds` is a guess, for use until a validation has been timed."""
        self.trainer, self.validate = trainer, validate
        self.checkpoint, self.clock = checkpoint, clock
        self.curve: list[dict[str, float]] = []
        self.best: dict[str, tuple[float, dict[str, Any]]] = {}
        self._best_at = 0
        self._spent_before = 0.0
        self._began = time.monotonic()
        self._validation_seconds = validation_seconds

    def resume(self) -> bool:
        """Whether there was a run to resume. The time of its steps counts against the budget."""
        if state := self.checkpoint.load():
            self.trainer.restore(state["trainer"])
            self.curve, self.best, self._best_at, self._spent_before = state["loop"]
            self.clock.deadline -= self._spent_before
        return state is not None

    def run(self, steps: int | None, reserve: Callable[[int], float]) -> None:
        """`reserve` gives the seconds that must be left after a given number of steps."""
        trainer, first = self.trainer, self.trainer.steps
        self._began = time.monotonic()
        save_at = self._began + SAVE_EVERY / 6
        with _interruptions() as interrupted:
            while trainer.steps != steps and not (steps is None and self._converged()):
                pace = (time.monotonic() - self._began) / max(trainer.steps - first, 1)
                needed = pace + self._validation_seconds + reserve(trainer.steps)
                if trainer.steps and self.clock.left < needed:
                    break
                if steps and trainer.steps > steps:
                    break
                trainer.team.announce(True)
                trainer.step()
                if trainer.steps % CHECK_EVERY == 0:
                    self._check_loss()
                if trainer.steps % trainer.recipe.validate_every == 0 and not trainer.in_opening:
                    self._validate()
                left = (steps - trainer.steps) * pace + reserve(steps) if steps else None
                self.clock.report("network", left)
                if interrupted.is_set():
                    self._save()
                    raise KeyboardInterrupt
                if (now := time.monotonic()) > save_at:
                    self._save()
                    save_at = now + max(SAVE_EVERY, 20 * (time.monotonic() - now))
        trainer.team.announce(False)
        self._save()
        if trainer.steps < trainer.schedule.least:
            log.warning("time ran out before the stages were done, so --steps cannot repeat this")
        if trainer.in_opening:
            trainer.hand_over()
        if not self.curve or self.curve[-1]["step"] != trainer.steps:
            self._validate()
        for name, (_, weights) in self.best.items():
            trainer.average.get_submodule(name).load_state_dict(weights)

    def _converged(self) -> bool:
        steps, (_, least, most) = self.trainer.steps, self.trainer.schedule
        if most and steps >= most:
            return True
        stale = len(self.curve) - self._best_at >= max(PATIENCE, self._best_at // 2)
        return stale and steps >= max(least, self.trainer.recipe.full_steps)

    def _check_loss(self) -> float:
        loss = float(self.trainer.loss)
        if not math.isfinite(loss):
            raise TrainingError(
                f"the loss became {loss} by step {self.trainer.steps}: try another seed"
            )
        return loss

    def _validate(self) -> None:
        loss, started = self._check_loss(), time.monotonic()
        quality = self.validate(self.trainer)
        self._validation_seconds = time.monotonic() - started
        self.curve.append(
            {"step": self.trainer.steps, "seconds": self._spent(), "loss": loss, **quality}
        )
        self.clock.valid_mrr = quality.get("network")
        for name, mrr in quality.items():
            before = self.best[name][0] if name in self.best else -1
            if mrr > before + GAIN:
                self._best_at = len(self.curve)
            if mrr >= before:
                self.best[name] = (
                    mrr,
                    copy.deepcopy(self.trainer.average.get_submodule(name).state_dict()),
                )

    def _spent(self) -> float:
        return self._spent_before + time.monotonic() - self._began

    def _save(self) -> None:
        self._check_loss()
        loop = [self.curve, self.best, self._best_at, self._spent()]
        self.checkpoint.save({"trainer": self.trainer.state(), "loop": loop})


def follow_leader(trainer: Trainer) -> None:
    """The loop of every other process. It steps through a Ctrl-C, so that the leader can save."""
    with _interruptions():
        while trainer.team.announce():
            trainer.step()


@contextmanager
def _interruptions() -> Iterator[threading.Event]:
    """Ctrl-C sets the event instead of raising, so that the step ends and can be saved."""
    event = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield event
        return
    previous = signal.signal(signal.SIGINT, lambda *_: event.set())
    try:
        yield event
    finally:
        signal.signal(signal.SIGINT, previous)
