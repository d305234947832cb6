"""Nearness: where a random walk from the subject goes, whatever the relations.

It stands in for the long and rare path types that are not counted one by one.
"""

import numpy as np

from kgbrain_model.arrays import as_id, kernel
from kgbrain_model.evidence import columns as c
from kgbrain_model.evidence import workspace as w
from kgbrain_model.evidence.workspace import Workspace, open_row
from kgbrain_model.graph import NEIGHBOUR, Index, holds, span

MOST_STEPS = 6
MOST_PUSHES = 6000
LEAST_SHARE = 1e-4  # less than this for each edge is not passed on, which skips hubs
SCALE = 10.0


@kernel
def spread_nearness(index: Index, subject: int, relation: int, work: Workspace) -> None:
    """Also lets each entity vote for its own answers, by its nearness."""
    keys, row_of, sums, notes, mass = index.keys, work.row_of, work.sums, work.notes, work.mass
    known_low, known_high = span(index, subject, relation)
    entities, shares = np.empty(MOST_PUSHES + 1, np.int64), np.empty(MOST_PUSHES + 1, np.float32)
    entities[0], shares[0] = subject, 1.0
    frontier, pushes = 1, 0
    for step in range(MOST_STEPS):
        reached, stamp = 0, w.NEAR_STAMPS + step
        for at in range(frontier):
            start, degree = index.start[entities[at]], index.degree[entities[at]]
            if shares[at] < LEAST_SHARE * degree or pushes + degree > MOST_PUSHES:
                continue
            pushes += degree
            share = shares[at] / degree
            low, high = span(index, entities[at], relation)
            for place in range(start, start + degree):
                entity = keys[place] & NEIGHBOUR
                row = as_id(row_of[entity])
                if row == 0:
                    row = open_row(row_of, work.rows, sums, notes, entity)
                    if row == 0:
                        continue
                    key = relation << 32 | entity
                    notes[row, w.IS_KNOWN] = holds(keys, known_low, known_high, key)
                if entity == subject:
                    continue
                if notes[row, w.STAMP] != stamp:
                    notes[row, w.STAMP], mass[row], work.touched[reached] = stamp, 0, row
                    reached += 1
                mass[row] += share
                if low <= place < high:
                    sums[row, c.NEAR_VOTES] += shares[at] / (high - low)
        for at in range(reached):
            row = work.touched[at]
            entities[at], shares[at] = notes[row, w.ENTITY], mass[row]
            sums[row, c.NEAR] += SCALE * mass[row]
        frontier = reached
