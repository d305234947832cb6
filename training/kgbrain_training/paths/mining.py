"""Finds the path types that join the two ends of a relation's facts, by meeting in the middle."""

import math

import numpy as np

from kgbrain_model.arrays import Doubles, Ints, as_id, kernel
from kgbrain_model.features.statistics import PathTypes
from kgbrain_model.features.workspace import MOST_NODES, find_slot
from kgbrain_model.graph.index import NEIGHBOUR, Graph, Index, span, thinned
from kgbrain_model.threads import in_threads

WALKS_PER_LEVEL = 1024
MOST_JOINS = 3000  # for one fact
TYPE_SLOTS = 1 << 17
MOST_TYPES = 600  # kept for one relation
ENTITY, BEFORE, STEP, LENGTH, NEXT = range(5)


@kernel
def _spread(index: Index, origin: int, goal: int, depth: int, walks: Ints, chance: Doubles) -> int:
    """Walks from `origin` that stop at `goal` and repeat no entity. Returns their number."""
    walks[0, ENTITY], walks[0, BEFORE], walks[0, LENGTH], chance[0] = origin, -1, 0, 1.0
    begin, used = 0, 1
    for length in range(1, depth + 1):
        end, onward = used, 0
        for before in range(begin, end):
            onward += index.degree[walks[before, ENTITY]]
        for before in range(begin, end):
            entity = walks[before, ENTITY]
            degree = index.degree[entity]
            if entity == goal:
                continue
            taken = degree
            if onward > WALKS_PER_LEVEL:
                taken = min(degree, max(1, WALKS_PER_LEVEL // (end - begin)))
            last, fan_out = -1, 1
            for at in range(taken):
                offset = (thinned(0, degree, taken, at) + before + goal) % degree
                key = index.keys[index.start[entity] + offset]
                earlier = before
                while earlier >= 0 and walks[earlier, ENTITY] != key & NEIGHBOUR:
                    earlier = walks[earlier, BEFORE]
                if earlier >= 0 or used == len(walks):
                    continue
                if key >> 32 != last:
                    last = key >> 32
                    low, high = span(index, entity, last)
                    fan_out = high - low
                walks[used, ENTITY], walks[used, BEFORE] = key & NEIGHBOUR, before
                walks[used, STEP], walks[used, LENGTH] = last, length
                chance[used] = chance[before] / fan_out
                used += 1
        begin = end
    return used


@kernel
def _mine(index: Index, edges: Ints, longest: int, base: int, types: Ints, worth: Doubles) -> None:
    """Add the path types of `edges` to a hash table of (code, facts, last fact).

    A code has one digit in `base` for each step, the first step lowest.
    """
    size = (longest + 2) * WALKS_PER_LEVEL
    out, back = np.empty((size, 5), np.int64), np.empty((size, 5), np.int64)
    out_chance, back_chance = np.empty(size), np.empty(size)
    arrived = np.full(len(index.degree), -1, np.int32)
    stored = 0
    for fact in range(len(edges)):
        head, relation, tail = edges[fact, 0], edges[fact, 1], edges[fact, 2]
        if head == tail:
            continue
        outward = _spread(index, head, tail, (longest + 1) // 2, out, out_chance)
        inward = _spread(index, tail, head, longest // 2, back, back_chance)
        for two in range(inward - 1, -1, -1):
            back[two, NEXT], arrived[back[two, ENTITY]] = arrived[back[two, ENTITY]], two
        joins = 0
        for one in range(1, outward):
            two = as_id(arrived[out[one, ENTITY]])
            while two >= 0 and joins < MOST_JOINS and back[two, LENGTH] <= out[one, LENGTH]:
                if back[two, LENGTH] >= out[one, LENGTH] - 1:
                    joins += 1
                    code, scale, simple = 0, 1, True
                    chance, at = out_chance[one], one
                    while at > 0:
                        code, scale, at = (
                            code * base + out[at, STEP] + 1,
                            scale * base,
                            out[at, BEFORE],
                        )
                    at = two
                    while at > 0:
                        low, high = span(index, back[at, ENTITY], back[at, STEP] ^ 1)
                        chance /= high - low
                        code += scale * ((back[at, STEP] ^ 1) + 1)
                        scale, at = scale * base, back[at, BEFORE]
                        earlier = one
                        while earlier >= 0:
                            simple &= out[earlier, ENTITY] != back[at, ENTITY]
                            earlier = out[earlier, BEFORE]
                    slot = find_slot(types, code)
                    if simple and code != relation + 1:
                        if types[slot, 0] < 0 and stored < len(types) // 2:
                            types[slot, 0], types[slot, 1] = code, 0
                            stored += 1
                        if types[slot, 0] == code and types[slot, 2] != fact:
                            types[slot, 1] += 1
                            types[slot, 2] = fact
                            worth[slot] += math.sqrt(chance)
                two = back[two, NEXT]
        for two in range(inward):
            arrived[back[two, ENTITY]] = -1


def longest_path(graph: Graph, relations: int) -> int:
    """Longer where the graph is sparser, within what one code can hold."""
    mean_degree = max(float(graph.degree[graph.degree > 0].mean()), 1.5)
    affordable = min(max(int(math.log(8000) / math.log(mean_degree)), 3), 6)
    return min(affordable, int(62 / math.log2(relations + 1)))


def mine_path_types(graph: Graph, edges: Ints, relations: int, sampled: int) -> PathTypes:
    """Trees of path types, not yet counted, from `sampled` of the shuffled `edges`."""
    longest, base = longest_path(graph, relations), relations + 1
    groups = fair_shares(edges[:, 1], relations, sampled)

    def tree(group: Ints) -> tuple[list[int], list[int]]:
        slots = min(TYPE_SLOTS, 1 << (1024 * len(group) + 1).bit_length())
        types, worth = np.full((slots, 3), -1), np.zeros(slots)
        _mine(graph.index, edges[group], longest, base, types, worth)
        repeated = np.flatnonzero(types[:, 1] >= 2)
        best = repeated[np.argsort(-worth[repeated], kind="stable")[:MOST_TYPES]]
        return _tree(types[best, 0].tolist(), base)

    trees = in_threads(tree, groups)
    first = np.cumsum([0] + [len(parents) for parents, _ in trees])
    parent, step = (np.array([n for one in trees for n in one[side]], np.int64) for side in (0, 1))
    return PathTypes.uncounted(first, parent, step)


def fair_shares(keys: Ints, groups: int, total: int) -> list[Ints]:
    """The first places of each key: about `total` in all, by the root of the key's frequency."""
    sizes = np.bincount(keys, minlength=groups)
    quotas = np.ceil(total * np.sqrt(sizes) / np.sqrt(sizes).sum()).astype(np.int64)
    places = np.split(np.argsort(keys, kind="stable"), np.cumsum(sizes)[:-1])
    return [group[:quota] for group, quota in zip(places, quotas, strict=True)]


def _tree(codes: list[int], base: int) -> tuple[list[int], list[int]]:
    nodes: dict[tuple[int, int], int] = {}
    for code in codes:
        node = -1
        while code and len(nodes) < MOST_NODES:
            code, digit = divmod(code, base)
            node = nodes.setdefault((node, digit - 1), len(nodes))
    return [parent for parent, _ in nodes], [step for _, step in nodes]
