"""What is counted at training time. It speaks of relations alone, so it fits new entities."""

from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Floats, Ints

# Imagined failures added to every count, so that a pattern seen twice is not taken as certain.
DOUBT = 3.0


class PathTypes(NamedTuple):
    """For each directed relation, a tree of path types, the most useful branches first."""

    first: Ints  # [relations + 1]: a relation's nodes are first[r]:first[r + 1]
    parent: Ints  # a place among the relation's nodes, or -1 for the subject
    step: Ints  # the directed relation that extends the parent's path
    # [nodes, 2]: apart for ends that no other edge joins, and for those that one does.
    held: Ints  # of the `cases` in which the path led somewhere, how often to an answer
    cases: Ints
    hit_rate: Floats  # the chance that a random walk along the path ends on an answer

    @classmethod
    def uncounted(cls, first: Ints, parent: Ints, step: Ints) -> "PathTypes":
        none = np.zeros((len(step), 2), np.int64)
        return cls(first, parent, step, none, none, none.astype(np.float32))


class Signatures(NamedTuple):
    """Which relations go together on one entity."""

    first: Ints  # [relations + 1]
    other: Ints
    chance: Floats  # that an entity which has `other` also has the relation
    fan_out: Floats  # [relations]: answers of a subject that has any
    reflexive: Floats  # [relations]: the share of facts that join an entity to itself
    exclusive: Floats  # [relations]: the share of facts whose answer answers no other subject


class Statistics(NamedTuple):
    path_types: PathTypes
    signatures: Signatures
