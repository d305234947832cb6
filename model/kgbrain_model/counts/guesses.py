"""Guesses whose probabilities are counted: from the votes of peers, and from short paths."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np

from kgbrain_model.arrays import Ints
from kgbrain_model.counts.live import Edge, LiveCounts
from kgbrain_model.counts.votes import Peers, best_votes, peer_groups

MOST_EDGES = 48  # of the subject
MISSING = 0.1  # the share of the true facts that a graph is taken to lack
WORTH_GUESSING = 0.1
# A relation is foreign to a role when less than this share of the role's entities have it.
RARE_IN_ROLE, ROLE_DOUBT = 0.1, 3.0


class CountedGuess(NamedTuple):
    answer: int
    probability: float
    kind: Literal["path", "star"]
    edges: tuple[Edge, ...]  # as a `Reason` of that kind cites them
    held: int
    cases: int


def counted_guesses(
    counts: LiveCounts, subject: int, relation: int, links: Collection[int] = ()
) -> dict[int, CountedGuess]:
    """By answer, each from the pattern that says most for it. `links` lead to classes."""
    known = set(counts.graph.answers(subject, relation).tolist())
    groups = _peer_groups(counts, subject, relation)
    taken = known | {subject}
    best = _by_votes(counts, subject, relation, groups, taken)
    _add_by_paths(best, counts, subject, relation, taken)
    odds = {answer: one.probability / (1 - one.probability) for answer, one in best.items()}
    shared = counts.usage(relation).shared
    if known:
        # A further answer is true only if the graph missed it, and the relation allows several.
        chances = {answer: _chance(own * MISSING * shared) for answer, own in odds.items()}
    else:
        first, second, *_ = [*sorted(odds.values(), reverse=True), 0.0, 0.0]
        answerable = chance_of_a_first_answer(counts, subject, relation, links, groups)
        chances = {
            answer: answerable
            * own
            / (1 + own + (1 - shared) * (second if own == first else first))
            for answer, own in odds.items()
        }
    return {answer: best[answer]._replace(probability=chances[answer]) for answer in best}


def chance_of_a_first_answer(
    counts: LiveCounts,
    subject: int,
    relation: int,
    links: Collection[int],
    groups: list[Peers] | None = None,
) -> float:
    """For a subject with no known answer, by all its peers and its roles."""
    if groups is None:
        groups = _peer_groups(counts, subject, relation)
    roles = set((_edges(counts, subject) >> 32).tolist()).difference(links)
    by_roles = (_by_role(counts, relation, role) for role in roles)
    return min([_by_silence(counts, relation, groups), *by_roles])


def chance_of_an_answer(
    counts: LiveCounts, subject: int, relation: int, edges: Collection[int]
) -> float:
    """For a subject with no known answer, by its peers along the directed relations `edges`."""
    return _by_silence(counts, relation, _peer_groups(counts, subject, relation, edges))


def has_answered_peers(
    counts: LiveCounts, subject: int, relation: int, edges: Collection[int]
) -> bool:
    return any(peers.cases for peers in _peer_groups(counts, subject, relation, edges))


def _edges(counts: LiveCounts, subject: int) -> Ints:
    """An even sample, as keys of the index."""
    index = counts.graph.index
    start, degree = index.start[subject], index.degree[subject]
    return index.keys[start : start + degree : degree // MOST_EDGES + 1].copy()


def _peer_groups(
    counts: LiveCounts, subject: int, relation: int, only: Collection[int] | None = None
) -> list[Peers]:
    edges = _edges(counts, subject)
    if only is not None:
        edges = edges[[key >> 32 in only for key in edges.tolist()]]
    return peer_groups(counts.graph.index, subject, relation, edges)


def _by_silence(counts: LiveCounts, relation: int, groups: list[Peers]) -> float:
    """A plate has no owner, as no other plate has, although things of its colour have."""
    silent = {peers.edge for peers in groups} - {peers.edge for peers in groups if peers.cases}
    return min((counts.agreement(edge, relation).despite_silence for edge in silent), default=1.0)


def _by_role(counts: LiveCounts, relation: int, edge: int) -> float:
    """Wood is made of nothing, as nothing is that other things are made of."""
    answered, entities = counts.overlap(edge, relation)
    return min((answered / RARE_IN_ROLE + ROLE_DOUBT) / (entities - 1 + ROLE_DOUBT), 1.0)


def _by_votes(
    counts: LiveCounts, subject: int, relation: int, groups: list[Peers], taken: set[int]
) -> dict[int, CountedGuess]:
    guesses: dict[int, CountedGuess] = {}
    if not (groups := [peers for peers in groups if peers.cases]):
        return guesses
    says = np.array([counts.say_of(peers.edge, relation, peers.cases) for peers in groups])
    subjects = counts.usage(relation).subject_count
    votes, chances = best_votes(counts.graph.index, subject, relation, groups, says, subjects)
    worth = chances >= WORTH_GUESSING
    for row, chance in zip(votes[worth].tolist(), chances[worth].tolist(), strict=True):
        answer, group, held, peer = row
        if answer not in taken:
            edge, centre, cases, _ = groups[group]
            edges = (subject, edge, centre), (peer, edge, centre), (peer, relation, answer)
            guesses[answer] = CountedGuess(answer, chance, "star", edges, held, cases)
    return guesses


def _add_by_paths(
    best: dict[int, CountedGuess], counts: LiveCounts, subject: int, relation: int, taken: set[int]
) -> None:
    """The strongest type comes first, so that few paths are sought only to be outdone."""
    records = sorted(counts.telling_paths(relation), key=lambda one: one.confidence)
    for record in reversed(records):
        if (chance := record.confidence) < WORTH_GUESSING:
            return
        for answer in counts.ends_of(subject, record.steps):
            if answer in taken or (answer in best and best[answer].probability >= chance):
                continue
            if edges := counts.path(subject, record.steps, answer):
                held, cases = record.held, record.cases
                best[answer] = CountedGuess(answer, chance, "path", edges, held, cases)


def _chance(odds: float) -> float:
    return odds / (1 + odds)
