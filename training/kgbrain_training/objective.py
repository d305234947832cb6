"""The default loss: a sampled softmax over the entities that a step encodes anyway."""

import torch
from torch import Tensor

from kgbrain_model.networks.bilinear import cubed_moduli, rotate
from kgbrain_model.networks.network import look_up
from kgbrain_training.models import Models, encode
from kgbrain_training.recipe import Recipe
from kgbrain_training.sampling import StructureSampler
from kgbrain_training.triple_scores import training_scores

EXCLUDED = -1e4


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
        offsets = torch.where(repeated, EXCLUDED, -self.log_expected[candidates])
        offsets.scatter_(1, own[:, None], ((subjects == answers) * EXCLUDED)[:, None])
        offsets.scatter_(1, targets[:, None], 0.0)

        bilinear = self.models.bilinear
        scores = self.network_scores(candidates, relations, targets, facts)
        vectors = look_up(bilinear.entities, candidates)
        own_vectors, turns = vectors[: len(own)], bilinear.relations.index_select(0, relations)
        by_network = (scores + offsets).log_softmax(1)
        by_bilinear = (rotate(own_vectors, turns) @ vectors.T + offsets).log_softmax(1)

        on_target = torch.cat(
            [one.gather(1, targets[:, None]) for one in (by_network, by_bilinear)], dim=1
        )
        true, false = on_target[:asked], on_target[asked:]
        loss = -(1 - recipe.distil) * true[:, 0].sum() - true[:, 1].sum()
        loss = loss - (1.001 - false.exp()).log().sum()
        loss = loss + recipe.n3 * (2 * cubed_moduli(own_vectors) + cubed_moduli(turns)).sum()
        if recipe.distil:
            loss = loss - recipe.distil * (by_bilinear.detach().exp() * by_network).sum()
        return loss / asked

    def network_scores(
        self, candidates: Tensor, relations: Tensor, targets: Tensor, hidden: Tensor
    ) -> Tensor:
        """[questions, candidates]. The first candidates are the questions' subjects."""
        network = self.models.network
        encoded, turns = encode(network, self.sampler, candidates, self.recipe.fan_out, hidden)
        asked = encoded[: len(targets)], turns.index_select(0, relations)
        return training_scores(network.decoder, *asked, encoded, targets)
