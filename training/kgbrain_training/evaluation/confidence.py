"""Are a predictor's probabilities true of the questions that people ask? Imports no torch.

The questions are not chosen for having a hidden answer. They fall into two groups:

- further: those with a known answer. Most have no other.
- first: those with none, and with a hidden one. Asking implies an answer here.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Doubles, Flags, Ints
from kgbrain_model.facts import CONFIDENT, Question, Triple
from kgbrain_model.graph.index import Graph
from kgbrain_model.inference.predictor import Predictor
from kgbrain_model.inference.ranking import Ranking
from kgbrain_training.data.questions import question_keys
from kgbrain_training.evaluation.metrics import average_precision, calibration_error

LEADERS = 10  # the guesses of each question that count
WORTH_CHECKING = 0.1  # the calibration error leaves out the many guesses below this
SCORES_AT_ONCE = 2_000_000
MOST_COMPLETE = 2000  # questions with no hidden answer, in `brier_losses`


class Guessed(NamedTuple):
    probabilities: Doubles  # [questions, LEADERS], NaN past a question's last guess
    right: Flags
    hidden: int  # answers to those questions


def measure_confidence(
    predictor: Predictor, known: Sequence[Triple], hidden: Sequence[Triple], sample: int | None
) -> dict[str, dict[str, float | None]]:
    """On up to `sample` questions of each group. The predictor's graph holds `known`."""
    asked, truth = _prepare(predictor, known, hidden)
    groups = {"further": asked.known, "first": np.setdiff1d(asked.hidden, asked.known)}
    return {
        name: _summary(_guess(predictor, _sampled(keys, sample), truth))
        for name, keys in groups.items()
    }


def brier_losses(
    predictor: Predictor, known: Sequence[Triple], hidden: Sequence[Triple], missing: float
) -> Doubles:
    """For each question, the squared error of its guesses less that of silence: lower is better.

    The graph is taken to lack `missing` true facts beside the hidden ones, and a further answer
    among those looks wrong. The questions and their order do not depend on the model.
    """
    asked, truth = _prepare(predictor, known, hidden)
    complete = np.setdiff1d(asked.known, asked.hidden)
    keys = np.concatenate([asked.hidden, sampled := _sampled(complete, MOST_COMPLETE)])
    probabilities, right, _ = _guess(predictor, keys, truth)
    odds_of_seeing = probabilities * len(hidden) / missing
    is_further = np.isin(keys, asked.known)[:, None]
    seen = np.where(is_further, odds_of_seeing / (1 + odds_of_seeing), probabilities)
    losses: Doubles = np.nansum(seen * (seen - 2 * right), axis=1)
    losses[len(asked.hidden) :] *= len(complete) / max(len(sampled), 1)
    return losses


def questions_of(predictor: Predictor, subjects: Ints, relations: Ints) -> list[Question]:
    entity, relation = predictor.vocabulary.entities.ordered, predictor.vocabulary.relations.ordered
    return [
        Question(entity[subject], relation[directed >> 1], bool(directed & 1))
        for subject, directed in zip(subjects.tolist(), relations.tolist(), strict=True)
    ]


def batch_size(entities: int) -> int:
    return max(1, min(SCORES_AT_ONCE // entities, 256))


class _Asked(NamedTuple):
    """The keys of the questions that each set of facts answers."""

    known: Ints
    hidden: Ints


def _prepare(
    predictor: Predictor, known: Sequence[Triple], hidden: Sequence[Triple]
) -> tuple[_Asked, Graph]:
    vocabulary = predictor.vocabulary
    known_ids, hidden_ids = vocabulary.encode(known), vocabulary.encode(hidden)
    predictor.graph.make_room(len(vocabulary.entities))
    asked = _Asked(question_keys(known_ids), question_keys(hidden_ids))
    return asked, Graph(hidden_ids, len(vocabulary.entities))


def _sampled(keys: Ints, size: int | None) -> Ints:
    return np.random.default_rng(0).permutation(keys)[:size]


def _guess(predictor: Predictor, keys: Ints, truth: Graph) -> Guessed:
    probabilities = np.full((len(keys), LEADERS), np.nan)
    right, hidden = np.zeros(probabilities.shape, np.bool_), 0
    for row, ranking in enumerate(_rankings(predictor, keys)):
        answers = truth.answers(*divmod(int(keys[row]), 1 << 32))
        names = set(predictor.vocabulary.entities.ordered.take(answers))
        guesses = ranking.top(LEADERS)
        probabilities[row, : len(guesses)] = [guess.probability for guess in guesses]
        right[row, : len(guesses)] = [guess.entity in names for guess in guesses]
        hidden += len(answers)
    return Guessed(probabilities, right, hidden)


def _rankings(predictor: Predictor, keys: Ints) -> Iterator[Ranking]:
    size = batch_size(predictor.graph.entities)
    for at in range(0, len(keys), size):
        yield from predictor.rank(
            questions_of(predictor, *np.divmod(keys[at : at + size], 1 << 32))
        )


def _summary(guessed: Guessed) -> dict[str, float | None]:
    given = ~np.isnan(guessed.probabilities)
    probabilities, right = guessed.probabilities[given], guessed.right[given]
    sure, checked = probabilities >= CONFIDENT, probabilities >= WORTH_CHECKING
    return {
        "questions": len(given),
        "confident": int(sure.sum()),
        "claimed": float(probabilities[sure].mean()) if sure.any() else None,
        "right": float(right[sure].mean()) if sure.any() else None,
        "ece": calibration_error(probabilities[checked], right[checked]) if checked.any() else None,
        "ap": average_precision(probabilities, right, guessed.hidden) if guessed.hidden else None,
    }
