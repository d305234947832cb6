"""Nearness: where a random walk from the subject goes, whatever the relations.

It stands in for the long and rare path types that are not counted one by one.
"""

import numpy as np

from kgbrain_model.arrays import as_id, kernel
from kgbrain_model.features import columns as c
from kgbrain_model.features.workspace import Workspace, arrive, row_for, take_arrivals
from kgbrain_model.graph.index import NEIGHBOUR, Index, span

MOST_STEPS = 6
MOST_PUSHES = 6000
LEAST_SHARE = 1e-4  # less than this for each edge is not passed on, which skips hubs
SCALE = 10.0


@kernel
def spread_nearness(index: Index, subject: int, relation: int, work: Workspace) -> None:
    """Also lets each entity vote for its own answers, by its nearness."""
    entities, shares = np.empty(MOST_PUSHES + 1, np.int64), np.empty(MOST_PUSHES + 1, np.float32)
    entities[0], shares[0] = subject, 1.0
    frontier, pushes = 1, 0
    for _ in range(MOST_STEPS):
        reached = 0
        for at in range(frontier):
            start, degree = index.start[entities[at]], index.degree[entities[at]]
            if shares[at] < LEAST_SHARE * degree or pushes + degree > MOST_PUSHES:
                continue
            pushes += degree
            share = shares[at] / degree
            low, high = span(index, entities[at], relation)
            for place in range(start, start + degree):
                entity = index.keys[place] & NEIGHBOUR
                row = row_for(work, index, subject, relation, entity)
                if row and entity != subject:
                    reached = arrive(work, row, reached, share, 0)
                    if low <= place < high:
                        work.sums[row, c.NEAR_VOTES] += shares[at] / (high - low)
        for at in range(reached):
            row = as_id(work.touched[at])
            entities[at], shares[at] = work.entity[row], take_arrivals(work, row)[1]
            work.near[row] += SCALE * shares[at]
            work.sums[row, c.NEAR] = work.near[row]
        frontier = reached
