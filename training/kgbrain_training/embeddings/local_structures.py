"""Finds 2-cycles and triangles, up to a cap for each entity.

Neither is ever listed in full. An entity's structures are numbered by running sums, and only
evenly spaced numbers are turned back into edges. Edges from an entity to itself take no part.
"""

import numpy as np

from kgbrain_model.arrays import Ints

PROBES_PER_TRIANGLE = 16  # paths tried around an entity, for each triangle that it may keep
PROBES_AT_ONCE = 1 << 20


class LocalStructures:
    def __init__(self, edges: Ints, entities: int) -> None:
        """`edges` holds each fact, then each fact's inverse. Results are rows of it."""
        source, target = edges[:, 0], edges[:, 2]
        proper = np.flatnonzero(source != target)
        keys = source[proper] * entities + target[proper]
        order = np.argsort(keys, kind="stable")
        self._entities, self._count, self._edge = entities, len(edges), proper[order]
        self._source, self._target = source[self._edge], target[self._edge]
        self._degree = np.bincount(self._source, minlength=entities)
        self._start = np.cumsum(self._degree) - self._degree
        # A link is all the edges from one entity to another.
        self._links, self._link_start, self._link_size = np.unique(
            keys[order], return_index=True, return_counts=True
        )

    def cycles(self, most: int) -> Ints:
        """[found, 2]: two edges from one entity to another."""
        link_end = np.repeat(self._link_start + self._link_size, self._link_size)
        later = link_end - np.arange(len(link_end)) - 1
        first, offset = _spaced(later, self._source, most)
        return self._edge[np.stack([first, first + 1 + offset], axis=1)]

    def triangles(self, most: int) -> Ints:
        """[found, 3]: an edge, then the two edges of a path between the same ends."""
        paths = np.minimum(self._degree[self._source], self._degree[self._target])
        probes = PROBES_PER_TRIANGLE * most
        work = np.minimum(np.bincount(self._source, paths, self._entities), probes).cumsum()
        cuts = self._start[np.flatnonzero(np.diff(work // PROBES_AT_ONCE)) + 1]
        return np.concatenate(
            [
                self._triangles_on(direct, paths[direct], probes, most)
                for direct in np.split(np.arange(len(paths)), cuts)
            ]
        )

    def _triangles_on(self, direct: Ints, paths: Ints, probes: int, most: int) -> Ints:
        """Steps out of the end that has fewer edges, and looks for a link from the other end."""
        tried, offset = _spaced(paths, self._source[direct], probes)
        direct = direct[tried]
        centre, end = self._source[direct], self._target[direct]
        from_centre = self._degree[centre] <= self._degree[end]
        step = self._start[np.where(from_centre, centre, end)] + offset
        wanted = np.where(from_centre, end, centre) * self._entities + self._target[step]
        link = np.searchsorted(self._links, wanted).clip(max=len(self._links) - 1)
        closing = np.where(self._links[link] == wanted, self._link_size[link], 0)

        kept, offset = _spaced(closing, centre, most)
        one, other = self._edge[step[kept]], self._edge[self._link_start[link[kept]] + offset]
        first, towards_middle = np.where(from_centre[kept], [one, other], [other, one])
        second = (towards_middle + self._count // 2) % self._count
        return np.stack([self._edge[direct[kept]], first, second], axis=1)


def _spaced(counts: Ints, owners: Ints, most: int) -> tuple[Ints, Ints]:
    """Item i stands for counts[i] things. Picks up to `most` things, evenly, for each owner.

    `owners` is sorted. Returns each thing's item, and its place among that item's things.
    """
    before = np.concatenate([[0], np.cumsum(counts)])
    bounds = before[np.flatnonzero(np.diff(owners, prepend=-1, append=-1))]
    total = np.diff(bounds)
    taken = np.minimum(total, most)
    owner = np.repeat(np.arange(len(taken)), taken)
    nth = np.arange(len(owner)) - (np.cumsum(taken) - taken)[owner]
    number = bounds[owner] + nth * total[owner] // taken[owner]
    item = np.searchsorted(before, number, "right") - 1
    return item, number - before[item]
