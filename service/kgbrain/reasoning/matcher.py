"""Joins patterns, depth first, in an order that it chooses from the graph as it goes."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, Protocol

from kgbrain.reasoning.budget import Budget
from kgbrain.reasoning.patterns import Bindings, Goal, Pattern, Proof, Term, Variable


class Match(NamedTuple):
    """A join in progress. It is whole when no pattern is `left`."""

    left: tuple[Pattern, ...]
    bindings: Bindings
    probability: float = 1.0
    proofs: tuple[Proof, ...] = ()

    def goal(self, pattern: Pattern, relation: str) -> Goal:
        return Goal(self.value(pattern.head), relation, self.value(pattern.tail), pattern.direct)

    def value(self, term: Term) -> str | None:
        return term if isinstance(term, str) else self.bindings.get(term)

    def extended(self, pattern: Pattern, proof: Proof) -> "Match | None":
        """With a fact for `pattern`. None if the fact gives one variable two values."""
        bindings = dict(self.bindings)
        for term, name in zip(pattern, proof.triple, strict=False):
            if type(term) is Variable and bindings.setdefault(term, name) != name:
                return None
        probability = self.probability * proof.probability
        return Match(self.left, bindings, probability, (*self.proofs, proof))


class Source(Protocol):
    """Where a join gets its facts."""

    budget: Budget

    def facts(self, goal: Goal, pattern: Pattern, match: Match) -> Iterable[Proof]:
        """Those for `goal`, with which `match` goes on by `pattern`."""

    def size(self, goal: Goal) -> float:
        """About how many facts the goal has."""

    def relations(self, head: str | None, tail: str | None) -> Iterable[str]:
        """All that may join these two."""


class Step(NamedTuple):
    """The pattern that a match takes next, and the match without it."""

    pattern: Pattern
    goals: list[Goal]  # several only if its relation is a free variable
    match: Match


def matches(source: Source, match: Match) -> Iterator[Match]:
    """Every way to make `match` whole."""
    if not match.left:
        return iter([match])
    step = next_step(source, match)
    extended = take(source, step)
    if not step.match.left:
        return extended
    return chain.from_iterable(matches(source, one) for one in extended)


def next_step(source: Source, match: Match) -> Step:
    at = _most_selective(source, match)
    pattern, rest = match.left[at], Match(match.left[:at] + match.left[at + 1 :], *match[1:])
    return Step(pattern, _goals(source, match, pattern), rest)


def take(source: Source, step: Step) -> Iterator[Match]:
    pattern, goals, match = step
    spend = source.budget.spend
    for goal in goals:
        spend()
        for proof in source.facts(goal, pattern, match):
            spend()
            if extended := match.extended(pattern, proof):
                yield extended


def _most_selective(source: Source, match: Match) -> int:
    if len(match.left) == 1:
        return 0
    sizes = [sum(map(source.size, _goals(source, match, pattern))) for pattern in match.left]
    source.budget.spend(len(sizes) - 1)
    return sizes.index(min(sizes))


def _goals(source: Source, match: Match, pattern: Pattern) -> list[Goal]:
    if (relation := match.value(pattern.relation)) is not None:
        return [match.goal(pattern, relation)]
    relations = source.relations(match.value(pattern.head), match.value(pattern.tail))
    goals = [match.goal(pattern, relation) for relation in relations]
    source.budget.spend(len(goals))
    return goals
