"""A quick MRR of the network and of ComplEx during training, for early stopping."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from kgbrain_model.arrays import Ints
from kgbrain_model.features.shortlist import SHORTLIST
from kgbrain_model.graph.index import Graph
from kgbrain_model.networks.complex import ComplEx
from kgbrain_model.networks.decoders.base import TripleDecoder
from kgbrain_training.data.questions import Questions
from kgbrain_training.data.training_set import TrainingSet
from kgbrain_training.embeddings.models import encode_all
from kgbrain_training.embeddings.trainer import Trainer
from kgbrain_training.embeddings.triple_scores import shortlist_scores
from kgbrain_training.evaluation.metrics import ranks_among

MOST_FACTS = 2000
MOST_SCORES = 300_000_000  # facts × entities
SCORES_AT_ONCE = 4_000_000


class Validator:
    def __init__(self, training_set: TrainingSet) -> None:
        entities = training_set.size.entities
        most = min(MOST_FACTS, MOST_SCORES // entities)
        sample = np.random.default_rng(0).permutation(training_set.valid)[:most]
        self.ranked = 2 * len(sample)  # a fact with an unseen entity counts as a miss
        self.questions = Questions.of(sample[(sample[:, ::2] < entities).all(1)])
        hidden = Graph(training_set.valid, training_set.graph.entities)
        pairs = zip(
            self.questions.subjects.tolist(), self.questions.relations.tolist(), strict=True
        )
        answers = [(training_set.graph.answers(*pair), hidden.answers(*pair)) for pair in pairs]
        self.known = [known for known, _ in answers]
        self.true = [np.concatenate(both) for both in answers]

    @torch.no_grad()
    def __call__(self, trainer: Trainer) -> dict[str, float]:
        if not len(self.questions):
            return {}
        network, complex_model = trainer.average.network, trainer.average.complex
        if trainer.recipe.architecture.is_left_out:
            return {"complex": self.complex_mrr(complex_model)}
        entities, relations = encode_all(network, trainer.sampler, trainer.recipe.full_fan_out)
        decoder = network.decoder

        def scores(batch: Ints, subject: Tensor, relation: Tensor) -> Tensor:
            asked = entities[subject], relations[relation]
            if not isinstance(decoder, TripleDecoder):
                everyone: Tensor = decoder(*asked, entities)
                return everyone
            cheap = complex_model(subject, relation)  # it reranks a shortlist, as in serving
            lists = self._shortlists(batch, cheap)
            reranked = shortlist_scores(decoder, *asked, entities, lists)
            below: Tensor = cheap - cheap.amax(1, keepdim=True) + reranked.amin(1, keepdim=True) - 1
            return below.scatter_(1, lists, reranked)

        return {"network": self._mrr(scores, entities), "complex": self.complex_mrr(complex_model)}

    def complex_mrr(self, complex_model: ComplEx) -> float:
        return self._mrr(lambda _, *asked: complex_model(*asked), complex_model.entities)

    @torch.no_grad()
    def _mrr(self, scores: Callable[[Ints, Tensor, Tensor], Tensor], table: Tensor) -> float:
        total = 0.0
        for batch in self.questions.batches(max(1, SCORES_AT_ONCE // len(table))):
            subject, relation = (
                torch.from_numpy(ids[batch]).to(table.device)
                for ids in (self.questions.subjects, self.questions.relations)
            )
            for at, row in zip(batch, scores(batch, subject, relation).cpu().numpy(), strict=True):
                ranks = ranks_among(row, self.questions.answers(at), self.true[at])
                total += float(np.sum(1 / ranks))
        return total / self.ranked

    def _shortlists(self, batch: Ints, scores: Tensor) -> Tensor:
        """The best entities that are not training answers."""
        known = [self.known[at] for at in batch]
        rows = np.repeat(np.arange(len(known)), [len(answers) for answers in known])
        scores = scores.clone()
        scores[torch.from_numpy(rows), torch.from_numpy(np.concatenate(known))] = -torch.inf
        return scores.topk(min(SHORTLIST, scores.shape[1])).indices
