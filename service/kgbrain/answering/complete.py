"""Answers to questions with a missing head or tail: stored, entailed and guessed."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from kgbrain.answering.brain import Brain
from kgbrain.answering.evidence import stored_evidence
from kgbrain.answering.habits import Habits, habits_of
from kgbrain.answering.inference import MOST_INHERITED, Inference
from kgbrain.answering.moments import known_at
from kgbrain.answering.resolve import resolve_entity, resolve_relation
from kgbrain.answering.untrained import rank
from kgbrain.schemas.replies import Answer, Completion
from kgbrain.schemas.requests import Query
from kgbrain_model.facts import CONFIDENT, Question, Statement
from kgbrain_model.inference.ranking import Ranking


class ResolvedQuery(NamedTuple):
    question: Question
    candidates: set[str] | None
    options: Query


def resolve_query(brain: Brain, query: Query) -> ResolvedQuery:
    relation = resolve_relation(brain, query.relation)
    name, inverse = query.given_side
    subject = resolve_entity(brain, name, (relation, inverse), or_word=query.guess_unknown)
    candidates = None
    if query.candidates is not None:
        role = relation, not inverse
        candidates = {
            resolve_entity(brain, name, role, or_word=query.guess_unknown)
            for name in dict.fromkeys(query.candidates)
        }
    return ResolvedQuery(Question(subject, relation, inverse), candidates, query)


def complete(brain: Brain, query: Query) -> Completion:
    return complete_all(brain, [resolve_query(brain, query)])[0]


def complete_all(brain: Brain, queries: Sequence[ResolvedQuery]) -> list[Completion]:
    stored = [_stored_answers(brain, query) for query in queries]
    habits = [
        _habits(brain, query, answers) for query, answers in zip(queries, stored, strict=True)
    ]
    unfilled = [
        query.question
        for query, answers, found in zip(queries, stored, habits, strict=True)
        if found or not _is_full(query, answers)
    ]
    rankings = iter(rank(brain, unfilled))
    completions = []
    for query, answers, found in zip(queries, stored, habits, strict=True):
        truncated = False
        if found or not _is_full(query, answers):
            most = max(query.options.k, MOST_INHERITED) if query.candidates is None else None
            inference = Inference(
                brain,
                query.question,
                with_examples=True,
                most_inherited=most,
                habits=found,
                at=query.options.at,
            )
            answers = _with_inferred(brain, query, answers, inference, next(rankings))
            truncated = inference.truncated
        subject, relation, inverse = query.question
        asked = {"tail" if inverse else "head": subject, "relation": relation}
        confident = bool(answers) and answers[0].probability >= CONFIDENT
        revision = brain.knowledge.revision
        completions.append(
            Completion(answers, asked, confident, brain.model_id, revision, truncated)
        )
    return completions


def _is_full(query: ResolvedQuery, stored: list[Answer]) -> bool:
    return len(stored) == query.options.k and stored[-1].probability >= CONFIDENT


def _habits(brain: Brain, query: ResolvedQuery, stored: list[Answer]) -> Habits | None:
    """A habit may overrule a lasting statement, but no sighting."""
    if _is_full(query, stored) and (query.question.inverse or stored[0].expires_at):
        return None
    return habits_of(brain, query.question, query.options.at)


def _stored_answers(brain: Brain, query: ResolvedQuery) -> list[Answer]:
    question, candidates, options = query
    if not options.include_known:
        return []
    least = options.min_probability or 0.0
    is_changing = (
        not question.inverse and brain.reasoning.rulebook.traits(question.relation).changing
    )
    if options.at is None:
        limit = None if least or is_changing else options.k
        stored = brain.knowledge.known(question, limit, candidates)
    else:
        stored = known_at(brain, question, options.at, candidates)
    if is_changing:
        stored.sort(key=_newest_believed_first)
    return [
        Answer(
            entity := fact.head if question.inverse else fact.tail,
            brain.label(entity),
            known=True,
            probability=fact.confidence,
            score=fact.confidence,
            basis="stored",
            evidence=[stored_evidence(brain, fact)] if options.explain else [],
            updated_at=fact.updated_at,
            expires_at=fact.expires_at,
            source=fact.source,
            last_seen=fact.expires_at and fact.updated_at,
        )
        for fact in islice((fact for fact in stored if fact.confidence >= least), options.k)
    ]


def _newest_believed_first(fact: Statement) -> float:
    return -(fact.updated_at or 0.0) if fact.confidence >= CONFIDENT else math.inf


def _with_inferred(
    brain: Brain, query: ResolvedQuery, stored: list[Answer], inference: Inference, ranking: Ranking
) -> list[Answer]:
    """Confident answers come first. Among those, and among the others, stored ones do."""
    _, candidates, options = query
    first = {name for name, habit in inference.habits.items() if habit.overrules}
    wanted = options.k - sum(answer.probability >= CONFIDENT for answer in stored) + len(first)
    inferred = [
        Answer(entity, brain.label(entity), False, probability, score, inference.basis(entity))
        for entity, score, probability in inference.best(ranking, wanted, candidates)
        if probability >= (options.min_probability or 0.0)
    ]
    answers = sorted(
        stored + inferred,
        key=lambda answer: (answer.probability < CONFIDENT, answer.entity not in first),
    )
    del answers[options.k :]
    for answer in inferred:
        answer.instance = inference.instances.get(answer.entity)
        if answer.basis == "habit":
            habit = inference.habits[answer.entity]
            answer.last_seen, answer.instance = habit.last_seen, habit.instance
    if options.explain:
        inferred = [answer for answer in answers if not answer.known]
        explained = inference.evidence({answer.entity: answer.probability for answer in inferred})
        for answer in inferred:
            answer.evidence = explained[answer.entity]
    return answers
