"""Joined questions: patterns that must match, and patterns that must not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

from kgbrain.reasoning.matcher import Match, matches
from kgbrain.reasoning.patterns import Pattern, Variable
from kgbrain.reasoning.reasoner import Reasoner
from kgbrain_model.facts import CONFIDENT

Row = tuple[str, ...]  # the values of the selected variables


def variables(patterns: Iterable[Pattern]) -> set[Variable]:
    return {term for pattern in patterns for term in pattern if isinstance(term, Variable)}


@dataclass(frozen=True)
class Join:
    where: tuple[Pattern, ...]
    absent: tuple[Pattern, ...]
    select: Sequence[Variable]
    k: int
    least: float = 0.0  # probability

    @cached_property
    def exclusions(self) -> list[tuple[Pattern, ...]]:
        """Absent patterns that share a variable of their own exclude together, the others alone."""
        bound, groups = variables(self.where), list[tuple[Pattern, ...]]()
        for pattern in self.absent:
            own = variables([pattern]) - bound
            joined = [other for group in groups if own & variables(group) for other in group]
            groups = [group for group in groups if not own & variables(group)]
            groups.append((*joined, pattern))
        return groups

    def row(self, match: Match) -> Row:
        return tuple(map(match.bindings.__getitem__, self.select))


def best_matches(reasoner: Reasoner, join: Join) -> dict[Row, Match]:
    """Each row's surest match. The search ends early once more than `k` rows are certain."""
    best: dict[Row, Match] = {}
    certain = 0
    with reasoner.bounded():
        for match in matches(reasoner.solver, Match(join.where, {})):
            row = join.row(match)
            if row in best and best[row].probability == 1:
                continue
            if match.probability < 1:  # a fact that serves two patterns counts once
                links = {proof.triple: proof.probability for proof in match.proofs}
                match = match._replace(probability=prod(links.values()))
            kept = unless_excluded(reasoner, join, match) if join.absent else match
            if kept is None or kept.probability < join.least:
                continue
            if row not in best or kept.probability > best[row].probability:
                best[row] = kept
                certain += kept.probability == 1
                if certain > join.k:
                    break
    return best


def unless_excluded(reasoner: Reasoner, join: Join, match: Match) -> Match | None:
    """A confident match of an exclusion rules `match` out, and a weaker one lowers it."""
    for exclusion in join.exclusions:
        strongest = 0.0
        for found in matches(reasoner.solver, Match(exclusion, match.bindings)):
            if found.probability >= CONFIDENT:
                return None
            strongest = max(strongest, found.probability)
        if strongest:
            match = match._replace(probability=match.probability * (1 - strongest))
    return match
