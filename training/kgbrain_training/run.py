"""What a run trains on, and with which settings."""

import json
from dataclasses import dataclass, replace

import torch

from kgbrain_model.folder import Model
from kgbrain_training import warm_start
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.data.training_set import TrainingSet, prepare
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
    fuser_effort: float = 1.0

    @classmethod
    def of(
        cls, data: TrainingData, options: TrainOptions, device: torch.device, parent: Model | None
    ) -> "TrainingRun":
        """A `parent` that cannot be built on is left out."""
        training_set = prepare(data, parent)
        recipe = recipe_for(options, training_set.size)
        if parent and not (warm_start.fits(parent, recipe) and training_set.can_calibrate):
            return cls.of(data, options, device, None)
        # The trials are made again each time that the graph grows past a power of two.
        facts = len(training_set.fact_ids.facts)
        if parent and facts.bit_length() <= parent.manifest.facts.bit_length():
            recipe = replace(recipe, n3=parent.manifest.recipe["n3"])
        else:
            recipe = tune_regularisation(recipe, training_set)
        return cls(options, device, data, training_set, recipe, parent)

    def identity(self) -> str:
        """Equal for two runs that take the same steps."""
        facts, recipe = self.training_set.fingerprint(), self.recipe.as_json()
        parent = self.parent and self.parent.manifest.id
        return json.dumps([facts, recipe, self.options.seed, self.device.type, parent])

    def make_trainer(self, world: World = ALONE) -> Trainer:
        return Trainer(self.training_set, self.recipe, self.options.seed, self.device, world)

    def fuser_workload(self, steps: int) -> Workload:
        """It follows from the steps and not from the time, so that `--steps` reproduces a run."""
        effort = max(min(steps / self.recipe.full_steps, self.fuser_effort), LEAST_EFFORT)
        is_warm = self.parent is not None and warm_start.lends_fuser(self.parent)
        return Workload.of(self.training_set, effort, is_warm)
