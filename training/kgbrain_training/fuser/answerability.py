"""Teaches the fuser when a question has no answer to find."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kgbrain_model.arrays import Flags, Ints
from kgbrain_model.facts import CONFIDENT
from kgbrain_model.graph.vocabulary import both_ways
from kgbrain_model.networks.fuser import Fuser
from kgbrain_training.data.training_set import TrainingSet
from kgbrain_training.fuser import calibration
from kgbrain_training.fuser.calibration import Judged
from kgbrain_training.fuser.examples import Examples, Fold, Source
from kgbrain_training.fuser.ranking_fit import Lists

# The assumed mix of the questions that people ask. The rest have an answer that is not yet known.
MISFITS, COMPLETE = 0.25, 0.05


@dataclass
class Gating:
    training_set: TrainingSet
    fuser: Fuser
    rng: np.random.Generator

    def fit(
        self,
        answerable: Judged,
        chance_of_more: Callable[[Judged], Tensor],
        sources: list[Source],
        fold: Fold,
    ) -> dict[str, Tensor]:
        """Returns how often each kind of question with no hidden answer gets a confident guess."""
        train, valid, calibrator = (
            self.training_set.train,
            self.training_set.valid,
            self.fuser.calibrator,
        )
        count = max(len(answerable.odds) // 2, 20)
        unfit = [one.misfits(*self._random_questions(count // 2), valid) for one in sources]
        about_newcomers = self._random_questions(count // 8, fold.newcomers)
        misfits = self._judge([*unfit, fold.source.misfits(*about_newcomers, fold.hidden)])
        subjects, relations, _ = both_ways(train[self.rng.integers(len(train), size=count // 4)]).T
        complete = self._judge([one.unanswerable(subjects, relations, valid) for one in sources])
        # A question with no held-out answer may still have one among the missing facts.
        kinds: list[tuple[Judged, Tensor | float, float]] = [
            (answerable, 1.0, 1 - MISFITS - COMPLETE),
            (misfits, 0.0, MISFITS),
            (complete, chance_of_more(complete), COMPLETE),
        ]
        calibration.fit_gate(calibrator, kinds, 200)
        return {
            f"confident_on_{name}": (calibration.best_probability(calibrator, one) >= CONFIDENT)
            .float()
            .mean()
            for name, one in (("misfits", misfits), ("complete", complete))
        }

    def _random_questions(self, count: int, about: Flags | None = None) -> tuple[Ints, Ints]:
        size = self.training_set.size
        among = (
            np.flatnonzero(about) if about is not None and about.any() else np.arange(size.entities)
        )
        return self.rng.choice(among, count), self.rng.integers(size.relations, size=count)

    @torch.no_grad()
    def _judge(self, parts: list[Examples]) -> Judged:
        judged = []
        for some in Lists.of(Examples.join(parts), self.fuser.trust.device).chunks():
            scores = self.fuser.score(some.features, some.mask, some.relation)
            judged.append(Judged.of(scores, some.features, some.right, some.hidden))
        return Judged(*(torch.cat(column) for column in zip(*judged, strict=True)))
