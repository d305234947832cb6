"""What a run trains on, and with which settings."""

import json
import zlib
from dataclasses import dataclass, replace

import torch

from kgbrain_model.folder import Model
from kgbrain_training import warm_start
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.data.training_set import TrainingSet, prepare
from kgbrain_training.data.words import RunWords, words_for
from kgbrain_training.embeddings.distributed import ALONE, World
from kgbrain_training.embeddings.trainer import Trainer
from kgbrain_training.embeddings.tune_regularisation import tune_regularisation
from kgbrain_training.fuser.workload import Workload
from kgbrain_training.options import TrainOptions
from kgbrain_training.recipe import Recipe, recipe_for

LEAST_EFFORT = 0.02


@dataclass(frozen=True)
class TrainingRun:
    options: TrainOptions
    device: torch.device
    data: TrainingData
    training_set: TrainingSet
    recipe: Recipe
    parent: Model | None  # of a warm start
    words: RunWords | None = None
    fuser_effort: float = 1.0

    @classmethod
    def of(
        cls,
        data: TrainingData,
        options: TrainOptions,
        device: torch.device,
        parent: Model | None,
        earlier: Model | None = None,
    ) -> "TrainingRun":
        """A `parent` that cannot be built on is left out. An `earlier` model lends only words."""
        training_set = prepare(data, parent)
        words = words_for(training_set, data.labels, options.text_model, parent or earlier)

        def chosen_recipe() -> Recipe:
            return recipe_for(options, training_set.size, words.table if words else None)

        same_words = words.is_inherited if words else not (parent and parent.manifest.text_model)
        can_build = same_words and training_set.can_calibrate
        if parent and not (can_build and warm_start.fits(parent, chosen_recipe())):
            training_set, parent = prepare(data, None), None
            words = words.renumbered(training_set, data.labels) if words else None
        recipe = chosen_recipe()
        if words:  # names that have only a label compete for answers, as they will when served
            training_set.graph.make_room(len(words.table.keys))
        # The trials are made again each time that the graph grows past a power of two.
        facts = len(training_set.fact_ids.facts)
        if parent and facts.bit_length() <= parent.manifest.facts.bit_length():
            recipe = replace(recipe, n3=parent.manifest.recipe["n3"])
        else:
            recipe = tune_regularisation(recipe, training_set)
        return cls(options, device, data, training_set, recipe, parent, words)

    def identity(self) -> str:
        """Equal for two runs that take the same steps."""
        facts, recipe = self.training_set.fingerprint(), self.recipe.as_json()
        parent = self.parent and self.parent.manifest.id
        words = self.words and zlib.crc32(self.words.table.codes.data)
        return json.dumps([facts, words, recipe, self.options.seed, self.device.type, parent])

    def make_trainer(self, world: World = ALONE) -> Trainer:
        words = self.words.table if self.words else None
        return Trainer(self.training_set, self.recipe, self.options.seed, self.device, world, words)

    def fuser_workload(self, steps: int) -> Workload:
        """It follows from the steps and not from the time, so that `--steps` reproduces a run."""
        effort = max(min(self.recipe.effort(steps), self.fuser_effort), LEAST_EFFORT)
        is_warm = self.parent is not None and warm_start.lends_fuser(self.parent)
        return Workload.of(self.training_set, effort, is_warm)
