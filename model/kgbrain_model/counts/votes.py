"""The answers of a subject's peers: the other entities that have one of its edges."""

from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Doubles, Ints, kernel
from kgbrain_model.counts.peers import peer_answers
from kgbrain_model.graph.index import NEIGHBOUR, Index, span

MARGIN = 1.5  # standard deviations, by which an answer's overall share is marked down


class Peers(NamedTuple):
    """Those that have `edge` to `centre`."""

    edge: int
    centre: int
    cases: int  # those with an answer
    votes: int  # their answers


def peer_groups(index: Index, subject: int, relation: int, edges: Ints) -> list[Peers]:
    """`edges` are keys of the index."""
    return [Peers(*row) for row in _groups(index, subject, relation, edges).tolist()]


def best_votes(
    index: Index, subject: int, relation: int, groups: list[Peers], says: Doubles, subjects: int
) -> tuple[Ints, Doubles]:
    """For each answer, a row for the group that gives it the best chance, and that chance.

    A row has the answer, the group's place, how many of its peers have the answer, and one of them.
    A group's votes count for its share in `says`, and the relation's `subjects` for the rest.
    """
    rows = np.array(groups, np.int64).reshape(-1, len(Peers._fields))
    votes, chances = _votes(index, subject, relation, rows, says, subjects)
    falling = np.argsort(chances, kind="stable")[::-1]
    best = falling[np.unique(votes[falling, 0], return_index=True)[1]]
    return votes[best], chances[best]


@kernel
def _groups(index: Index, subject: int, relation: int, edges: Ints) -> Ints:
    groups, count = np.empty((len(edges), 4), np.int64), 0
    for key in edges:
        rows, size, cases = peer_answers(index, key & NEIGHBOUR, key >> 32, relation)
        own = 0
        for row in range(len(rows)):
            own += rows[row, 1] == subject
        groups[count, 0], groups[count, 1] = key >> 32, key & NEIGHBOUR
        groups[count, 2], groups[count, 3] = cases - (own > 0), len(rows) - own
        count += size > 1 and key >> 32 != relation
    return groups[:count]


@kernel
def _votes(
    index: Index, subject: int, relation: int, groups: Ints, says: Doubles, subjects: int
) -> tuple[Ints, Doubles]:
    most = groups[:, 3].sum()
    votes, chances, count = np.empty((most, 4), np.int64), np.empty(most), 0
    for group, (edge, centre, cases, _) in enumerate(groups):
        rows = peer_answers(index, centre, edge, relation)[0]
        pairs, size = np.empty(len(rows), np.int64), 0
        for answer, peer in rows:
            pairs[size] = answer << 32 | peer
            size += peer != subject
        pairs[:size].sort()
        held, say = 0, says[group]
        for at in range(size):
            answer, held = pairs[at] >> 32, held + 1
            if at + 1 < size and pairs[at + 1] >> 32 == answer:
                continue
            low, high = span(index, answer, relation ^ 1)
            overall = max(high - low - MARGIN * np.sqrt(high - low), 0) / (subjects + 1)
            chances[count] = say * held / cases + (1 - say) * overall
            votes[count, 0], votes[count, 1] = answer, group
            votes[count, 2], votes[count, 3] = held, pairs[at] & NEIGHBOUR
            held, count = 0, count + 1
    return votes[:count], chances[:count]
