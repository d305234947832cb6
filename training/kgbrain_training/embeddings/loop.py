"""Steps until the step count, the budget or the validation MRR says to stop."""

import copy
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from kgbrain_model.errors import TrainingError
from kgbrain_training.budget import Budget, Work
from kgbrain_training.embeddings.checkpoint import Checkpoint
from kgbrain_training.embeddings.cuda_graph import EAGER_STEPS
from kgbrain_training.embeddings.schedule import Schedule
from kgbrain_training.embeddings.trainer import Trainer
from kgbrain_training.embeddings.validation import Validator

FIRST_SAVE_SECONDS, SAVE_SECONDS = 5.0, 30.0
SAVING_SHARE = 0.05  # of the time, at most
CHECK_EVERY = 16  # steps between reads of the loss, each of which waits for a GPU
PATIENCE = 4  # validations with no gain, and half as many as led to the best
GAIN = 2e-4
TIMED_STEPS = 2  # of each stage, to choose a schedule


@dataclass
class History:
    """What the validations found. The keys are "network" and "complex"."""

    curve: list[dict[str, float]] = field(default_factory=list)
    best_mrr: dict[str, float] = field(default_factory=dict)
    best_weights: dict[str, dict[str, Any]] = field(default_factory=dict)
    last_gain: int = 0  # the length of the curve then
    seconds: float = 0.0  # in the loop, over every process that has run it

    @property
    def has_converged(self) -> bool:
        return len(self.curve) - self.last_gain >= max(PATIENCE, self.last_gain // 2)


@dataclass
class Loop:
    """Leaves each model's best weights in `trainer.average`."""

    trainer: Trainer
    validate: Validator
    checkpoint: Checkpoint
    budget: Budget
    steps: int | None  # None: until the budget is spent, or there is no more gain
    work_after: Callable[[int], Work]  # what the rest of the run does after so many steps
    history: History = field(default_factory=History)

    def resume(self) -> bool:
        """Whether there was a run to resume. The time of its steps counts against the budget."""
        if state := self.checkpoint.load():
            self.trainer.restore(state["trainer"])
            self.history = History(**state["history"])
            self.budget.charge(self.history.seconds)
        return state is not None

    def choose_schedule(self, make_spare: Callable[[], Trainer]) -> None:
        """The longest that the budget affords. Each stage is timed on a spare trainer."""
        stages, budget = self.trainer.recipe.stages, self.budget
        if self.steps and not budget.is_limited:
            self.trainer.follow(Schedule.of(stages, self.steps))
            return
        with self.trainer.same_random_state():
            _time_stages(make_spare(), budget)
        chosen, *longer = Schedule.ever_longer(stages, self._fewest_steps())
        for schedule in longer:
            is_wanted = schedule.least <= (self.steps or math.inf)
            if is_wanted and budget.affords(self._work_until(schedule.least, schedule)):
                chosen = schedule
        self.trainer.follow(chosen)

    def run(self) -> None:
        trainer, history = self.trainer, self.history
        began = time.monotonic() - history.seconds
        save_at = time.monotonic() + FIRST_SAVE_SECONDS
        with _interruptions() as interrupted:
            while self._goes_on():
                self._step()
                history.seconds = time.monotonic() - began
                if trainer.steps % trainer.recipe.validate_every == 0 and not trainer.in_opening:
                    self._validate()
                self._report()
                if interrupted.is_set():
                    self._save()
                    raise KeyboardInterrupt
                if time.monotonic() > save_at:
                    self._save()
                    saving = self.budget.seconds_for({"checkpoint": 1})
                    save_at = time.monotonic() + max(SAVE_SECONDS, saving / SAVING_SHARE)
        trainer.world.broadcast_number(0)
        self._save()
        if trainer.in_opening:
            trainer.hand_over()
        if not history.curve or history.curve[-1]["step"] != trainer.steps:
            self._validate()
        for name, weights in history.best_weights.items():
            trainer.average.get_submodule(name).load_state_dict(weights)

    def _fewest_steps(self) -> int:
        """The budget stretches to take these, since fewer would leave the model untrained."""
        fewest = max(self.trainer.recipe.fewest_steps, self.trainer.schedule.least)
        return min(fewest, self.steps or fewest)

    def _goes_on(self) -> bool:
        taken, schedule = self.trainer.steps, self.trainer.schedule
        if taken < self._fewest_steps():
            return True
        if self.steps and not self.budget.is_limited:
            return taken < self.steps
        if taken >= min(self.steps or math.inf, schedule.most or math.inf):
            return False
        has_converged = self.history.has_converged and taken >= self.trainer.recipe.full_steps
        if has_converged and not self.steps:
            return False
        return self.budget.affords(self._work_until(taken + 1, schedule))

    def _work_until(self, steps: int, schedule: Schedule) -> Work:
        """All that a run of so many steps has still to do."""
        taken, every = self.trainer.steps, self.trainer.recipe.validate_every
        by_stage = enumerate(schedule.steps_by_stage(taken, steps))
        return {
            **{_step_of(stage): count for stage, count in by_stage},
            "validation": 1 + (steps - taken) // every,
            "checkpoint": 2,  # the last one, and the model's weights, which are fewer
            **self.work_after(steps),
        }

    def _step(self) -> None:
        trainer = self.trainer
        with self.budget.measure(_step_of(trainer.stage)):
            trainer.world.broadcast_number(1)
            trainer.step()
            if trainer.steps % CHECK_EVERY == 0:
                self._checked_loss()

    def _report(self) -> None:
        schedule, budget = self.trainer.schedule, self.budget
        least = self._work_until(max(self._fewest_steps(), self.trainer.steps), schedule)
        last = self.steps or schedule.most
        whole = self._work_until(last, schedule) if last else None
        if not budget.affords(least):
            budget.expect(least)
        else:
            budget.expect(whole if whole and budget.affords(whole) else None)
        budget.report("network")

    def _checked_loss(self) -> float:
        loss = float(self.trainer.loss)
        if not math.isfinite(loss):
            raise TrainingError(
                f"the loss became {loss} by step {self.trainer.steps}: try another seed"
            )
        return loss

    def _validate(self) -> None:
        trainer, history, loss = self.trainer, self.history, self._checked_loss()
        with self.budget.measure("validation"):
            quality = self.validate(trainer)
        history.curve.append(
            {"step": trainer.steps, "seconds": history.seconds, "loss": loss, **quality}
        )
        self.budget.valid_mrr = quality.get("network")
        for name, mrr in quality.items():
            best = history.best_mrr.get(name, -1.0)
            if mrr > best + GAIN:
                history.last_gain = len(history.curve)
            if mrr >= best:
                weights = trainer.average.get_submodule(name).state_dict()
                history.best_mrr[name], history.best_weights[name] = mrr, copy.deepcopy(weights)

    def _save(self) -> None:
        self._checked_loss()
        with self.budget.measure("checkpoint"):
            self.checkpoint.save({"trainer": self.trainer.state(), "history": vars(self.history)})


def follow_main(trainer: Trainer) -> None:
    """The loop of every other process. It steps through a Ctrl-C, so that the main one can save."""
    with _interruptions():
        while trainer.world.broadcast_number():
            trainer.step()


def _step_of(stage: int) -> str:
    return f"step of stage {stage}"


def _time_stages(spare: Trainer, budget: Budget) -> None:
    openings, endless = len(spare.recipe.stages) - 1, 1 << 30
    slow_steps = 1 + (EAGER_STEPS if spare.device.type == "cuda" else 0)  # these load kernels
    for stage in range(openings + 1):
        spare.follow(Schedule(tuple(0 if at < stage else endless for at in range(openings))))
        _take_steps(spare, slow_steps)
        with budget.measure(_step_of(stage), TIMED_STEPS):
            _take_steps(spare, TIMED_STEPS)


def _take_steps(trainer: Trainer, steps: int) -> None:
    for _ in range(steps):
        trainer.step()
    float(trainer.loss)  # waits for a GPU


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
