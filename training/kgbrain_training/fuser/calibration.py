"""Fits the fuser's probabilities on held-out questions.

A true answer that no file lists looks like a wrong one. We assume that as many facts are missing
as were held out. If ρ is the chance that a question has an answer in a part of that size, an answer
of probability p is seen to be right with probability p / (1 + ρp), and that is what is fitted.
Further answers are fitted on all questions, whatever was held out, and for them ρ is 1.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgbrain_model.features import columns as c
from kgbrain_model.networks import calibrator as parts
from kgbrain_model.networks.calibrator import Calibrator, Summarised, summarise
from kgbrain_training.descent import descend, minimise
from kgbrain_training.fuser.ranking_fit import Lists

LEADERS = 12  # the candidates of each question that are fitted
BATCH = 1024
MISFITS = 0.4  # assumed: the share of the questions with no known answer that have none at all
PENALTY, RELATION_PENALTY, BIAS_PENALTY = 1.5, 8.0, 0.03


class Outcomes(NamedTuple):
    """The leading candidates of questions that the correction tower was not fitted on."""

    questions: Summarised
    right: Tensor  # [questions, LEADERS]
    hidden: Tensor  # answers

    @classmethod
    def of(cls, scores: Tensor, lists: Lists) -> "Outcomes":
        whole = summarise(scores, lists.features, lists.relation)
        leading, leaders = scores.topk(LEADERS, dim=1)
        questions = whole._replace(scores=leading, odds=whole.odds.gather(1, leaders))
        return cls(questions, lists.right.gather(1, leaders).float(), lists.hidden.float())

    @classmethod
    def join(cls, parts: list["Outcomes"]) -> "Outcomes":
        questions, right, hidden = zip(*parts, strict=True)
        joined = Summarised._make(map(torch.cat, zip(*questions, strict=True)))
        return cls(joined, torch.cat(right), torch.cat(hidden))

    def take(self, rows: Tensor) -> "Outcomes":
        questions = Summarised._make(part[rows] for part in self.questions)
        return Outcomes(questions, self.right[rows], self.hidden[rows])

    def everything(self) -> Tensor:
        return torch.arange(len(self.hidden), device=self.hidden.device)


def chance_of_more(answered: Outcomes) -> Tensor:
    """ρ as [questions, 1], from a zero-truncated Poisson regression of the hidden answers."""
    columns = [c.KNOWN, c.NONE_KNOWN, c.FAN_OUT, c.SUBJECT_DEGREE, parts.BEST, parts.TOTAL]
    inputs = answered.questions.summary[:, columns]
    regression = nn.Linear(len(columns), 1, device=inputs.device)
    nn.init.zeros_(regression.weight)
    nn.init.constant_(regression.bias, -1.5)

    def loss(rows: Tensor) -> Tensor:
        log_mean = regression(inputs[rows]).squeeze(1).clamp(-8, 4)
        mean, hidden = log_mean.exp(), answered.hidden[rows].clamp(max=8)
        fit: Tensor = (mean - hidden * log_mean + (-torch.expm1(-mean)).log()).mean()
        return fit

    descend(regression.parameters(), loss, answered.everything(), steps=80, batch=BATCH, rate=0.05)
    return -torch.expm1(-regression(inputs).detach().exp())


def fit_first_answers(calibrator: Calibrator, answered: Outcomes, more: Tensor) -> None:
    """On questions with a hidden answer and no known one. `more` is ρ."""
    first, weights = calibrator.first, 1 / torch.arange(1, LEADERS + 1, device=more.device)

    def loss(rows: Tensor) -> Tensor:
        some = answered.take(rows)
        # The log-odds of p / (1 + ρp).
        seen = -torch.logaddexp(more[rows].clamp(min=1e-9).log(), -first(some.questions))
        fit = functional.binary_cross_entropy_with_logits(seen, some.right, weights)
        prior = 2 * first.weight.square().sum() + 0.1 * first.bias.square().sum()
        return fit * LEADERS + 2 * prior / len(more)

    descend(first.parameters(), loss, answered.everything(), steps=150, batch=BATCH, rate=0.02)


def fit_answerability(calibrator: Calibrator, questions: Outcomes) -> None:
    """On questions with no known answer: those with a hidden one against the misfits."""
    network, summary = calibrator.answerable, questions.questions.summary
    answered = (questions.hidden > 0).unsqueeze(1)
    weight = len(summary) * torch.where(
        answered, (1 - MISFITS) / answered.sum(), MISFITS / (~answered).sum()
    )

    def loss(rows: Tensor) -> Tensor:
        log_odds, truth = network(summary[rows]), answered[rows].float()
        fit = functional.binary_cross_entropy_with_logits(log_odds, truth, weight[rows])
        prior: Tensor = nn.utils.parameters_to_vector(network.parameters()).square().sum()
        return fit + 0.3 * prior / len(summary)

    descend(network.parameters(), loss, questions.everything(), steps=200, batch=BATCH, rate=0.02)


def fit_further_answers(calibrator: Calibrator, questions: Outcomes, weight: Tensor) -> None:
    """On questions with known answers, each standing for `weight` of its like."""
    further, summary = calibrator.further, questions.questions.summary
    further.centre.copy_(summary.sum(0) / max(len(summary), 1))
    log_most = functional.logsigmoid(torch.tensor(parts.MOST_FOR_FURTHER)).item()

    def loss() -> Tensor:
        # The log-odds of p / (1 + p) are the log of p.
        seen = functional.logsigmoid(further(questions.questions)) + log_most
        fit = functional.binary_cross_entropy_with_logits(
            seen, questions.right, weight.unsqueeze(1), reduction="sum"
        )
        prior = (
            PENALTY * further.weight.square().sum()
            + RELATION_PENALTY * further.by_relation.square().sum()
            + BIAS_PENALTY * further.bias.square().sum()
        )
        return (fit + prior) / (questions.right.sum() + 1)

    minimise(further.parameters(), loss, steps=80)


@torch.no_grad()
def best_probability(calibrator: Calibrator, questions: Outcomes) -> Tensor:
    own, shared = calibrator(questions.questions)
    probabilities: Tensor = own[:, 0].sigmoid() * shared[:, 0].sigmoid()
    return probabilities
