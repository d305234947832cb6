"""Follows a relation's path types from the subject: 2-cycles, triangles and longer paths."""

import math

import numpy as np

from kgbrain_model.arrays import kernel
from kgbrain_model.evidence import columns as c
from kgbrain_model.evidence import workspace as w
from kgbrain_model.evidence.statistics import DOUBT, Rules
from kgbrain_model.evidence.workspace import MOST_WALKS, Workspace, open_row
from kgbrain_model.graph import NEIGHBOUR, Index, holds, span, thinned

MOST_EXTENDED = 64  # walks of one type that are continued
MOST_PER_TYPE = 384
LOOK_UP_COST = 2  # in walks
OWN_PRIOR = 4.0  # the weight of the graph's confidence against the subject's own cases


@kernel
def walk(index: Index, rules: Rules, subject: int, relation: int, work: Workspace) -> int:
    """List the walks of each type that visit no entity twice. Returns how many types fitted."""
    keys, walks, chance, walks_of = index.keys, work.walks, work.chance, work.walks_of
    first, types = rules.first[relation], rules.first[relation + 1] - rules.first[relation]
    spans = np.empty((MOST_EXTENDED, 3), np.int64)
    walks[0, 0], walks[0, 1], chance[0] = subject, -1, 1.0
    used = walks_of[0] = 1
    look_ups = 0
    for node in range(types):
        if used + LOOK_UP_COST * look_ups + MOST_PER_TYPE + MOST_EXTENDED > MOST_WALKS:
            return node
        parent = rules.parent[first + node]
        begin, end = (0, 1) if parent < 0 else (walks_of[parent], walks_of[parent + 1])
        extended, onward = min(end - begin, MOST_EXTENDED), 0
        look_ups += extended
        for at in range(extended):
            before = thinned(begin, end - begin, extended, at)
            low, high = span(index, np.int64(walks[before, 0]), rules.step[first + node])
            spans[at, 0], spans[at, 1], spans[at, 2] = before, low, high - low
            onward += high - low
        for at in range(extended):
            before, low, size = spans[at, 0], spans[at, 1], spans[at, 2]
            if size == 0:
                continue
            taken = size if onward <= MOST_PER_TYPE else max(1, size * MOST_PER_TYPE // onward)
            share = chance[before] * (end - begin) / (extended * size)
            for step in range(taken):
                entity = keys[thinned(low, size, taken, step)] & NEIGHBOUR
                earlier = before
                while earlier >= 0 and walks[earlier, 0] != entity:
                    earlier = walks[earlier, 1]
                if earlier < 0:
                    walks[used, 0], walks[used, 1], chance[used] = entity, before, share
                    used += 1
        walks_of[node + 1] = used
    return int(types)


@kernel
def follow_paths(index: Index, rules: Rules, subject: int, relation: int, work: Workspace) -> int:
    """Add each path type's say to the entities that it reaches, and fill `work.tally`."""
    types = walk(index, rules, subject, relation, work)
    known_low, known_high = span(index, subject, relation)
    row_of, sums, notes, mass = work.row_of, work.sums, work.notes, work.mass
    keys, walks, touched, first = index.keys, work.walks, work.touched, rules.first[relation]
    for node in range(types):
        reached, hits, mass_on_hits, all_mass = 0, 0, 0.0, 1e-12
        for one in range(work.walks_of[node], work.walks_of[node + 1]):
            entity = np.int64(walks[one, 0])
            row = np.int64(row_of[entity])
            if row == 0:
                row = np.int64(open_row(row_of, work.rows, sums, notes, entity))
                if row == 0:
                    continue
                notes[row, w.IS_KNOWN] = holds(keys, known_low, known_high, relation << 32 | entity)
            if notes[row, w.STAMP] != node:
                notes[row, w.STAMP], notes[row, w.ARRIVALS], mass[row] = node, 0, 0
                notes[row, w.LAST_WALK] = one
                touched[reached] = row
                reached += 1
                hits += notes[row, w.IS_KNOWN]
            notes[row, w.ARRIVALS] += 1
            mass[row] += work.chance[one]
            all_mass += work.chance[one]
            mass_on_hits += work.chance[one] * notes[row, w.IS_KNOWN]
        work.tally[node, 0], work.tally[node, 1], work.tally[node, 2] = reached, hits, mass_on_hits
        rule = first + node
        if reached == 0 or rules.held[rule] == 0:
            continue

        parent = rules.parent[rule]
        length = 0 if parent < 0 else 1 if rules.parent[first + parent] < 0 else 2
        confidence = rules.held[rule] / (rules.cases[rule] + DOUBT)
        own = (hits + OWN_PRIOR * confidence) / (reached - 1 + OWN_PRIOR + 1e-3)
        own = min(own, 0.999)
        weight, own_weight = -math.log1p(-confidence), -math.log1p(-own)
        for at in range(reached):
            row = touched[at]
            if confidence > sums[row, c.PATH_BEST]:
                sums[row, c.PATH_SECOND] = sums[row, c.PATH_BEST]
                sums[row, c.PATH_BEST] = confidence
                notes[row, w.BEST_WALK], notes[row, w.BEST_RULE] = notes[row, w.LAST_WALK], rule
            elif confidence > sums[row, c.PATH_SECOND]:
                sums[row, c.PATH_SECOND] = confidence
            sums[row, c.CYCLE_BEST + length] = max(sums[row, c.CYCLE_BEST + length], confidence)
            sums[row, c.CYCLE_SUM + length] += weight
            sums[row, c.PATH_REPEATS] += weight * (notes[row, w.ARRIVALS] - 1)
            sums[row, c.PATH_TYPES] += 0.01
            sums[row, c.OWN_BEST] = max(sums[row, c.OWN_BEST], own)
            sums[row, c.OWN_SUM] += own_weight
            arrives = mass[row] * rules.hit_rate[rule]
            sums[row, c.WALK_BEST] = max(sums[row, c.WALK_BEST], arrives)
            sums[row, c.WALK_SHORT + (length == 2)] += arrives
            sums[row, c.WALK_OWN] += mass[row] * mass_on_hits / all_mass
    return types
