"""Answers to questions with several conditions."""

from collections.abc import Sequence

from kgbrain.answering.beam import guessed_matches
from kgbrain.answering.brain import Brain
from kgbrain.answering.evidence import guessed_evidence, proof_evidence, stored_evidence
from kgbrain.answering.resolve import resolve_entity, resolve_relation
from kgbrain.reasoning.joins import Join, best_matches
from kgbrain.reasoning.matcher import Match
from kgbrain.reasoning.patterns import Pattern, Proof, Term, Variable
from kgbrain.reasoning.rulebook import read_pattern
from kgbrain.schemas.meanings import JoinedQuery
from kgbrain.schemas.patterns import WrittenPattern, variables_of
from kgbrain.schemas.replies import Basis, Evidence, Result, Results
from kgbrain_model.facts import Question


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
    results = [
        Result(
            dict(zip(names, row, strict=True)),
            found[row].probability,
            _basis(found[row]),
            [_evidence(brain, link) for link in found[row].proofs] if asked.explain else [],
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


def _basis(match: Match) -> Basis:
    basis: Basis = "stored"
    for link in match.proofs:
        if link.guessed:
            return "guess"
        if link.premises:
            basis = "entailed"
    return basis


def _evidence(brain: Brain, link: Proof) -> Evidence:
    head, relation, tail = link.triple
    if link.guessed:
        reasons = guessed_evidence(brain, Question(head, relation), {tail: link.probability})
        return reasons[tail][0]
    statement = brain.knowledge.lookup(link.triple)
    return stored_evidence(brain, statement) if statement else proof_evidence(brain, link)
