"""The names of a graph's entities and relations, and facts as their ids."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from kgbrain_model.arrays import Flags, Ints
from kgbrain_model.facts import Triple
from kgbrain_model.graph.mapped import Columns
from kgbrain_model.graph.names import MISSING, Names
from kgbrain_model.graph.strings import STRINGS_AT_ONCE, Bytes, pack

_FEW_EDGES = 8  # for these, looking up each name is quicker than numpy


@dataclass(frozen=True)
class Vocabulary:
    """Relation `i` has two directed ids: `2 * i` from head to tail, and `2 * i + 1` back."""

    entities: Names = field(default_factory=Names)
    relations: Names = field(default_factory=Names)

    @classmethod
    def of(cls, facts: Collection[Triple]) -> "Vocabulary":
        entities = {fact[0] for fact in facts} | {fact[2] for fact in facts}
        return cls(Names(sorted(entities)), Names(sorted({fact[1] for fact in facts})))

    @classmethod
    def kept_in(cls, columns: Columns) -> "Vocabulary":
        return cls(Names((), columns.under("entities")), Names((), columns.under("relations")))

    def copy(self) -> "Vocabulary":
        both = self.entities, self.relations
        return Vocabulary(*(names.subset(np.arange(len(names))) for names in both))

    def covers(self, fact: Triple) -> bool:
        return fact[0] in self.entities and fact[1] in self.relations and fact[2] in self.entities

    def encode(self, facts: Iterable[Triple]) -> Ints:
        """Rows of (head, directed relation, tail). New names join the vocabulary."""
        return _as_ids(facts, self.entities.add, self.relations.add)

    def encode_covered(self, facts: Iterable[Triple]) -> Ints:
        """As `encode`, but leaves out the facts that have a new name."""
        ids = _as_ids(facts, self.entities.find, self.relations.find)
        covered: Flags = np.all(ids > MISSING, axis=1)
        return ids[covered]

    def renumber(self, facts: Ints, other: "Vocabulary") -> Ints:
        """From the other's ids to these. All its names join this vocabulary."""
        entities = self.entities.add(other.entities.ordered.packed_from(0))
        relations = self.relations.add(other.relations.ordered.packed_from(0))
        heads, directed, tails = facts.T
        return np.column_stack([entities[heads], 2 * relations[directed >> 1], entities[tails]])

    def decode(self, edges: Ints | Iterable[Iterable[int]]) -> list[Triple]:
        """The facts behind directed edges, whichever way each points."""
        entities, relations = self.entities.ordered, self.relations.ordered
        listed = edges if isinstance(edges, np.ndarray) else list(edges)
        if len(listed) <= _FEW_EDGES:
            return [
                (entities[target], relations[relation >> 1], entities[source])
                if relation & 1
                else (entities[source], relations[relation >> 1], entities[target])
                for source, relation, target in listed
            ]
        ids = np.asarray(listed, np.int64)
        ids = np.where(ids[:, 1:2] & 1, ids[:, ::-1], ids)
        ends = shared_strings(self.entities, ids[:, ::2].ravel())
        links = shared_strings(self.relations, ids[:, 1] >> 1)
        return list(zip(ends[::2], links, ends[1::2], strict=True))


def shared_strings(names: Names, ids: Ints) -> list[str]:
    """The name of each id, with one string for all uses of a name."""
    if len(ids) < len(names):
        distinct, ids = np.unique(ids, return_inverse=True)
    else:
        distinct = np.arange(len(names))
    strings: list[str] = np.array(names.ordered.take(distinct), object)[ids].tolist()
    return strings


def _as_ids(
    facts: Iterable[Triple],
    entity_ids: Callable[[Bytes], Ints],
    relation_ids: Callable[[Bytes], Ints],
) -> Ints:
    parts, remaining = [np.empty((0, 3), np.int64)], iter(facts)
    while some := list(islice(remaining, STRINGS_AT_ONCE)):
        ids = np.empty((len(some), 3), np.int64)
        ends = [name for fact in some for name in (fact[0], fact[2])]
        ids[:, ::2] = entity_ids(pack(ends)).reshape(-1, 2)
        ids[:, 1] = 2 * relation_ids(pack([fact[1] for fact in some]))
        parts.append(ids)
    return np.concatenate(parts)


def both_ways(edges: Ints) -> Ints:
    """`edges`, then the inverse of each."""
    return np.concatenate([edges, edges[:, ::-1] ^ np.array([0, 1, 0])])
