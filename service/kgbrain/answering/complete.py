"""Answers to questions with a missing head or tail: what is stored, then what is inferred."""

from collections.abc import Sequence
from typing import NamedTuple

from kgbrain.answering.brain import Brain
from kgbrain.answering.evidence import inferred_evidence, stored_evidence
from kgbrain.answering.resolve import resolve_entity, resolve_relation
from kgbrain.schemas.replies import Answer, Completion
from kgbrain.schemas.requests import Query
from kgbrain_model.facts import CONFIDENT, Question
from kgbrain_model.inference.ranking import Ranking


class ResolvedQuery(NamedTuple):
    question: Question
    candidates: set[str] | None
    options: Query


def resolve_query(brain: Brain, query: Query) -> ResolvedQuery:
    relation = resolve_relation(brain, query.relation)
    name, inverse = query.given_side
    subject = resolve_entity(brain, name, (relation, inverse))
    candidates = None
    if query.candidates is not None:
        role = relation, not inverse
        candidates = {resolve_entity(brain, name, role) for name in dict.fromkeys(query.candidates)}
    return ResolvedQuery(Question(subject, relation, inverse), candidates, query)


def complete(brain: Brain, query: Query) -> Completion:
    return complete_all(brain, [resolve_query(brain, query)])[0]


def complete_all(brain: Brain, queries: Sequence[ResolvedQuery]) -> list[Completion]:
    answers = [_stored_answers(brain, query) for query in queries]
    unfilled = [
        (query, stored)
        for query, stored in zip(queries, answers, strict=True)
        if len(stored) < query.options.k
    ]
    if unfilled:
        rankings = brain.predictor.rank([query.question for query, _ in unfilled])
        for (query, stored), ranking in zip(unfilled, rankings, strict=True):
            stored += _inferred_answers(brain, query, ranking, query.options.k - len(stored))
    return [
        Completion(
            found,
            {
                "tail" if question.inverse else "head": question.subject,
                "relation": question.relation,
            },
            any(answer.probability >= CONFIDENT for answer in found),
            brain.model_id,
            brain.knowledge.revision,
        )
        for (question, _, _), found in zip(queries, answers, strict=True)
    ]


def _stored_answers(brain: Brain, query: ResolvedQuery) -> list[Answer]:
    question, candidates, options = query
    if not options.include_known:
        return []
    if least := options.min_probability:
        stored = brain.knowledge.known(question, None, candidates)
        stored = [fact for fact in stored if fact.confidence >= least][: options.k]
    else:
        stored = brain.knowledge.known(question, options.k, candidates)
    return [
        Answer(
            entity := fact.head if question.inverse else fact.tail,
            brain.label(entity),
            known=True,
            probability=fact.confidence,
            score=fact.confidence,
            evidence=[stored_evidence(brain, fact)] if options.explain else [],
            updated_at=fact.updated_at,
            expires_at=fact.expires_at,
            source=fact.source,
        )
        for fact in stored
    ]


def _inferred_answers(brain: Brain, query: ResolvedQuery, ranking: Ranking, k: int) -> list[Answer]:
    question, candidates, options = query
    guesses = ranking.top(k, excluded=brain.knowledge.excluded(question), candidates=candidates)
    least = options.min_probability or 0.0
    answers = [
        Answer(entity, brain.label(entity), False, probability, score)
        for entity, score, probability in guesses
        if probability >= least
    ]
    if options.explain and answers:
        guessed = [(answer.entity, answer.probability) for answer in answers]
        for answer, evidence in zip(
            answers, inferred_evidence(brain, question, guessed), strict=True
        ):
            answer.evidence = evidence
    return answers
