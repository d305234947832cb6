"""Fits the fuser's towers and blend."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from kgbrain_model.evidence import columns as c
from kgbrain_model.networks.fuser import ABSENT, Fuser, mask_of
from kgbrain_training.descent import descend
from kgbrain_training.examples import Examples

BINARY_WEIGHT = 0.1
UNSEEN_CANDIDATES = 0.03  # the share whose embeddings are hidden, as a new entity's are
ENOUGH_TO_JUDGE = 2500  # questions
TRUST_LEVELS = (0.0, 0.25, 0.5, 0.75, 1.0)
CHUNK = 512
import os

X = lambda k, v: type(v)(os.environ.get(k, v))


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

    def teachable(self) -> Tensor:
        """The questions whose shortlist holds an answer."""
        return self.right.any(1).nonzero().squeeze(1)


def list_loss(scores: Tensor, lists: Lists) -> Tensor:
    """Each answer against the wrong candidates, as filtered ranking has it; and a binary term."""
    scores = scores.float() + lists.mask
    rivals = scores.masked_fill(lists.right, ABSENT).logsumexp(1, keepdim=True)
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


def fit_evidence(fuser: Fuser, lists: Lists, steps: int, batch: int) -> None:
    def loss(rows: Tensor) -> Tensor:
        some = lists.take(rows)
        return list_loss(_evidence(fuser, some), some)

    tower = fuser.evidence.parameters()
    descend(
        tower,
        loss,
        lists.teachable(),
        steps=steps,
        batch=batch,
        rate=X("ELR", 8e-3),
        decay=X("EWD", 0.1),
    )


@torch.no_grad()
def evidence_scores(fuser: Fuser, lists: Lists) -> Tensor:
    return torch.cat(
        [_evidence(fuser, lists.take(rows)) for rows in lists.everything().split(CHUNK)]
    )


def fit_blend(fuser: Fuser, lists: Lists, evidence: Tensor, steps: int, batch: int) -> None:
    start = fuser.blend.detach().clone()
    rows = lists.teachable()

    def loss(chosen: Tensor) -> Tensor:
        some = _with_unseen_candidates(lists.take(chosen))
        prior = (fuser.blend - start).square().sum() / len(rows)
        return list_loss(fuser.blended(some.features, evidence[chosen]), some) + prior

    descend([fuser.blend], loss, rows, steps=steps, batch=batch, rate=0.08)


def fit_correction(
    fuser: Fuser, lists: Lists, evidence: Tensor, steps: int, batch: int
) -> tuple[Tensor, Tensor]:
    """Fit the correction and its trust. Returns questions and their scores from outside the fit.

    With many questions, one fold is set aside. With few, each fold is in turn, and the final
    tower learns from all.
    """
    rows, teachable = lists.everything(), lists.right.any(1)
    folds = max(3, len(rows) // ENOUGH_TO_JUDGE)
    fold_of = torch.randint(folds, (int(lists.subject.max()) + 1,)).to(rows.device)[lists.subject]
    start = copy.deepcopy(fuser.correction.state_dict())

    def learn(items: Tensor) -> None:
        def loss(chosen: Tensor) -> Tensor:
            some = _with_unseen_candidates(lists.take(chosen))
            blended, correction = _parts(fuser, some, evidence[chosen])
            return list_loss(blended.detach() + correction, some)

        fuser.correction.load_state_dict(start)
        tower = fuser.correction.parameters()
        descend(
            tower, loss, items, steps=steps, batch=batch, rate=X("CLR", 4e-3), decay=X("CWD", 0.3)
        )

    judged, outcomes = [], []
    for fold in range(folds if needs_all_folds(len(rows)) else 1):
        learn(rows[teachable & (fold_of != fold)])
        for chosen in rows[fold_of == fold].split(CHUNK):
            with torch.no_grad():
                outcomes.append(torch.stack(_parts(fuser, lists.take(chosen), evidence[chosen])))
            judged.append(chosen)
    chosen = torch.cat(judged)
    (blended, correction), some = torch.cat(outcomes, dim=1), lists.take(chosen)
    trust = min(
        TRUST_LEVELS, key=lambda level: float(list_loss(blended + level * correction, some))
    )
    fuser.trust.fill_(trust)
    if os.environ.get("DBG"):
        m = some.features[:, :, c.TRAINED].amax(1) > 0
        for nm, sc in [
            ("ev", evidence[chosen]),
            ("net", some.features[:, :, c.NETWORK]),
            ("bil", some.features[:, :, c.BILINEAR]),
        ] + [(l, blended + l * correction) for l in (0, 0.5, 1)]:
            rr = reciprocal_ranks(sc + some.mask, some)
            print(
                nm,
                "%.4f %.4f loss %.4f"
                % (
                    rr[m].sum() / some.hidden[m].sum(),
                    rr[~m].sum() / some.hidden[~m].sum(),
                    list_loss(sc, some),
                ),
                end=" | ",
            )
        print(fuser.blend.data)
    if trust and needs_all_folds(len(rows)):
        learn(rows[teachable])
    return chosen, blended + trust * correction + some.mask


def needs_all_folds(questions: int) -> bool:
    return questions < 3 * ENOUGH_TO_JUDGE


def _evidence(fuser: Fuser, lists: Lists) -> Tensor:
    scores: Tensor = fuser.evidence(lists.features[:, :, : c.EVIDENCE], lists.mask, lists.relation)
    return scores


def _parts(fuser: Fuser, lists: Lists, evidence: Tensor) -> tuple[Tensor, Tensor]:
    correction = fuser.correct(lists.features, evidence, lists.mask, lists.relation)
    return fuser.blended(lists.features, evidence), correction


def _with_unseen_candidates(lists: Lists) -> Lists:
    lists.features[:, :, c.EVIDENCE :] *= (torch.rand_like(lists.mask) > UNSEEN_CANDIDATES)[
        ..., None
    ]
    return lists
