"""The default loss: a sampled softmax over the entities that a step encodes anyway."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from kgbrain_model.networks.architecture import MASKED
from kgbrain_model.networks.complex import conjugate, cubed_moduli, rotate
from kgbrain_model.networks.network import look_up
from kgbrain_training.embeddings.models import Models, encode
from kgbrain_training.embeddings.sampling import StructureSampler
from kgbrain_training.embeddings.triple_scores import training_scores
from kgbrain_training.recipe import Recipe

RELATION_WEIGHT = 0.1
DENIED_BELOW = -7.0  # the log-probability that a denied answer is pushed under


class Batch(NamedTuple):
    """The first candidates are the questions' subjects."""

    facts: Tensor
    candidates: Tensor
    relations: Tensor  # [questions]
    targets: Tensor  # [questions]: places among the candidates
    offsets: Tensor  # [questions, candidates]: added to the scores
    true: int  # questions; the targets of the rest are denied

    def loss(self, log_probabilities: Tensor, weight_of_true: float = 1.0) -> Tensor:
        on_target = log_probabilities.gather(1, self.targets[:, None])
        true, false = on_target[: self.true], on_target[self.true :]
        return -weight_of_true * true.sum() + functional.softplus(false - DENIED_BELOW).sum()


class SampledSoftmax:
    """Each fact of the batch is asked both ways, against the batch's entities and random ones."""

    def __init__(
        self, models: Models, recipe: Recipe, sampler: StructureSampler, denied: Tensor
    ) -> None:
        self.models, self.recipe, self.sampler, self.denied = models, recipe, sampler, denied
        self.entities = len(models.network.entities)
        self.denials = min(
            len(denied), max(1, recipe.batch * len(denied) // sampler.facts), recipe.batch // 2
        )
        in_batch = sampler.by_source.size * recipe.batch / sampler.facts
        self.log_expected = (in_batch + recipe.negatives / self.entities).log()

    def __call__(self, facts: Tensor) -> Tensor:
        batch, tables = self._batch(facts), self.models.complex
        candidates = look_up(tables.entities, batch.candidates)  # [candidates, width]
        subjects = candidates[: len(batch.targets)]  # [questions, width]
        relations = tables.relations.index_select(0, batch.relations)
        teacher = (rotate(subjects, relations) @ candidates.T + batch.offsets).log_softmax(1)
        penalty = (2 * cubed_moduli(subjects) + cubed_moduli(relations)).sum()
        # ComplEx also names the relation between two entities (Chen et al. 2021).
        ends = subjects[: batch.true]
        between = rotate(conjugate(ends), ends.roll(len(facts), 0)) @ tables.relations.T
        naming = functional.cross_entropy(between, batch.relations[: batch.true])
        complex_loss = batch.loss(teacher) + self.recipe.n3 * penalty
        loss = complex_loss + self.distilled_loss(batch, teacher.detach())
        return loss / batch.true + RELATION_WEIGHT * naming

    def _batch(self, facts: Tensor) -> Batch:
        sampler, recipe, device = self.sampler, self.recipe, facts.device
        edges = torch.cat([facts, facts + sampler.facts])
        subjects, relations = sampler.source[edges], sampler.relation[edges]
        answers, asked = sampler.target[edges], len(edges)
        if self.denials:
            drawn = self.denied[torch.randint(len(self.denied), (self.denials,), device=device)]
            subjects, relations, answers = (
                torch.cat([true, false, false_back])
                for true, false, false_back in zip(
                    (subjects, relations, answers),
                    drawn.T,
                    (drawn[:, 2], drawn[:, 1] + 1, drawn[:, 0]),
                    strict=True,
                )
            )
        # Row i's subject is candidate i, and its answer is the subject of its inverse.
        own = torch.arange(len(subjects), device=device)
        targets = torch.cat([own[:asked].roll(len(facts)), own[asked:].roll(self.denials)])
        strangers = torch.randint(self.entities, (recipe.negatives,), device=device)
        candidates = torch.cat([subjects, strangers])

        # A sampled candidate stands for 1 / (its expected count) entities. The subject and the
        # answer are always there, so each counts once.
        repeated = (candidates == answers[:, None]) | (candidates == subjects[:, None])
        offsets = torch.where(repeated, MASKED, -self.log_expected[candidates])
        offsets.scatter_(1, own[:, None], ((subjects == answers) * MASKED)[:, None])
        offsets.scatter_(1, targets[:, None], 0.0)
        return Batch(facts, candidates, relations, targets, offsets, asked)

    def distilled_loss(self, batch: Batch, teacher: Tensor) -> Tensor | float:
        """The network's loss, on the facts and on ComplEx's log-probabilities, the `teacher`."""
        network, distil = self.models.network, self.recipe.distil
        encoded, relation_vectors = encode(
            network, self.sampler, batch.candidates, self.recipe.fan_out, batch.facts
        )
        asked = encoded[: len(batch.targets)], relation_vectors.index_select(0, batch.relations)
        scores = training_scores(network.decoder, *asked, encoded, batch.targets)
        own = (scores + batch.offsets).log_softmax(1)
        loss = batch.loss(own, 1 - distil)
        return loss - distil * (teacher.exp() * own).sum() if distil else loss


class ComplExLoss(SampledSoftmax):
    """Leaves the network out."""

    def distilled_loss(self, batch: Batch, teacher: Tensor) -> float:
        return 0.0
