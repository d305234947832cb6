"""Fits the fuser's towers and blend."""

import copy
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from kgbrain_model.features import columns as c
from kgbrain_model.networks.architecture import MASKED
from kgbrain_model.networks.fuser import Fuser, Tower, mask_of
from kgbrain_training.descent import descend
from kgbrain_training.devices import mixed_precision
from kgbrain_training.fuser.examples import Examples

BINARY_WEIGHT = 0.1
UNSEEN_CANDIDATES = 0.03  # the share whose embeddings are hidden, as a new entity's are
ENOUGH_TO_JUDGE, MOST_JUDGED = 3000, 6000  # questions
FEWEST_PARTS = 3
TRUST_LEVELS = (0.0, 0.25, 0.5, 0.75, 1.0)
RATE, DECAY = 3e-3, 0.1
CHUNK = 512
LARGE_BATCH = 64  # questions: on fewer, a step of Muon would cost more than it gains


class Lists(NamedTuple):
    """`Examples`, on the training device."""

    features: Tensor
    mask: Tensor
    right: Tensor
    relation: Tensor
    hidden: Tensor
    subject: Tensor

    @classmethod
    def of(cls, examples: Examples, device: torch.device) -> "Lists":
        features, present, *rest = (torch.from_numpy(part).to(device) for part in examples)
        return cls(features, mask_of(present), *rest)

    def take(self, rows: Tensor) -> "Lists":
        features, *rest = (part.index_select(0, rows) for part in self)
        return Lists(features.float(), *rest)

    def everything(self) -> Tensor:
        return torch.arange(len(self.mask), device=self.mask.device)

    def chunks(self, rows: Tensor | None = None) -> Iterator["Lists"]:
        return map(self.take, (self.everything() if rows is None else rows).split(CHUNK))

    def teachable(self) -> Tensor:
        """The questions whose shortlist holds an answer."""
        return self.right.any(1).nonzero().squeeze(1)


def list_loss(scores: Tensor, lists: Lists) -> Tensor:
    """Each answer against the wrong candidates, as filtered ranking has it; and a binary term."""
    scores = scores.float() + lists.mask
    rivals = scores.masked_fill(lists.right, MASKED).logsumexp(1, keepdim=True)
    listwise = functional.softplus(rivals - scores) * lists.right
    binary = functional.binary_cross_entropy_with_logits(
        scores, lists.right.float(), reduction="sum"
    )
    return (listwise.sum() + BINARY_WEIGHT * binary) / len(scores)


def reciprocal_ranks(scores: Tensor, lists: Lists) -> Tensor:
    """For each question, the sum over its answers; one outside the shortlist counts as zero."""
    rivals = scores.masked_fill(lists.right, -torch.inf).sort(1).values
    below, not_above = (torch.searchsorted(rivals, scores, right=side) for side in (False, True))
    return (lists.right / (1 + scores.shape[1] - (below + not_above) / 2)).sum(1)


def fit_evidence(fuser: Fuser, lists: Lists, steps: int, batch: int, pace: float = 1.0) -> None:
    def loss(rows: Tensor) -> Tensor:
        some = lists.take(rows)
        with mixed_precision(rows.device):
            return list_loss(_evidence(fuser, some), some)

    _fit_tower(fuser.evidence, loss, lists.teachable(), steps, batch, pace * RATE)


def fit_on_held_out(fuser: Fuser, lists: Lists, steps: int, batch: int) -> tuple[Tensor, Tensor]:
    """Fit the rest. Returns some questions, and their scores from a correction fitted without them.

    Those choose the trust. With many questions one part is set aside, and with few each in turn.
    A question with no hidden answer teaches nothing here, so it is always among those returned.
    """
    fit, rows, teachable = _Fit(fuser, lists, batch), lists.everything(), lists.right.any(1)
    fit.blend()
    start = copy.deepcopy(fuser.correction.state_dict())
    answered = int((lists.hidden > 0).sum())
    parts, parts_judged = max(FEWEST_PARTS, answered // MOST_JUDGED), fits_for(answered) - 1
    part_of = lists.subject % torch.where(lists.hidden > 0, parts, parts_judged)
    judged, outcomes = [], []
    for part in range(parts_judged):
        fit.correction(rows[teachable & (part_of != part)], steps)
        for chosen in rows[part_of == part].split(CHUNK):
            with torch.no_grad():
                outcomes.append(torch.stack(fit.scores(chosen, lists.take(chosen))))
            judged.append(chosen)
        fuser.correction.load_state_dict(start)
    chosen = torch.cat(judged)
    blended, correction = torch.cat(outcomes, dim=1)
    is_answered = lists.hidden[chosen] > 0
    some = lists.take(chosen[is_answered])

    def loss_with(trust: float) -> float:
        return float(list_loss((blended + trust * correction)[is_answered], some))

    trust = min(TRUST_LEVELS, key=loss_with)
    fuser.trust.fill_(trust)
    if trust:
        fit.correction(rows[teachable], steps)
    return chosen, blended + trust * correction + lists.mask[chosen]


def fits_for(questions: int) -> int:
    """How many times `fit_on_held_out` fits the correction."""
    return 1 + (FEWEST_PARTS if questions < FEWEST_PARTS * ENOUGH_TO_JUDGE else 1)


class _Fit:
    """Fits what lies on top of the evidence tower."""

    def __init__(self, fuser: Fuser, lists: Lists, batch: int) -> None:
        self.fuser, self.lists, self.batch = fuser, lists, batch
        with torch.no_grad():
            self.evidence = torch.cat([_evidence(fuser, some) for some in lists.chunks()])

    def scores(self, rows: Tensor, some: Lists) -> tuple[Tensor, Tensor]:
        """The blend, and the correction to it."""
        evidence = self.evidence[rows]
        correction = self.fuser.correct(some.features, evidence, some.mask, some.relation)
        return self.fuser.blended(some.features, evidence), correction

    def blend(self) -> None:
        weights, rows = self.fuser.blend, self.lists.teachable()
        start = weights.detach().clone()

        def loss(chosen: Tensor) -> Tensor:
            some, prior = self._take(chosen), (weights - start).square().sum() / len(rows)
            return list_loss(self.fuser.blended(some.features, self.evidence[chosen]), some) + prior

        descend([weights], loss, rows, steps=60, batch=4 * self.batch, rate=0.08)

    def correction(self, rows: Tensor, steps: int) -> None:
        def loss(chosen: Tensor) -> Tensor:
            some = self._take(chosen)
            with mixed_precision(chosen.device):
                blended, correction = self.scores(chosen, some)
            return list_loss(blended.detach() + correction, some)

        _fit_tower(self.fuser.correction, loss, rows, steps, self.batch, RATE / 2)

    def _take(self, rows: Tensor) -> Lists:
        some = self.lists.take(rows)
        seen = torch.rand_like(some.mask) > UNSEEN_CANDIDATES
        some.features[:, :, c.FROM_EMBEDDINGS] *= seen.unsqueeze(2)
        return some


def _fit_tower(
    tower: Tower,
    loss: Callable[[Tensor], Tensor],
    rows: Tensor,
    steps: int,
    batch: int,
    rate: float,
) -> None:
    layers = (tower.own, tower.best, tower.rivals, tower.hidden) if batch >= LARGE_BATCH else ()
    weights, matrices = tower.parameters(), [layer.weight for layer in layers]
    descend(
        weights, loss, rows, steps=steps, batch=batch, rate=rate, decay=DECAY, matrices=matrices
    )


def _evidence(fuser: Fuser, lists: Lists) -> Tensor:
    scores: Tensor = fuser.evidence(
        lists.features[:, :, c.FROM_EVIDENCE], lists.mask, lists.relation
    )
    return scores
