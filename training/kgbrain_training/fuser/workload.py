"""How much work the fuser gets."""

import math
from typing import NamedTuple

from kgbrain_model.folder.manifest import ENOUGH_TO_CALIBRATE
from kgbrain_training.budget import Work
from kgbrain_training.data.training_set import TrainingSet
from kgbrain_training.fuser.ranking_fit import LARGE_BATCH, fits_for
from kgbrain_training.recipe import GraphSize

FOLD = 0.1  # the share of the training facts that a fold hides
MOST_FOLDS = 12
MOST_DENSE_FOLDS = 6  # of a large, dense graph, whose ComplEx model needs the time
BARE_SHARE = 0.15  # of a fold's questions are asked without words, where there are any
MOST_FOLD_QUESTIONS, MOST_HELD_OUT, MOST_COUNTED, MOST_CHECKED = 220_000, 40_000, 30_000, 2000
MOST_COMPLETE, MOST_MISFITS = 16_000, 1000
EPOCHS = 4
FEWEST_CHECKED, FEWEST_CHECKED_WARM = 100, 500


def batch_for(size: GraphSize) -> int:
    return LARGE_BATCH if size.large else LARGE_BATCH // 2


class Workload(NamedTuple):
    folds: int
    per_fold: int  # questions
    counted: int  # questions walked for each fold's statistics
    held_out: int  # questions with a held-out answer
    complete: int  # questions with known answers alone
    misfits: int  # questions picked at random, for each way of asking
    checked: int  # statements
    batch: int
    fold_steps: int
    fold_rate: float  # a share of the usual rate
    held_out_steps: int

    @classmethod
    def of(cls, training_set: TrainingSet, effort: float, warm: bool) -> "Workload":
        """`effort` is from 0 to 1. A little of it must not undo what a `warm` tower has learnt."""
        facts = training_set.size.facts
        # A fact answers two questions. On a dense graph, many facts answer the same ones.
        in_fold = FOLD * facts * (2 - min(facts / training_set.size.entities / 20, 1))
        size = training_set.size
        most_folds = MOST_DENSE_FOLDS if size.large and size.dense else MOST_FOLDS
        wanted = effort * min(most_folds * in_fold, MOST_FOLD_QUESTIONS)
        folds = min(math.ceil(wanted / in_fold), most_folds)
        share = min(1, 2 * effort)
        held_out = math.ceil(share * min(2 * len(training_set.valid), MOST_HELD_OUT))
        if len(training_set.valid) >= ENOUGH_TO_CALIBRATE:  # however short the run
            held_out = max(held_out, min(2 * len(training_set.valid), 4 * ENOUGH_TO_CALIBRATE))
        checkable = min(len(training_set.valid), MOST_CHECKED)
        fewest = min(checkable, FEWEST_CHECKED_WARM if warm else FEWEST_CHECKED)
        batch = batch_for(training_set.size)
        return cls(
            folds=folds,
            per_fold=math.ceil(1.2 * wanted / folds) + 8,
            counted=math.ceil(effort * min(2 * facts, MOST_COUNTED)) + 100,
            held_out=held_out,
            complete=min(4 * held_out, MOST_COMPLETE),
            misfits=min(held_out // 2 + 20, MOST_MISFITS),
            checked=max(math.ceil(effort * checkable), fewest),
            batch=batch,
            fold_steps=round(max(EPOCHS * wanted / batch, 60 + 240 * effort)),
            fold_rate=effort if warm else 1.0,
            held_out_steps=round(max(EPOCHS * share * held_out / batch, 20 + 40 * effort)),
        )

    def work(self, fits_fuser: bool, has_words: bool) -> Work:
        """In the kinds that the budget has timed. Without `fits_fuser`, only `/check` is fitted."""
        asked_by_checker = 4 * self.checked  # true and false statements, each both ways
        if not fits_fuser:
            return {"question": asked_by_checker, "scored question": asked_by_checker}
        steps = self.fold_steps + fits_for(round(1.3 * self.held_out)) * self.held_out_steps + 60
        bare = self.held_out / 4 + self.complete / 4 + self.misfits
        in_folds, scored = self.folds * self.per_fold, self.held_out + self.complete + self.misfits
        worded = has_words * ((1 - BARE_SHARE) * in_folds)
        return {
            "counted question": (self.folds + 1) * self.counted,
            "question": in_folds - worded + bare + asked_by_checker,
            "scored question": scored + worded + has_words * self.held_out / 4 + asked_by_checker,
            "fitted question": steps * self.batch,
        }
