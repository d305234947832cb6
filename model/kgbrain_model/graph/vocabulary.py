"""Names and their positions."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from kgbrain_model.arrays import Ints
from kgbrain_model.facts import Triple


class Names(dict[str, int]):
    """Name to position. `names[name]` appends a name that is new; `get` does not."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.ordered = list(names)
        super().__init__(zip(self.ordered, range(len(self.ordered)), strict=True))

    def __missing__(self, name: str) -> int:
        self[name] = position = len(self.ordered)
        self.ordered.append(name)
        return position


@dataclass(frozen=True)
class Vocabulary:
    """Relation `i` has two directed ids: `2 * i` from head to tail, and `2 * i + 1` back."""

    entities: Names
    relations: Names

    @classmethod
    def of(cls, facts: Collection[Triple]) -> "Vocabulary":
        entities = {fact[0] for fact in facts} | {fact[2] for fact in facts}
        return cls(Names(sorted(entities)), Names(sorted({fact[1] for fact in facts})))

    def copy(self) -> "Vocabulary":
        return Vocabulary(Names(self.entities.ordered), Names(self.relations.ordered))

    def covers(self, fact: Triple) -> bool:
        return fact[0] in self.entities and fact[1] in self.relations and fact[2] in self.entities

    def encode(self, facts: Iterable[Triple]) -> Ints:
        """Rows of (head, directed relation, tail). New names join the vocabulary."""
        entities, relations = self.entities, self.relations
        ids = (
            position
            for head, relation, tail in facts
            for position in (entities[head], 2 * relations[relation], entities[tail])
        )
        return np.fromiter(ids, np.int64).reshape(-1, 3)

    def decode(self, edges: Iterable[Iterable[int]]) -> list[Triple]:
        """The facts behind directed edges, whichever way each points."""
        entities, relations = self.entities.ordered, self.relations.ordered
        return [
            (entities[target], relations[relation >> 1], entities[source])
            if relation & 1
            else (entities[source], relations[relation >> 1], entities[target])
            for source, relation, target in edges
        ]


def both_ways(edges: Ints) -> Ints:
    """`edges`, then the inverse of each."""
    return np.concatenate([edges, edges[:, ::-1] ^ np.array([0, 1, 0])])
