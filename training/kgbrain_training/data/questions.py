"""Facts grouped into the questions that they answer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kgbrain_model.arrays import Ints
from kgbrain_model.graph.vocabulary import both_ways


@dataclass(frozen=True)
class Questions:
    subjects: Ints
    relations: Ints  # directed
    edges: list[Ints]  # of each question, its places in `both_ways(facts)`
    targets: Ints  # by those places

    @classmethod
    def of(cls, facts: Ints) -> "Questions":
        edges = both_ways(facts)
        keys = edges[:, 0] << 32 | edges[:, 1]
        order = np.argsort(keys, kind="stable")
        _, first = np.unique(keys[order], return_index=True)
        subjects, relations, _ = edges[order[first]].T.copy()
        return cls(subjects, relations, np.split(order, first)[1:], edges[:, 2])

    def __len__(self) -> int:
        return len(self.subjects)

    def answers(self, at: int) -> Ints:
        return self.targets[self.edges[at]]

    def batches(self, size: int) -> Iterator[Ints]:
        return (np.arange(at, min(at + size, len(self))) for at in range(0, len(self), size))


def question_keys(facts: Ints) -> Ints:
    """`subject << 32 | directed relation`, sorted, of each question that the facts answer."""
    edges = both_ways(facts)
    return np.unique(edges[:, 0] << 32 | edges[:, 1])
