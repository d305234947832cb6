"""Chooses the candidates that the fuser ranks, from the base scores and the evidence."""

import numpy as np

from kgbrain_model.arrays import Floats, Ints, kernel
from kgbrain_model.evidence import columns as c
from kgbrain_model.evidence import workspace as w
from kgbrain_model.evidence.workspace import Workspace
from kgbrain_model.graph import Index, holds, span

SHORTLIST = 96
BY_SCORE = 56  # the evidence chooses the rest, as far as it reaches


@kernel
def _offer(values: Floats, items: Ints, value: float, item: int) -> None:
    """Insert into a falling list, whose last entry drops out."""
    at = len(values) - 1
    while at > 0 and values[at - 1] < value:
        values[at], items[at] = values[at - 1], items[at - 1]
        at -= 1
    values[at], items[at] = value, item


@kernel
def choose(
    index: Index,
    subject: int,
    relation: int,
    scores: Floats,
    banned: int,
    work: Workspace,
    out: Ints,
) -> int:
    """Fill `out` with entities of the graph that are neither known answers nor `banned`."""
    keys, degree, sums, notes = index.keys, index.degree, work.sums, work.notes
    low, high = span(index, subject, relation)
    values, best = np.empty(SHORTLIST, np.float32), np.empty(SHORTLIST, np.int64)
    for at in range(SHORTLIST):
        values[at], best[at] = -np.inf, -1
    for entity in range(len(scores)):
        if (
            scores[entity] > values[-1]
            and degree[entity] > 0
            and entity != banned
            and not holds(keys, low, high, relation << 32 | entity)
        ):
            _offer(values, best, scores[entity], entity)

    support, supported = np.empty(SHORTLIST, np.float32), np.empty(SHORTLIST, np.int64)
    for at in range(SHORTLIST):
        support[at], supported[at] = 0, -1
    for row in range(1, work.rows[0]):
        value = (
            sums[row, c.OWN_BEST]
            + sums[row, c.PATH_BEST]
            + sums[row, c.WALK_SHORT]
            + sums[row, c.WALK_LONG]
            + 0.1 * (sums[row, c.OWN_SUM] + sums[row, c.STAR_BEST] + sums[row, c.STAR_RARE])
        )
        if value > support[-1] and not notes[row, w.IS_KNOWN] and notes[row, w.ENTITY] != banned:
            _offer(support, supported, value, notes[row, w.ENTITY])

    size = 0
    for source, most in ((best, BY_SCORE), (supported, SHORTLIST), (best, SHORTLIST)):
        for entity in source:
            if entity < 0 or size == most:
                break
            at = 0
            while at < size and out[at] != entity:
                at += 1
            if at == size:
                out[size] = entity
                size += 1
    return size
