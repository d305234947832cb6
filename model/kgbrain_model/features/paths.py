"""Follows a relation's path types from the subject: 2-cycles, triangles and longer paths."""

import math

import numpy as np

from kgbrain_model.arrays import Floats, as_id, inner_kernel, kernel
from kgbrain_model.features import columns as c
from kgbrain_model.features import workspace as w
from kgbrain_model.features.statistics import DOUBT, PathTypes
from kgbrain_model.features.workspace import MOST_WALKS, Workspace, arrive, row_for, take_arrivals
from kgbrain_model.graph.index import NEIGHBOUR, Index, span, thinned

MOST_EXTENDED = 64  # walks of one type that are continued
MOST_PER_TYPE = 384
LOOK_UP_COST = 2  # in walks
OWN_PRIOR = 4.0  # the weight of the graph's confidence against the subject's own cases
# What a path type says of an entity that it reaches.
CONFIDENCE, OWN, WEIGHT, OWN_WEIGHT, HIT_RATE, OWN_RATE = range(6)


@inner_kernel
def _visits(work: Workspace, walk: int, entity: int) -> bool:
    while walk > 0 and work.walk_end[walk] != entity:
        walk = as_id(work.walk_before[walk])
    return as_id(work.walk_end[walk]) == entity


@inner_kernel
def _visited_bits(work: Workspace, walk: int) -> int:
    """A filter that spares most calls of `_visits`."""
    bits = 1 << (as_id(work.walk_end[0]) & 63)
    while walk > 0:
        bits |= 1 << (as_id(work.walk_end[walk]) & 63)
        walk = as_id(work.walk_before[walk])
    return bits


@kernel
def walk(index: Index, path_types: PathTypes, subject: int, relation: int, work: Workspace) -> int:
    """List the walks of each type that visit no entity twice. Returns how many types fitted."""
    keys, chance, walks_of = index.keys, work.chance, work.walks_of
    first, types = (
        path_types.first[relation],
        path_types.first[relation + 1] - path_types.first[relation],
    )
    spans = np.empty((MOST_EXTENDED, 3), np.int64)
    work.walk_end[0], chance[0] = subject, 1.0
    used = walks_of[0] = 1
    look_ups = 0
    for node in range(types):
        if used + LOOK_UP_COST * look_ups + MOST_PER_TYPE + MOST_EXTENDED > MOST_WALKS:
            return node
        parent, step = path_types.parent[first + node], path_types.step[first + node]
        begin, end = (0, 1) if parent < 0 else (walks_of[parent], walks_of[parent + 1])
        extended, leading, onward = min(end - begin, MOST_EXTENDED), 0, 0
        look_ups += extended
        for at in range(extended):
            before = thinned(begin, end - begin, extended, at)
            low, high = span(index, as_id(work.walk_end[before]), step)
            if high > low:
                spans[leading, 0], spans[leading, 1], spans[leading, 2] = before, low, high - low
                leading, onward = leading + 1, onward + high - low
        for at in range(leading):
            before, low, size = spans[at, 0] & NEIGHBOUR, spans[at, 1], spans[at, 2]
            taken = size if onward <= MOST_PER_TYPE else max(1, int(size * MOST_PER_TYPE / onward))
            share = chance[before] * (end - begin) / (extended * size)
            visited = _visited_bits(work, before)
            for one in range(taken):
                entity = keys[thinned(low, size, taken, one)] & NEIGHBOUR
                place = used & NEIGHBOUR
                work.walk_end[place], work.walk_before[place], chance[place] = entity, before, share
                if not (visited >> (entity & 63) & 1 and _visits(work, before, entity)):
                    used += 1
        walks_of[node + 1] = used
    return int(types)


@inner_kernel
def _tally(work: Workspace, node: int, reached: int) -> None:
    """Most entities are neither linked nor known, so those are summed apart, in registers."""
    for linked in range(2):
        for column in range(4):
            work.tally[node, linked, column] = 0
    others, others_mass = 0, np.float32(0)
    for at in range(reached):
        row = work.touched[at]
        if work.links[row] | work.is_known[row]:
            linked = as_id(work.links[row] > 0)
            work.tally[node, linked, w.CASES] += 1
            work.tally[node, linked, w.HELD] += work.is_known[row]
            work.tally[node, linked, w.MASS] += work.mass[row]
            work.tally[node, linked, w.MASS_HELD] += work.mass[row] * work.is_known[row]
        else:
            others, others_mass = others + 1, others_mass + work.mass[row]
    work.tally[node, 0, w.CASES] += others
    work.tally[node, 0, w.MASS] += others_mass


@inner_kernel
def _judge(path_types: PathTypes, path_type: int, tally: Floats, says: Floats) -> None:
    for linked in range(2):
        if tally[linked, w.CASES] > 0:
            confidence = path_types.held[path_type, linked] / (
                path_types.cases[path_type, linked] + DOUBT
            )
            own_cases = tally[linked, w.CASES] + OWN_PRIOR - 1
            own = min((tally[linked, w.HELD] + OWN_PRIOR * confidence) / own_cases, 0.999)
            says[linked, CONFIDENCE], says[linked, OWN] = confidence, own
            says[linked, WEIGHT] = -math.log(1 - min(confidence, 0.999))
            says[linked, OWN_WEIGHT] = -math.log(1 - own)
            says[linked, HIT_RATE] = path_types.hit_rate[path_type, linked]
            says[linked, OWN_RATE] = tally[linked, w.MASS_HELD] / (tally[linked, w.MASS] + 1e-12)


@kernel
def follow_paths(
    index: Index, path_types: PathTypes, subject: int, relation: int, work: Workspace
) -> int:
    """Add each path type's say to the entities that it reaches, and fill `work.tally`."""
    types, first = walk(index, path_types, subject, relation, work), path_types.first[relation]
    sums, says = work.sums, np.zeros((2, 6), np.float32)
    for node in range(types):
        reached, path_type = 0, first + node
        for one in range(work.walks_of[node] & NEIGHBOUR, work.walks_of[node + 1]):
            row = row_for(work, index, subject, relation, as_id(work.walk_end[one]))
            if row:
                reached = arrive(work, row, reached, work.chance[one], one)
        _tally(work, node, reached)
        if reached == 0:
            continue
        _judge(path_types, path_type, work.tally[node], says)
        ever_held = path_types.held[path_type, 0] + path_types.held[path_type, 1] > 0
        parent = path_types.parent[path_type]
        length = 0 if parent < 0 else 1 if path_types.parent[first + parent] < 0 else 2
        best_of_length, sum_of_length = c.BEST_BY_LENGTH[length], c.SUM_BY_LENGTH[length]
        walk_of_length = c.WALK_BY_LENGTH[length]
        for at in range(reached):
            row = as_id(work.touched[at])
            arrivals, mass = take_arrivals(work, row)
            if work.is_known[row] or not ever_held:
                continue
            linked = as_id(work.links[row] > 0)
            confidence, weight = says[linked, CONFIDENCE], says[linked, WEIGHT]
            best = sums[row, c.PATH_BEST]
            sums[row, c.PATH_SECOND] = max(sums[row, c.PATH_SECOND], min(best, confidence))
            if confidence > best:
                sums[row, c.PATH_BEST] = confidence
                work.notes[row, w.BEST_WALK], work.notes[row, w.BEST_TYPE] = (
                    work.via[row],
                    path_type,
                )
            sums[row, best_of_length] = max(sums[row, best_of_length], confidence)
            sums[row, sum_of_length] += weight
            sums[row, c.PATH_REPEATS] += weight * np.float32(arrivals - 1)
            sums[row, c.PATH_TYPES] += np.float32(0.01)
            sums[row, c.OWN_BEST] = max(sums[row, c.OWN_BEST], says[linked, OWN])
            sums[row, c.OWN_SUM] += says[linked, OWN_WEIGHT]
            arrives = mass * says[linked, HIT_RATE]
            sums[row, c.WALK_BEST] = max(sums[row, c.WALK_BEST], arrives)
            sums[row, walk_of_length] += arrives
            sums[row, c.WALK_OWN] += mass * says[linked, OWN_RATE]
    return types
