from dataclasses import replace

import torch

from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.data.training_set import prepare
from kgbrain_training.embeddings.loss import SampledSoftmax
from kgbrain_training.embeddings.trainer import Trainer
from kgbrain_training.options import TrainOptions
from kgbrain_training.recipe import recipe_for
from tests.graphs import homes


def test_complex_sees_each_fact_once_an_epoch_and_the_network_shares_a_batch_a_step(monkeypatch):
    seen, shared, loss_of = [], [], SampledSoftmax.__call__

    def watched(loss, facts):
        seen.extend(facts.tolist())
        shared.append(type(loss) is SampledSoftmax)
        return loss_of(loss, facts)

    monkeypatch.setattr(SampledSoftmax, "__call__", watched)
    training_set = prepare(TrainingData(homes(objects=40)), None)
    recipe = replace(recipe_for(TrainOptions(), training_set.size), complex_batches=3)
    trainer = Trainer(training_set, recipe, 0, torch.device("cpu"))
    for _ in range(4):
        trainer.step()
    assert len(set(seen)) == len(seen) == 12 * recipe.batch
    assert shared == [False, False, True] * 4
