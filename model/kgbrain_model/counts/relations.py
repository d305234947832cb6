"""How one directed relation is used."""

from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Ints, kernel
from kgbrain_model.graph.index import Graph, Index, span, thinned

MOST_SUBJECTS = 2048


class Usage(NamedTuple):
    subjects: Ints  # an even sample of the entities that have an answer
    subject_count: int
    single_count: int  # subjects with exactly one answer
    facts: int

    @classmethod
    def of(cls, graph: Graph, relation: int) -> "Usage":
        return cls(*_survey(graph.index, graph.entities, relation))

    @property
    def fan_out(self) -> float:
        return self.facts / max(self.subject_count, 1)

    @property
    def shared(self) -> float:
        """The share of the facts whose subject has another answer too."""
        return (self.facts - self.single_count) / (self.facts + 1)


@kernel
def _survey(index: Index, entities: int, relation: int) -> tuple[Ints, int, int, int]:
    subjects = np.empty(entities, np.int64)
    count, single, facts = 0, 0, 0
    for entity in range(entities):
        low, high = span(index, entity, relation)
        if high > low:
            subjects[count] = entity
            count, single, facts = count + 1, single + (high - low == 1), facts + high - low
    sample = np.empty(min(count, MOST_SUBJECTS), np.int64)
    for at in range(len(sample)):
        sample[at] = subjects[thinned(0, count, len(sample), at)]
    return sample, count, single, facts


@kernel
def count_answered(index: Index, entities: Ints, relation: int) -> int:
    answered = 0
    for entity in entities:
        low, high = span(index, entity, relation)
        answered += high > low
    return answered
