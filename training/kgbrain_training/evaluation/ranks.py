"""Scores a predictor on facts that are not in its graph. Imports no torch."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from kgbrain_model.arrays import Doubles, Flags, Ints
from kgbrain_model.facts import CONFIDENT, Question, Triple
from kgbrain_model.graph.index import Graph
from kgbrain_model.inference.predictor import Predictor
from kgbrain_model.inference.ranking import probability_of
from kgbrain_training.data.questions import Questions
from kgbrain_training.evaluation.metrics import Scores, calibration_error, ranks_among, summarise

SCORES_AT_ONCE = 2_000_000


class Outcome(NamedTuple):
    ranks: Doubles  # [facts, 2]: of the tail, of the head
    # For each question's first answer that is not otherwise known to be true:
    probabilities: Doubles
    right: Flags


def filtered_ranks(
    predictor: Predictor,
    facts: Sequence[Triple],
    also_true: Iterable[Triple] = (),
    *,
    network_only: bool = False,
) -> Doubles:
    return rank_facts(predictor, facts, also_true, network_only).ranks


def rank_facts(
    predictor: Predictor, facts: Sequence[Triple], also_true: Iterable[Triple], network_only: bool
) -> Outcome:
    """Both directions, against every entity of the graph, of `facts` and of `also_true`."""
    vocabulary = predictor.vocabulary
    asked, other = vocabulary.encode(facts), vocabulary.encode(also_true)
    predictor.graph.make_room(len(vocabulary.entities))
    graph, entities = predictor.graph, len(vocabulary.entities)
    hidden = Graph(np.concatenate([asked, other]), entities)
    outsiders = np.flatnonzero(graph.degree + hidden.degree == 0)  # known to the model alone
    questions = Questions.of(asked)
    ranks = np.empty(2 * len(facts))
    guesses: list[tuple[float, bool]] = []
    score = _network_scores if network_only else _fused_scores
    for batch in questions.batches(max(1, min(SCORES_AT_ONCE // entities, 256))):
        subjects, relations = questions.subjects[batch], questions.relations[batch]
        rows = zip(batch.tolist(), subjects.tolist(), relations.tolist(), strict=True)
        for (at, subject, relation), scores in zip(
            rows, score(predictor, subjects, relations), strict=True
        ):
            targets, unseen = questions.answers(at), hidden.answers(subject, relation)
            true = np.union1d(graph.answers(subject, relation), unseen)
            left_out = np.concatenate([true, outsiders])
            ranks[questions.edges[at]] = ranks_among(
                scores, targets, left_out, entities - len(scores)
            )
            if not network_only and graph.degree[subject]:
                scores[np.setdiff1d(unseen, targets, assume_unique=True)] = -np.inf
                if scores[best := scores.argmax()] > -np.inf:
                    guesses.append((scores[best], best in targets))
    log_odds, right = np.array(guesses).reshape(-1, 2).T
    return Outcome(ranks.reshape(2, -1).T, probability_of(log_odds), right > 0)


def _fused_scores(predictor: Predictor, subjects: Ints, relations: Ints) -> Iterator[Scores]:
    entity, relation = predictor.vocabulary.entities.ordered, predictor.vocabulary.relations.ordered
    questions = [
        Question(entity[subject], relation[directed >> 1], bool(directed & 1))
        for subject, directed in zip(subjects.tolist(), relations.tolist(), strict=True)
    ]
    return (ranking.scores() for ranking in predictor.rank(questions))


def _network_scores(predictor: Predictor, subjects: Ints, relations: Ints) -> Iterator[Scores]:
    """A question that the network has no embedding for scores nobody, so that all tie."""
    assert predictor.model is not None
    scorer, tables, _ = predictor.model.trained
    embedded = (subjects < len(tables.codes)) & (relations < len(tables.relations))
    rows = iter(scorer.score_all(subjects[embedded], relations[embedded]) if embedded.any() else ())
    return (next(rows) if scored else np.empty(0, np.float32) for scored in embedded)


def evaluate(
    predictor: Predictor,
    test: Sequence[Triple],
    valid: Sequence[Triple] = (),
    negatives: Sequence[Triple] = (),
    *,
    network_only: bool = False,
) -> dict[str, Any]:
    """What `kgbrain evaluate` prints. The network alone gives no probabilities."""
    ranks, probabilities, right = rank_facts(predictor, test, valid, network_only)
    report: dict[str, Any] = {"facts": len(test), **summarise(ranks)}
    report["ece"] = calibration_error(probabilities, right) if len(right) else None
    if negatives and not network_only:
        chances = (predictor.plausibility(fact) or 0 for fact in chain(test, negatives))
        believed = np.fromiter(chances, np.float64) >= CONFIDENT
        report["accuracy"] = float(np.mean(believed == (np.arange(len(believed)) < len(test))))
    report["by_direction"] = {"tail": summarise(ranks[:, 0]), "head": summarise(ranks[:, 1])}
    names, groups = np.unique([relation for _, relation, _ in test], return_inverse=True)
    report["by_relation"] = {
        str(name): {"facts": int(np.sum(groups == at)), **summarise(ranks[groups == at])}
        for at, name in enumerate(names)
    }
    return report
