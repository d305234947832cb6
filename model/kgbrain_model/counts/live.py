"""The counts of one graph, each made when it is first needed and kept until the graph changes."""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any, NamedTuple

import numpy as np

from kgbrain_model.arrays import Ints
from kgbrain_model.counts import paths
from kgbrain_model.counts.peers import Agreement
from kgbrain_model.counts.relations import Usage, count_answered
from kgbrain_model.features.statistics import DOUBT
from kgbrain_model.graph.index import Graph

MOST_CASES = 256  # subjects on which a path type is counted
MOST_PATH_TYPES = 32  # of one relation
FEWEST_PRECEDENTS = 2
BY_CHANCE = 0.1  # the most that a run of failures may be likely, to count as a ground

Edge = tuple[int, int, int]  # an entity, a directed relation, and the entity that it leads to
Steps = tuple[int, ...]  # a path type


class PathRecord(NamedTuple):
    """Where a path type leads from subjects that have an answer."""

    steps: Steps
    held: int  # to an answer
    cases: int  # anywhere
    eligible: int  # to an entity that answers the relation for some subject

    @property
    def confidence(self) -> float:
        return self.held / (self.cases + DOUBT)


def _kept[*Arguments, Result](
    count: Callable[["LiveCounts", *Arguments], Result],
) -> Callable[["LiveCounts", *Arguments], Result]:
    """As `functools.cache` for each instance, which would be slow to make and close a cycle."""

    @wraps(count)
    def kept(counts: "LiveCounts", *arguments: *Arguments) -> Result:
        key = count, *arguments
        if key not in counts.made:
            counts.made[key] = count(counts, *arguments)
        made: Result = counts.made[key]
        return made

    return kept


class LiveCounts:
    """Valid until the graph changes. Making one costs nothing."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.made: dict[tuple[Any, ...], Any] = {}

    def density(self, relation: int) -> float:
        """The share of all pairs of a subject and an answer that are facts."""
        return self.usage(relation).fan_out / (self.usage(relation ^ 1).subject_count + 1)

    def foreign_types(
        self, start: int, ends: Sequence[int], relation: int
    ) -> Iterator[tuple[int, Steps]]:
        """The types of path to each end that avoid the relation; each with its place in `ends`."""
        rows = paths.foreign_types(self.graph.index, start, _array(ends), relation)
        return zip(rows[:, 0].tolist(), _as_steps(rows[:, 1:]), strict=True)

    def ends_of(self, start: int, steps: Steps) -> list[int]:
        ends: list[int] = paths.ends_of(self.graph.index, start, _array(steps)).tolist()
        return ends

    def path(self, start: int, steps: Steps, end: int) -> tuple[Edge, ...]:
        """The edges of one such path; none if a sample of the walks misses it."""
        if len(steps) == 1:
            found = end in self.graph.answers(start, steps[0])
            return ((start, steps[0], end),) if found else ()
        for middle in self.graph.answers(start, steps[0])[: paths.MOST_ENDS].tolist():
            if rest := self.path(middle, steps[1:], end):
                return (start, steps[0], middle), *rest
        return ()

    @_kept
    def usage(self, relation: int) -> Usage:
        return Usage.of(self.graph, relation)

    @_kept
    def agreement(self, edge: int, relation: int) -> Agreement:
        centres, answers = self.usage(edge ^ 1).subjects, self.usage(relation ^ 1).subject_count
        usage = self.usage(relation)
        return Agreement.of(self.graph.index, centres, edge, relation, usage, answers)

    @_kept
    def say_of(self, edge: int, relation: int, cases: int) -> float:
        return self.agreement(edge, relation).say_of(cases)

    @_kept
    def overlap(self, edge: int, relation: int) -> tuple[int, int]:
        """Of the entities that have `edge`, how many have the relation too, and how many in all."""
        entities = self.usage(edge).subjects
        return count_answered(self.graph.index, entities, relation), len(entities)

    @_kept
    def is_misfit(self, entity: int, relation: int, links: tuple[int, ...]) -> bool:
        """Wood is found in no room, as nothing is that things are made of."""
        edges = self.edge_types(entity)
        roles = (edge for edge in edges if edge not in links)
        return relation not in edges and any(self._rules_out(role, relation) for role in roles)

    @_kept
    def edge_types(self, entity: int) -> list[int]:
        index = self.graph.index
        start = index.start[entity]
        return sorted(set((index.keys[start : start + index.degree[entity]] >> 32).tolist()))

    @_kept
    def _rules_out(self, edge: int, relation: int) -> bool:
        """None of the entities that have `edge` has the relation, which is unlikely by chance."""
        answered, entities = self.overlap(edge, relation)
        share = self.usage(relation).subject_count / int(np.count_nonzero(self.graph.degree))
        return not answered and (1 - share) ** (entities - 1) <= BY_CHANCE

    @_kept
    def path_record(self, steps: Steps, relation: int) -> PathRecord:
        counts = paths.count_cases(self.graph.index, self._cases(relation), relation, _array(steps))
        return PathRecord(steps, *counts)

    @_kept
    def telling_paths(self, relation: int) -> list[PathRecord]:
        """The types of up to two steps that most often lie beside the relation's facts."""
        found = paths.types_beside_facts(self.graph.index, self._cases(relation), relation)
        keys = found[:, 0] << 32 | found[:, 1] + 1
        _, first, facts = np.unique(keys, return_index=True, return_counts=True)
        commonest = np.lexsort([first, -facts])[:MOST_PATH_TYPES]
        telling = first[commonest[facts[commonest] >= FEWEST_PRECEDENTS]]
        return [self.path_record(steps, relation) for steps in _as_steps(found[telling])]

    @_kept
    def has_precedent(self, steps: Steps, relation: int) -> bool:
        subjects, enough = self.usage(relation).subjects, FEWEST_PRECEDENTS
        found = paths.count_precedents(self.graph.index, subjects, relation, _array(steps), enough)
        return found == enough

    def _cases(self, relation: int) -> Ints:
        subjects = self.usage(relation).subjects
        return subjects[:: len(subjects) // MOST_CASES + 1].copy()


def _array(ids: Sequence[int]) -> Ints:
    return np.array(ids, np.int64)


def _as_steps(rows: Ints) -> list[Steps]:
    return [tuple(step for step in row if step >= 0) for row in rows.tolist()]
