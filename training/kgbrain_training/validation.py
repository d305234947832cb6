"""A quick MRR of the network and of the bilinear model during training, for early stopping."""

import numpy as np
import torch

from kgbrain_model.graph import Graph
from kgbrain_model.networks.bilinear import rotate
from kgbrain_training.learner import Learner
from kgbrain_training.metrics import ranks_among
from kgbrain_training.models import encode_all
from kgbrain_training.problem import Problem
from kgbrain_training.questions import Questions

MOST_FACTS = 2000
MOST_SCORES = 300_000_000  # facts × entities
SCORES_AT_ONCE = 4_000_000


class Validator:
    def __init__(self, problem: Problem) -> None:
        entities = problem.size.entities
        most = min(MOST_FACTS, MOST_SCORES // entities)
        sample = np.random.default_rng(0).permutation(problem.valid)[:most]
        self.ranked = 2 * len(sample)  # a fact with an unseen entity counts as a miss
        self.questions = Questions.of(sample[(sample[:, ::2] < entities).all(1)])
        hidden = Graph(problem.valid, problem.graph.entities)
        pairs = zip(
            self.questions.subjects.tolist(), self.questions.relations.tolist(), strict=True
        )
        self.true = [
            np.concatenate([problem.graph.answers(*pair), hidden.answers(*pair)]) for pair in pairs
        ]

    @torch.no_grad()
    def __call__(self, learner: Learner) -> dict[str, float]:
        if not len(self.questions):
            return {}
        network, bilinear = learner.average.network, learner.average.bilinear
        entities, relations = encode_all(network, learner.sampler, learner.recipe.full_fan_out)
        totals = {"network": 0.0, "bilinear": 0.0}
        for batch in self.questions.batches(max(1, SCORES_AT_ONCE // len(entities))):
            subject, relation = (
                torch.from_numpy(ids[batch]).to(learner.device)
                for ids in (self.questions.subjects, self.questions.relations)
            )
            cheap = (
                rotate(bilinear.entities[subject], bilinear.relations[relation])
                @ bilinear.entities.T
            )
            scores = network.decoder(entities[subject], relations[relation], entities)
            for name, rows in (("network", scores), ("bilinear", cheap)):
                for at, row in zip(batch, rows.cpu().numpy(), strict=True):
                    ranks = ranks_among(row, self.questions.answers(at), self.true[at])
                    totals[name] += float(np.sum(1 / ranks))
        return {name: total / self.ranked for name, total in totals.items()}
