"""Turns a question's scores into probabilities, by a rising map, so that no rank changes.

A question with no known answer implies one, if the subject is of a kind that has the relation: its
first answer may be guessed boldly. A question with known answers implies nothing, and most such
have no further answer.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kgbrain_model.features import columns as c

# A summary is the candidates' features, weighted by their shares, and then these.
BEST, TOTAL, ENTROPY, BEST_ODDS = range(c.FEATURES, c.FEATURES + 4)
SUMMARY = BEST_ODDS + 1
MOST_FOR_FURTHER = 4.0  # log-odds: a further answer is never quite certain
STEP = 3.0


class Summarised(NamedTuple):
    scores: Tensor  # [B, S]
    odds: Tensor  # [B, S]: the log-odds of each candidate against the rest
    summary: Tensor  # [B, SUMMARY]
    relation: Tensor  # [B]

    @property
    def asks_for_first(self) -> Tensor:
        return self.summary[:, c.NONE_KNOWN] > 0.5


def summarise(scores: Tensor, features: Tensor, relation: Tensor) -> Summarised:
    log_share = scores.log_softmax(1)
    share = log_share.exp()
    odds = log_share - (1.001 - share).log()
    entropy = -(share * log_share).sum(1)
    best, total = scores.amax(1).clamp(min=-12), scores.logsumexp(1).clamp(min=-12)
    shape = torch.stack([best, total, entropy, odds.amax(1)], dim=1) / 2
    summary = torch.cat([(share.unsqueeze(1) @ features).squeeze(1), shape], dim=1)
    return Summarised(scores, odds, summary, relation)


class FirstAnswer(nn.Module):
    """The log-odds of each candidate, given that the question has an answer."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(SUMMARY, 2))
        self.bias = nn.Parameter(torch.zeros(2))

    def forward(self, questions: Summarised) -> Tensor:
        slope, shift = (questions.summary @ self.weight + self.bias).split(1, dim=1)
        log_odds: Tensor = questions.odds * (slope / 4).tanh().exp() + shift
        return log_odds


class FurtherAnswer(nn.Module):
    """The log-odds of each candidate, at the rate of all questions that have known answers."""

    def __init__(self, relations: int) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.zeros(SUMMARY))
        self.weight = nn.Parameter(torch.zeros(SUMMARY, 2))
        self.bias = nn.Parameter(torch.tensor([0.0, -1.0]))
        self.by_relation = nn.Parameter(torch.zeros(relations, 1))

    def forward(self, questions: Summarised) -> Tensor:
        slope, shift = ((questions.summary - self.centre) @ self.weight + self.bias).split(1, dim=1)
        line = questions.scores * (slope / 8).tanh().exp() + shift
        line = line + self.by_relation[questions.relation]
        # The scores were fitted on hidden facts, which are only some of the true ones. So they
        # level off where the truth is already certain, and this step makes up for it.
        log_odds: Tensor = line + STEP * (2 * line - 1).sigmoid()
        return log_odds


class Calibrator(nn.Module):
    def __init__(self, relations: int) -> None:
        super().__init__()
        self.first = FirstAnswer()
        # The log-odds that a question with no known answer has one.
        self.answerable = nn.Sequential(nn.Linear(SUMMARY, 32), nn.ReLU(), nn.Linear(32, 1))
        self.further = FurtherAnswer(relations)

    def forward(self, questions: Summarised) -> tuple[Tensor, Tensor]:
        """Log-odds [B, S] and [B, 1]. A candidate's probability is the product of their σ."""
        is_first = questions.asks_for_first.unsqueeze(1)
        return (
            torch.where(is_first, self.first(questions), self.further(questions)),
            torch.where(is_first, self.answerable(questions.summary), MOST_FOR_FURTHER),
        )
