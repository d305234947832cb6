"""Run under torchrun: fails unless every rank has the leader's weights after some steps."""

import torch

from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.learner import Learner
from kgbrain_training.options import TrainOptions
from kgbrain_training.problem import pose
from kgbrain_training.recipe import PRESETS, recipe_for
from kgbrain_training.team import joined_team
from tests.graphs import homes

CPU = torch.device("cpu")


def compare(preset, team):
    problem = pose(TrainingData(homes(objects=20)), None)
    recipe = recipe_for(TrainOptions(preset=preset), problem.size)
    learner = Learner(problem, recipe, 0, CPU, team)
    learner.restore(team.share(learner.state()))
    for _ in range(4):
        learner.step()
    weights = dict(learner.models.named_parameters())
    torch.testing.assert_close(weights, team.share(weights), rtol=0, atol=0)
    assert team.share(float(learner.loss)) != float(learner.loss) or team.leads
    print(preset, flush=True)


if __name__ == "__main__":
    with joined_team(CPU) as team:
        for preset in PRESETS:
            compare(preset, team)
