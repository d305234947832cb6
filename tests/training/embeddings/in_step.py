"""Run as each rank: fails unless every rank has the main process's weights after some steps."""

from dataclasses import replace

import torch

from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.data.training_set import prepare
from kgbrain_training.embeddings.distributed import joined_world
from kgbrain_training.embeddings.trainer import Trainer
from kgbrain_training.options import TrainOptions
from kgbrain_training.recipe import PRESETS, recipe_for
from tests.graphs import homes

CPU = torch.device("cpu")


def compare(preset, world):
    training_set = prepare(TrainingData(homes(objects=20)), None)
    recipe = replace(recipe_for(TrainOptions(preset=preset), training_set.size), complex_batches=2)
    trainer = Trainer(training_set, recipe, 0, CPU, world)
    trainer.restore(world.broadcast(trainer.state()))
    for _ in range(4):
        trainer.step()
    weights = dict(trainer.models.named_parameters())
    torch.testing.assert_close(weights, world.broadcast(weights), rtol=0, atol=0)
    assert world.broadcast(float(trainer.loss)) != float(trainer.loss) or world.is_main
    assert world.broadcast_number(True if world.is_main else 0) == 1
    print(preset, flush=True)


if __name__ == "__main__":
    with joined_world(CPU) as world:
        for preset in PRESETS:
            compare(preset, world)
