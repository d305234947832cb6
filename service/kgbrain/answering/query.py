"""Answers to questions with several conditions."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from kgbrain.answering.beam import guessed_matches
from kgbrain.answering.brain import Brain
from kgbrain.answering.evidence import guessed_evidence, proof_evidence, stored_evidence
from kgbrain.answering.habit_evidence import habit_evidence
from kgbrain.answering.habits import Habit, Habits, habits_of
from kgbrain.answering.resolve import resolve_entity, resolve_relation
from kgbrain.reasoning.joins import Join, best_matches
from kgbrain.reasoning.matcher import Match
from kgbrain.reasoning.patterns import Pattern, Proof, Term, Variable
from kgbrain.reasoning.rulebook import read_pattern
from kgbrain.schemas.meanings import JoinedQuery
from kgbrain.schemas.patterns import WrittenPattern, variables_of
from kgbrain.schemas.replies import Basis, Evidence, Result, Results
from kgbrain_model.facts import Question

HabitsOf = Callable[[Question], Habits | None]


def query(brain: Brain, asked: JoinedQuery) -> Results:
    names = variables_of(asked.where) if asked.select is None else asked.select
    join = Join(
        _resolved(brain, asked.where),
        _resolved(brain, asked.absent),
        list(map(Variable, names)),
        asked.k,
        asked.min_probability or 0.0,
    )
    reasoner = brain.reasoning.reasoner()
    found = best_matches(reasoner, join)
    is_full = sum(match.probability == 1 for match in found.values()) > asked.k
    if asked.guess and not is_full and not reasoner.is_exhausted:
        for row, match in guessed_matches(brain, reasoner, join).items():
            if row not in found or match.probability > found[row].probability:
                found[row] = match
    rows = sorted(found, key=lambda row: -found[row].probability)
    habits = cache(partial(habits_of, brain))
    results = [
        Result(
            dict(zip(names, row, strict=True)),
            found[row].probability,
            _basis(habits, found[row]),
            [_evidence(brain, habits, link) for link in found[row].proofs] if asked.explain else [],
        )
        for row in rows[: asked.k]
    ]
    return Results(results, reasoner.truncated or len(rows) > asked.k, brain.knowledge.revision)


def _resolved(brain: Brain, written: Sequence[WrittenPattern]) -> tuple[Pattern, ...]:
    def entity(term: Term, relation: Term, is_tail: bool) -> Term:
        role = (relation, is_tail) if isinstance(relation, str) else None
        return resolve_entity(brain, term, role) if isinstance(term, str) else term

    patterns = []
    for head, name, tail, _ in map(read_pattern, written):
        relation = resolve_relation(brain, name) if isinstance(name, str) else name
        ends = entity(head, relation, False), entity(tail, relation, True)
        patterns.append(Pattern(ends[0], relation, ends[1]))
    return tuple(patterns)


def _basis(habits: HabitsOf, match: Match) -> Basis:
    if guessed := [link for link in match.proofs if link.guessed]:
        return "habit" if all(_habit_behind(habits, link) for link in guessed) else "guess"
    return "entailed" if any(link.premises for link in match.proofs) else "stored"


def _habit_behind(habits: HabitsOf, link: Proof) -> Habit | None:
    """Unless a guess was the likelier. A habit moves a little from one moment to the next."""
    head, relation, tail = link.triple
    found = habits(Question(head, relation))
    habit = found.answers.get(tail) if found else None
    is_it = habit and not habit.instance and habit.probability >= 0.99 * link.probability
    return habit if is_it else None


def _evidence(brain: Brain, habits: HabitsOf, link: Proof) -> Evidence:
    head, relation, tail = link.triple
    if link.guessed and (habit := _habit_behind(habits, link)):
        return habit_evidence(habit)
    if link.guessed:
        reasons = guessed_evidence(brain, Question(head, relation), {tail: link.probability})
        return reasons[tail][0]
    statement = brain.knowledge.lookup(link.triple)
    return stored_evidence(brain, statement) if statement else proof_evidence(brain, link)
