"""Chooses the candidates that the fuser ranks, from the base scores and the evidence."""

import math

import numpy as np

from kgbrain_model.arrays import Floats, Ints, kernel
from kgbrain_model.evidence import columns as c
from kgbrain_model.evidence import workspace as w
from kgbrain_model.evidence.statistics import Signatures
from kgbrain_model.evidence.workspace import Workspace
from kgbrain_model.graph import Index, holds, span

SHORTLIST = 96
# How many the base scores choose. The evidence chooses the rest, as far as it reaches.
BY_NETWORK, BY_PRIOR = 44, 16


@kernel
def _offer(values: Floats, items: Ints, value: float, item: int) -> None:
    """Insert into a falling list if it makes the cut; the last entry then drops out."""
    at = len(values) - 1
    if value <= values[at]:
        return
    while at > 0 and values[at - 1] < value:
        values[at], items[at] = values[at - 1], items[at - 1]
        at -= 1
    values[at], items[at] = value, item


@kernel
def _is_taken(index: Index, entity: int, relation: int) -> bool:
    low, high = span(index, entity, relation ^ 1)
    return high > low


@kernel
def choose(
    index: Index,
    signatures: Signatures,
    subject: int,
    relation: int,
    scores: Floats,
    by_score: int,
    work: Workspace,
    out: Ints,
) -> int:
    """Fill `out` with entities of the graph that are not known answers. Returns how many."""
    keys, degree, sums, notes = index.keys, index.degree, work.sums, work.notes
    low, high = span(index, subject, relation)
    # Where an entity answers one subject at most, those that already answer another step back.
    exclusive = signatures.exclusive[relation]
    handicap = min(max((1 - exclusive) / (exclusive + 1e-6), 0.01), 1.0)

    values, best = np.empty(SHORTLIST, np.float32), np.empty(SHORTLIST, np.int64)
    support, supported = np.empty(SHORTLIST, np.float32), np.empty(SHORTLIST, np.int64)
    for at in range(SHORTLIST):
        values[at], best[at], support[at], supported[at] = -np.inf, -1, 0, -1
    cut = values[-1]
    for entity in range(len(scores)):
        if scores[entity] > cut and degree[entity] > 0 and entity != subject:
            taken = handicap < 1 and _is_taken(index, entity, relation)
            if not holds(keys, low, high, relation << 32 | entity):
                _offer(values, best, scores[entity] + taken * math.log(handicap), entity)
                cut = values[-1]

    for row in range(1, work.rows[0]):
        entity = notes[row, w.ENTITY]
        value = (
            sums[row, c.OWN_BEST]
            + sums[row, c.PATH_BEST]
            + sums[row, c.WALK_SHORT]
            + sums[row, c.WALK_LONG]
            + 0.1 * (sums[row, c.OWN_SUM] + sums[row, c.STAR_BEST] + sums[row, c.STAR_RARE])
            + 0.02 * sums[row, c.NEAR]
            + 0.2 * sums[row, c.NEAR_VOTES]
        )
        if value > support[-1] and not notes[row, w.IS_KNOWN] and entity != subject:
            taken = handicap < 1 and _is_taken(index, entity, relation)
            _offer(support, supported, value * handicap if taken else value, entity)

    size = 0
    if signatures.reflexive[relation] and not holds(keys, low, high, relation << 32 | subject):
        out[0], size = subject, 1
    for source, most in ((best, by_score), (supported, SHORTLIST), (best, SHORTLIST)):
        for place in range(SHORTLIST):
            entity = source[place]
            if entity < 0 or size == most:
                break
            at = 0
            while at < size and out[at] != entity:
                at += 1
            if at == size:
                out[size] = entity
                size += 1
    return size
