"""Fits the fuser's probabilities on held-out questions.

A true answer that no file lists looks like a wrong one. We assume that as many facts are missing
as were held out. If ρ is the chance that a question has an answer in a part of that size, an answer
of probability p is seen to be right with probability p / (1 + ρp), and that is what is fitted.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgbrain_model.features import columns as c
from kgbrain_model.networks.fuser import Calibrator
from kgbrain_training.descent import descend

LEADERS = 12  # the candidates of each question that are fitted
BATCH = 1024


class Judged(NamedTuple):
    """Questions scored by a fuser whose correction tower was not fitted on them."""

    odds: Tensor  # [questions, LEADERS], falling
    summary: Tensor
    right: Tensor  # [questions, LEADERS]
    hidden: Tensor

    @classmethod
    def of(cls, scores: Tensor, features: Tensor, right: Tensor, hidden: Tensor) -> "Judged":
        odds, summary = Calibrator.summarise(scores, features)
        odds, leaders = odds.topk(LEADERS, dim=1)
        return cls(odds, summary, right.gather(1, leaders).float(), hidden.float())


def fit_chance_of_more(questions: Judged, steps: int) -> Callable[[Judged], Tensor]:
    """ρ as [questions, 1], from a zero-truncated Poisson regression of the hidden answers."""
    columns = [c.KNOWN, c.NONE_KNOWN, c.FAN_OUT, c.SUBJECT_DEGREE, -4, -3]
    inputs = questions.summary[:, columns]
    regression = nn.Linear(len(columns), 1, device=inputs.device)
    nn.init.zeros_(regression.weight)
    nn.init.constant_(regression.bias, -1.5)

    def loss(rows: Tensor) -> Tensor:
        log_mean = regression(inputs[rows]).squeeze(1).clamp(-8, 4)
        mean, hidden = log_mean.exp(), questions.hidden[rows].clamp(max=8)
        fit: Tensor = (mean - hidden * log_mean + (-torch.expm1(-mean)).log()).mean()
        return fit

    descend(regression.parameters(), loss, _all(questions), steps=steps, batch=BATCH, rate=0.05)
    return lambda some: -torch.expm1(-regression(some.summary[:, columns]).detach().exp())


def fit_odds(calibrator: Calibrator, questions: Judged, more: Tensor, steps: int) -> None:
    weights = 1 / torch.arange(1, LEADERS + 1, device=more.device)

    def loss(rows: Tensor) -> Tensor:
        log_odds, _ = calibrator(questions.odds[rows], questions.summary[rows])
        # The log-odds of p / (1 + ρp).
        seen = -torch.logaddexp(more[rows].clamp(min=1e-9).log(), -log_odds)
        fit = functional.binary_cross_entropy_with_logits(seen, questions.right[rows], weights)
        prior = (
            2 * calibrator.linear.weight.square().sum()
            + 0.1 * calibrator.linear.bias.square().sum()
        )
        return fit * LEADERS + 2 * prior / len(more)

    descend(
        calibrator.linear.parameters(), loss, _all(questions), steps=steps, batch=BATCH, rate=0.02
    )


def fit_gate(
    calibrator: Calibrator, kinds: list[tuple[Judged, Tensor | float, float]], steps: int
) -> None:
    """Each kind of question comes with its chance of having an answer, and its assumed share."""
    summary = torch.cat([one.summary for one, _, _ in kinds])
    truth = torch.cat([torch.ones_like(one.odds[:, :1]) * chance for one, chance, _ in kinds])
    weight = len(summary) * torch.cat(
        [torch.ones_like(one.odds[:, :1]) * share / len(one.odds) for one, _, share in kinds]
    )

    def loss(rows: Tensor) -> Tensor:
        log_odds = calibrator.gate(summary[rows])
        fit = functional.binary_cross_entropy_with_logits(log_odds, truth[rows], weight[rows])
        prior: Tensor = (
            torch.cat([part.flatten() for part in calibrator.gate.parameters()]).square().sum()
        )
        return fit + 0.3 * prior / len(summary)

    rows = torch.arange(len(summary), device=summary.device)
    descend(calibrator.gate.parameters(), loss, rows, steps=steps, batch=BATCH, rate=0.02)


@torch.no_grad()
def best_probability(calibrator: Calibrator, questions: Judged) -> Tensor:
    given_answerable, answerable = calibrator(questions.odds[:, :1], questions.summary)
    probabilities: Tensor = given_answerable.sigmoid() * answerable.sigmoid()
    return probabilities.squeeze(1)


def _all(questions: Judged) -> Tensor:
    return torch.arange(len(questions.odds), device=questions.odds.device)
