"""Short paths: which join two entities, and how often a type of path goes with a relation.

A path's type is its `steps`, which are directed relations.
"""

import numpy as np

from kgbrain_model.arrays import Ints, as_id, inner_kernel, kernel
from kgbrain_model.graph.index import (
    NEIGHBOUR,
    Index,
    has_edge,
    holds,
    lower_bound,
    may_have,
    span,
    thinned,
)

MOST_ENDS = 64  # of one path type from one subject, after each step
MOST_ANSWERS = 8  # of one subject
MOST_EDGES = 64  # of one entity, where a path of three steps is sought
MOST_PATHS = 16  # between two entities
LONGEST = 3
CROWDED = 8  # among so many types of path between two entities, a new one is no surprise


@kernel
def ends_of(index: Index, subject: int, steps: Ints) -> Ints:
    """Where the steps lead: distinct entities, other than the subject unless there are no steps."""
    ends: Ints = np.full(1, subject, np.int64)
    for step in steps:
        reached, count = np.empty(MOST_ENDS, np.int64), 0
        for start in ends:
            low, high = span(index, as_id(start), step)
            taken = min(high - low, MOST_ENDS // len(ends))
            for at in range(taken):
                entity = index.keys[thinned(low, high - low, taken, at)] & NEIGHBOUR
                listed = entity == subject
                for earlier in range(count):
                    listed |= reached[earlier] == entity
                if not listed:
                    reached[count] = entity
                    count += 1
        ends = reached[:count]
    return ends


@inner_kernel
def between(index: Index, start: int, first: int, second: int, end: int) -> int:
    """An entity through which two steps lead from `start` to `end`, or -1."""
    low, high = span(index, start, first)
    back_low, back_high = span(index, end, second ^ 1)
    far_end, far_step = end, second ^ 1
    if back_high - back_low < high - low:
        low, high, far_end, far_step = back_low, back_high, start, first
    for place in range(low, high):
        middle = int(index.keys[place] & NEIGHBOUR)
        if has_edge(index, far_end, far_step, middle):
            return middle
    return -1


@kernel
def count_precedents(index: Index, subjects: Ints, relation: int, steps: Ints, enough: int) -> int:
    """How many of the subjects' facts have such a path beside them, up to `enough`."""
    found = 0
    for subject in subjects:
        low, high = span(index, subject, steps[0])
        if low == high:
            continue
        starts = ends_of(index, subject, steps[:-2])
        low, high = span(index, subject, relation)
        taken = min(high - low, MOST_ENDS)
        for at in range(taken):
            answer = index.keys[thinned(low, high - low, taken, at)] & NEIGHBOUR
            joined = len(steps) == 1 and has_edge(index, subject, steps[0], answer)
            for start in starts[: len(starts) * (len(steps) > 1)]:
                joined = joined or between(index, start, steps[-2], steps[-1], answer) >= 0
            found += joined
            if found == enough:
                return found
    return found


@kernel
def count_cases(index: Index, subjects: Ints, relation: int, steps: Ints) -> tuple[int, int, int]:
    """Of the entities that the steps reach from the subjects: the answers, all, and the eligible.

    An entity is eligible if it answers the relation for any subject.
    """
    held, cases, eligible = 0, 0, 0
    for subject in subjects:
        for end in ends_of(index, subject, steps):
            low, high = span(index, end, relation ^ 1)
            held += has_edge(index, subject, relation, end)
            cases, eligible = cases + 1, eligible + (high > low)
    return held, cases, eligible


@inner_kernel
def _add_type(types: Ints, count: int, first: int, second: int, third: int) -> int:
    listed = count == len(types)
    for row in range(count):
        listed |= types[row, 0] == first and types[row, 1] == second and types[row, 2] == third
    if not listed:
        types[count, 0], types[count, 1], types[count, 2] = first, second, third
    return count + (not listed)


@inner_kernel
def _steps_from(index: Index, entity: int, runs: Ints) -> int:
    """Fills `runs` with where each relation's edges start, and where the last one's end."""
    place, end, count = index.start[entity], index.start[entity] + index.degree[entity], 0
    while place < end:
        runs[count], count = place, count + 1
        place = lower_bound(index.keys, place, end, (index.keys[place] | NEIGHBOUR) + 1)
    runs[count] = end
    return count


@kernel
def _add_two_steps(index: Index, start: int, end: int, before: int, types: Ints, count: int) -> int:
    """List the types of the two-step paths, each after the step `before` unless that is -1."""
    swapped = index.degree[end] < index.degree[start]
    near, far = (end, start) if swapped else (start, end)
    keys, runs = index.keys, np.empty(index.degree[far] + 1, np.int64)
    steps, edges = _steps_from(index, far, runs), min(index.degree[near], 4 * MOST_EDGES)
    for at in range(edges):
        edge = keys[thinned(index.start[near], index.degree[near], edges, at)]
        middle = edge & NEIGHBOUR
        if count == len(types):
            break
        for run in range(steps * (middle not in (start, end))):
            step = keys[runs[run]] >> 32
            if may_have(index, middle, step ^ 1) and holds(
                keys, runs[run], runs[run + 1], step << 32 | middle
            ):
                first, second = (step, (edge >> 32) ^ 1) if swapped else (edge >> 32, step ^ 1)
                if before < 0:
                    count = _add_type(types, count, first, second, -1)
                elif first != before ^ 1 and second != first ^ 1:
                    count = _add_type(types, count, before, first, second)
    return count


@kernel
def types_between(
    index: Index, start: int, end: int, relation: int, longest: int, most: int
) -> Ints:
    """The types of the paths of one or two steps, as rows padded with -1; failing those, of three.

    One of three steps is left out if it only hops to a peer: there and back along one relation.
    """
    types, count = np.empty((most, LONGEST), np.int64), 0
    low, size = index.start[start], index.degree[start]
    place = low
    while place < low + size:
        step = index.keys[place] >> 32
        if (
            step != relation
            and may_have(index, end, step ^ 1)
            and has_edge(index, start, step, end)
        ):
            count = _add_type(types, count, step, -1, -1)
        place = max(span(index, start, step)[1], place + 1)
    count = _add_two_steps(index, start, end, -1, types, count)
    if count == 0 and longest == LONGEST:
        edges = min(size, MOST_EDGES)
        for at in range(edges):
            edge = index.keys[thinned(low, size, edges, at)]
            if edge >> 33 != relation >> 1 and count < most:
                count = _add_two_steps(index, edge & NEIGHBOUR, end, edge >> 32, types, count)
    return types[:count]


@kernel
def foreign_types(index: Index, start: int, ends: Ints, relation: int) -> Ints:
    """Rows of a place in `ends` and a type of path to that end.

    A path through the relation itself is a pattern of its facts, and is left out.
    """
    rows, count = np.empty((len(ends) * CROWDED, 1 + LONGEST), np.int64), 0
    for place, end in enumerate(ends):
        types = types_between(index, start, end, relation, LONGEST, CROWDED)
        for row in range(len(types) * (len(types) < CROWDED and end != start)):
            is_foreign, rows[count, 0] = True, place
            for column in range(LONGEST):
                rows[count, 1 + column] = types[row, column]
                is_foreign &= types[row, column] >> 1 != relation >> 1
            count += is_foreign
    return rows[:count]


@kernel
def types_beside_facts(index: Index, subjects: Ints, relation: int) -> Ints:
    """The types of up to two steps that join the ends of the subjects' facts, once a fact."""
    types, count = np.empty((len(subjects) * MOST_ANSWERS * MOST_PATHS, LONGEST), np.int64), 0
    for subject in subjects:
        low, high = span(index, subject, relation)
        taken = min(high - low, MOST_ANSWERS)
        for at in range(taken):
            answer = index.keys[thinned(low, high - low, taken, at)] & NEIGHBOUR
            found = types_between(index, subject, answer, relation, LONGEST - 1, MOST_PATHS)
            for row in range(len(found)):
                for column in range(LONGEST):
                    types[count, column] = found[row, column]
                count += 1
    return types[:count]
