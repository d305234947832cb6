"""The papers' losses. A question is an edge, so replacing its answer replaces a head or a tail."""

import torch
from torch import Tensor
from torch.nn import functional

from kgbrain_model.networks.decoders.base import TripleDecoder
from kgbrain_training.embeddings.loss import ComplExLoss
from kgbrain_training.embeddings.models import Models, encode
from kgbrain_training.embeddings.sampling import StructureSampler
from kgbrain_training.embeddings.triple_scores import own_scores
from kgbrain_training.presets import Stage
from kgbrain_training.recipe import Recipe

SMOOTHING = 0.1
OUTPUT_PENALTY = 1e-3  # λ of LSA-GAT's eq. 24


def hinge(true: Tensor, false: Tensor, margin: float) -> Tensor:
    """LSA-GAT's eq. 22 and GI-KBGAT's eq. 7, of distances."""
    return functional.relu(true - false + margin)


def soft_margin(scores: Tensor, true: Tensor) -> Tensor:
    """LSA-GAT's eq. 24, with its sign turned so that a higher score is better."""
    return functional.softplus(torch.where(true, -scores, scores))


class PaperLoss(ComplExLoss):
    """The network learns from one stage's loss alone, and ComplEx as it always does, or rests."""

    def __init__(
        self,
        models: Models,
        recipe: Recipe,
        sampler: StructureSampler,
        denied: Tensor,
        stage: Stage,
        complex_rests: bool = False,
    ) -> None:
        super().__init__(models, recipe, sampler, denied)
        self.stage, self.network, self.complex_rests = stage, models.network, complex_rests
        self.edges = torch.stack([sampler.source, sampler.relation, sampler.target], dim=1)
        self.known = self._keys(*self.edges.T).sort().values
        backwards = denied.flip(1) + torch.tensor([0, 1, 0], device=denied.device)
        self.denied_edges = torch.cat([denied, backwards])
        share = stage.batch * len(denied) // sampler.facts
        self.denied_rows = min(max(share, 1), stage.batch // 2) if len(denied) else 0

    def __call__(self, facts: Tensor) -> Tensor:
        if self.complex_rests:
            return self.network_loss()
        return super().__call__(facts) + self.network_loss()

    def network_loss(self) -> Tensor:
        """The first `stage.batch` rows of a step are facts, and the rest are denials."""
        drawn = self._draw(len(self.edges), self.stage.batch)
        rows = self.edges[drawn]
        if self.denied_rows:
            denials = self.denied_edges[self._draw(len(self.denied_edges), self.denied_rows)]
            rows = torch.cat([rows, denials])
        tables = self._tables(drawn % self.sampler.facts)
        if self.stage.loss == "cross-entropy":
            return self._cross_entropy(*tables, *rows.T)
        return self._contrast(*tables, *rows.T)

    def _tables(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        network, sampler = self.network, self.sampler
        if self.stage.loss != "transe":
            return encode(network, sampler, sampler.all_entities, self.recipe.fan_out, hidden)
        with torch.no_grad():
            network.entities.copy_(functional.normalize(network.entities))
        return network.entities, network.relations

    def _contrast(
        self, entities: Tensor, relations: Tensor, subject: Tensor, relation: Tensor, answer: Tensor
    ) -> Tensor:
        """Each row against its corruptions, leaving out those that are training facts."""
        stage, batch = self.stage, self.stage.batch
        assert stage.negatives
        shape = len(answer), 1 + stage.negatives
        own = torch.arange(shape[1], device=answer.device) == 0
        answers = torch.where(own, answer[:, None], self._draw(self.entities, *shape))
        asked = relation[:, None]
        if stage.loss == "margin":  # GI-KBGAT replaces the head, the tail or the relation
            swapped = (self._draw(3, *shape) == 0) & ~own
            asked = torch.where(swapped, self._draw(len(relations), *shape), asked)
            answers = torch.where(swapped, answer[:, None], answers)
        true = self._holds(subject[:, None], asked, answers)
        subjects, candidates = (functional.embedding(ids, entities) for ids in (subject, answers))
        shifts = functional.embedding(asked, relations)

        loss = torch.zeros((), device=answer.device)
        if stage.loss != "soft-margin":
            distance = (subjects[:, None] + shifts - candidates).abs().sum(2)  # LSA-GAT's eq. 23
            of_facts, of_denials = distance[:batch, :1], distance[batch:, :1]
            corrupted = hinge(of_facts, distance[:batch, 1:], stage.margin) * ~true[:batch, 1:]
            denied = hinge(of_facts[: self.denied_rows], of_denials, stage.margin)
            loss = loss + (corrupted.sum() + denied.sum()) / corrupted.numel()
        if stage.loss in ("joint", "soft-margin"):
            decoder = self.network.decoder
            scores = own_scores(decoder, subjects, shifts[:, 0], candidates)
            losses = soft_margin(scores.float(), true)
            # The fact weighs as much as all of its corruptions, as in KBGAT's code.
            loss = loss + (losses * torch.where(own, 1.0, ~true / stage.negatives)).sum(1).mean()
            if isinstance(decoder, TripleDecoder):
                loss = loss + OUTPUT_PENALTY / 2 * decoder.out.square().sum()
        return loss

    def _cross_entropy(
        self, entities: Tensor, relations: Tensor, subject: Tensor, relation: Tensor, answer: Tensor
    ) -> Tensor:
        """Each question against candidates that all share, with every training answer as true."""
        negatives = self.stage.negatives
        if negatives is None or negatives >= self.entities:
            among, places = self.sampler.all_entities, answer
        else:
            among = torch.cat([answer, self._draw(self.entities, negatives)])
            places = torch.arange(len(answer), device=answer.device)
        scores = self.network.decoder(
            entities.index_select(0, subject),
            relations.index_select(0, relation),
            entities.index_select(0, among),
        ).float()
        true = self._holds(subject[:, None], relation[:, None], among)
        smoothed = true * (1 - SMOOTHING) + min(1 / self.entities, SMOOTHING)
        loss = functional.binary_cross_entropy_with_logits(scores, smoothed, reduction="sum")
        denied = scores.gather(1, places[:, None])[self.stage.batch :]
        return (loss + functional.softplus(denied).sum()) / len(scores)

    def _draw(self, below: int, *shape: int) -> Tensor:
        return torch.randint(below, shape, device=self.edges.device)

    def _keys(self, subject: Tensor, relation: Tensor, answer: Tensor) -> Tensor:
        return (subject * len(self.sampler.all_relations) + relation) * self.entities + answer

    def _holds(self, subject: Tensor, relation: Tensor, answer: Tensor) -> Tensor:
        """Among the training facts: a sampler that knew any others would give them away."""
        keys = self._keys(subject, relation, answer)
        places = torch.searchsorted(self.known, keys).clamp(max=len(self.known) - 1)
        return self.known[places] == keys
