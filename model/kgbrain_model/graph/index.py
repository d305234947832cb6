"""The graph index: each entity's edges, sorted, in a slab that can grow.

An edge is the key `relation << 32 | neighbour`, so the answers to a question are one sorted run.
"""

from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Ints, as_id, inner_kernel, kernel
from kgbrain_model.graph.vocabulary import both_ways

NEIGHBOUR = (1 << 32) - 1
MASK_WORDS = 4
_NOT_NEGATIVE = (1 << 63) - 1


class Index(NamedTuple):
    keys: Ints
    start: Ints  # [entities]
    degree: Ints  # [entities]
    # [entities, MASK_WORDS]: a bit for each relation that the entity has had, which spares most
    # searches. Relations may share a bit.
    relation_mask: Ints


@inner_kernel
def lower_bound(keys: Ints, low: int, high: int, key: int) -> int:
    """Without branches on the keys, which a processor could not predict."""
    size = high - low
    if size == 0:
        return low
    while size > 1:
        half = size >> 1
        low += half & -as_id(keys[np.uint64(low + half - 1)] < key)
        size -= half
    return low + as_id(keys[np.uint64(low)] < key)


@inner_kernel
def _mask_place(relation: int) -> tuple[int, int]:
    return relation >> 6 & MASK_WORDS - 1, 1 << (relation & 63)


@inner_kernel
def span(index: Index, entity: int, relation: int) -> tuple[int, int]:
    """Where the answers to (entity, relation, ?) lie in `index.keys`."""
    word, bit = _mask_place(relation)
    if not index.relation_mask[entity, word] & bit:
        return 0, 0
    keys, start = index.keys, index.start[entity]
    end = start + index.degree[entity]
    # Both over the whole range, so that neither search waits for the other.
    return lower_bound(keys, start, end, relation << 32), lower_bound(
        keys, start, end, (relation + 1) << 32
    )


@inner_kernel
def holds(keys: Ints, low: int, high: int, key: int) -> bool:
    at = lower_bound(keys, low, high, key)
    return at < high and keys[at] == key


@inner_kernel
def has_edge(index: Index, entity: int, relation: int, neighbour: int) -> bool:
    start = index.start[entity]
    return holds(index.keys, start, start + index.degree[entity], relation << 32 | neighbour)


@inner_kernel
def thinned(low: int, size: int, taken: int, step: int) -> int:
    """The `step`-th of `taken` evenly spaced places among `size`: the bound on work at hubs."""
    # The compiler moves this division out of a loop, and drops the check for negative places.
    return low + int(step * (size / taken)) & _NOT_NEGATIVE


@kernel
def _mask_relations(index: Index, edges: Ints) -> None:
    for row in range(len(edges)):
        word, bit = _mask_place(edges[row, 1])
        index.relation_mask[edges[row, 0], word] |= bit


@kernel
def _insert(index: Index, room: Ints, edges: Ints, used: int) -> tuple[int, int]:
    """Returns how many edges fitted in the pool, and how much of it is then used."""
    keys, start, degree, _ = index
    for done in range(len(edges)):
        source, key = edges[done, 0], edges[done, 1] << 32 | edges[done, 2]
        low, size = start[source], degree[source]
        if holds(keys, low, low + size, key):
            continue
        if size == room[source]:
            wanted = size + size // 2 + 2
            if used + wanted > len(keys):
                return done, used
            for offset in range(size):
                keys[used + offset] = keys[low + offset]
            low = start[source] = used
            room[source] = wanted
            used += wanted
        at = low + size
        while at > low and keys[at - 1] > key:
            keys[at] = keys[at - 1]
            at -= 1
        keys[at] = key
        degree[source] += 1
    return len(edges), used


@kernel
def _delete(index: Index, edges: Ints) -> None:
    keys, start, degree, _ = index
    for row in range(len(edges)):
        source, key = edges[row, 0], edges[row, 1] << 32 | edges[row, 2]
        end = start[source] + degree[source]
        at = lower_bound(keys, start[source], end, key)
        if at < end and keys[at] == key:
            for later in range(at + 1, end):
                keys[later - 1] = keys[later]
            degree[source] -= 1


@kernel
def _count_answers(index: Index, relation: int, counts: Ints) -> None:
    for entity in range(len(counts)):
        low, high = span(index, entity, relation)
        counts[entity] = high - low


class Graph:
    """Holds every fact in both directions."""

    def __init__(self, facts: Ints, entities: int) -> None:
        edges = both_ways(facts)
        shape = edges.max(0, initial=0) + 1
        packed = np.sort(np.ravel_multi_index(tuple(edges.T), shape))  # one key sorts fastest
        sources, relations, targets = np.unravel_index(
            packed[np.diff(packed, prepend=-1) != 0], shape
        )
        degree = np.bincount(sources, minlength=entities)
        mask = np.zeros((len(degree), MASK_WORDS), np.int64)
        self.index = Index(relations << 32 | targets, np.cumsum(degree) - degree, degree, mask)
        _mask_relations(self.index, edges)
        self.entities = entities
        self._room = degree.copy()
        self._used = len(self.index.keys)

    @property
    def degree(self) -> Ints:
        return self.index.degree[: self.entities]

    def make_room(self, entities: int) -> None:
        self.entities = entities
        keys, start, degree, mask = self.index
        if entities > len(start):
            more = (0, entities + entities // 2 - len(start))
            mask = np.pad(mask, (more, (0, 0)))
            self.index = Index(keys, np.pad(start, more), np.pad(degree, more), mask)
            self._room = np.pad(self._room, more)

    def add(self, facts: Ints) -> None:
        edges = both_ways(facts)
        _mask_relations(self.index, edges)
        while True:
            done, self._used = _insert(self.index, self._room, edges, self._used)
            edges = edges[done:]
            if not len(edges):
                return
            keys = self.index.keys
            self.index = self.index._replace(keys=np.pad(keys, (0, len(keys) // 2 + 1024)))

    def remove(self, facts: Ints) -> None:
        _delete(self.index, both_ways(facts))

    def answers(self, entity: int, relation: int) -> Ints:
        low, high = span(self.index, entity, relation)
        return self.index.keys[low:high] & NEIGHBOUR

    def answer_counts(self, relation: int) -> Ints:
        """For every entity, how many answers (entity, relation, ?) has."""
        counts = np.empty(self.entities, np.int64)
        _count_answers(self.index, relation, counts)
        return counts
