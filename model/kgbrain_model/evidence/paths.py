"""Follows a relation's path types from the subject: 2-cycles, triangles and longer paths."""

import math

import numpy as np

from kgbrain_model.arrays import as_id, kernel
from kgbrain_model.evidence import columns as c
from kgbrain_model.evidence import workspace as w
from kgbrain_model.evidence.statistics import DOUBT, Rules
from kgbrain_model.evidence.workspace import MOST_WALKS, Workspace, open_row
from kgbrain_model.graph import NEIGHBOUR, Index, holds, span, thinned

MOST_EXTENDED = 64  # walks of one type that are continued
MOST_PER_TYPE = 384
MOST_LINKS = 4096  # of the subject's edges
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
            low, high = span(index, as_id(walks[before, 0]), rules.step[first + node])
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
def _note_links(index: Index, subject: int, relation: int, work: Workspace) -> None:
    """Give the subject's neighbours their rows, and count their edges of other relations."""
    keys, row_of, sums, notes = index.keys, work.row_of, work.sums, work.notes
    low, high = span(index, subject, relation)
    degree = index.degree[subject]
    edges = min(degree, MOST_LINKS)
    for at in range(edges):
        edge = keys[thinned(index.start[subject], degree, edges, at)]
        entity = edge & NEIGHBOUR
        row = as_id(row_of[entity])
        if row == 0:
            row = open_row(row_of, work.rows, sums, notes, entity)
            notes[row, w.IS_KNOWN] = holds(keys, low, high, relation << 32 | entity)
        notes[row, w.LINKS] += edge >> 32 != relation


@kernel
def follow_paths(index: Index, rules: Rules, subject: int, relation: int, work: Workspace) -> int:
    """Add each path type's say to the entities that it reaches, and fill `work.tally`."""
    _note_links(index, subject, relation, work)
    types = walk(index, rules, subject, relation, work)
    known_low, known_high = span(index, subject, relation)
    row_of, sums, notes, mass = work.row_of, work.sums, work.notes, work.mass
    keys, walks, touched, first = index.keys, work.walks, work.touched, rules.first[relation]
    tally, says = work.tally, np.empty((2, 4), np.float32)
    for node in range(types):
        for linked in range(2):
            for column in range(4):
                tally[node, linked, column] = 0
        reached = 0
        for one in range(work.walks_of[node], work.walks_of[node + 1]):
            entity = as_id(walks[one, 0])
            row = as_id(row_of[entity])
            if row == 0:
                row = open_row(row_of, work.rows, sums, notes, entity)
                if row == 0:
                    continue
                notes[row, w.IS_KNOWN] = holds(keys, known_low, known_high, relation << 32 | entity)
            if notes[row, w.STAMP] != node:
                notes[row, w.STAMP], notes[row, w.ARRIVALS], mass[row] = node, 0, 0
                notes[row, w.LAST_WALK] = one
                touched[reached] = row
                reached += 1
            notes[row, w.ARRIVALS] += 1
            mass[row] += work.chance[one]
        for at in range(reached):
            row = touched[at]
            linked, is_known = as_id(notes[row, w.LINKS] > 0), notes[row, w.IS_KNOWN]
            tally[node, linked, w.CASES] += 1
            tally[node, linked, w.HELD] += is_known
            tally[node, linked, w.MASS] += mass[row]
            tally[node, linked, w.MASS_HELD] += mass[row] * is_known
        rule = first + node
        if reached == 0 or rules.held[rule, 0] + rules.held[rule, 1] == 0:
            continue

        parent = rules.parent[rule]
        length = 0 if parent < 0 else 1 if rules.parent[first + parent] < 0 else 2
        for linked in range(2):
            cases = tally[node, linked, w.CASES]
            if cases > 0:
                confidence = rules.held[rule, linked] / (rules.cases[rule, linked] + DOUBT)
                own = (tally[node, linked, w.HELD] + OWN_PRIOR * confidence) / (
                    cases + OWN_PRIOR - 1
                )
                says[linked, 0], says[linked, 1] = confidence, min(own, 0.999)
                says[linked, 2] = -math.log1p(-min(confidence, 0.999))
                says[linked, 3] = -math.log1p(-says[linked, 1])
        for at in range(reached):
            row = touched[at]
            if notes[row, w.IS_KNOWN]:
                continue
            linked = as_id(notes[row, w.LINKS] > 0)
            confidence, own, weight = says[linked, 0], says[linked, 1], says[linked, 2]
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
            sums[row, c.OWN_SUM] += says[linked, 3]
            arrives = mass[row] * rules.hit_rate[rule, linked]
            sums[row, c.WALK_BEST] = max(sums[row, c.WALK_BEST], arrives)
            sums[row, c.WALK_SHORT + (length == 2)] += arrives
            own_rate = tally[node, linked, w.MASS_HELD] / (tally[node, linked, w.MASS] + 1e-12)
            sums[row, c.WALK_OWN] += mass[row] * own_rate
    return types
