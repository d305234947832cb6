"""One layer of statements, indexed from both ends."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Final, TypeAlias

from kgbrain.knowledge.records import ABSENT, State
from kgbrain_model.facts import Question, Triple

Entry: TypeAlias = tuple[int, int, State]
REVISION: Final = 0
STANDING: Final = 1
STATE: Final = 2
NO_ENTRY: Entry = (0, ABSENT, ())

_Index: TypeAlias = dict[str, dict[str, dict[str, Entry]]]  # subject, relation, answer
_NOTHING: Mapping[str, Any] = {}


class Layer:
    def __init__(self) -> None:
        self.by_head: _Index = {}
        self.by_tail: _Index = {}
        self.heads: dict[str, set[str]] = {}  # by relation

    def copy(self, changing: Iterable[str]) -> "Layer":
        """A copy that shares with this layer the entries of all but the `changing` entities."""
        twin = Layer()
        twin.by_head, twin.by_tail = self.by_head.copy(), self.by_tail.copy()
        twin.heads = {relation: heads.copy() for relation, heads in self.heads.items()}
        for entity in changing:
            for index in (twin.by_head, twin.by_tail):
                if entity in index:
                    index[entity] = {name: found.copy() for name, found in index[entity].items()}
        return twin

    def get(self, head: str, relation: str, tail: str) -> Entry:
        entry: Entry = self.by_head.get(head, _NOTHING).get(relation, _NOTHING).get(tail, NO_ENTRY)
        return entry

    def about(self, entity: str, inverse: bool) -> Mapping[str, Mapping[str, Entry]]:
        return (self.by_tail if inverse else self.by_head).get(entity, _NOTHING)

    def answers(self, question: Question) -> Mapping[str, Entry]:
        return self.about(question.subject, question.inverse).get(question.relation, _NOTHING)

    def mentions(self, entity: str) -> bool:
        return entity in self.by_head or entity in self.by_tail

    def put(self, head: str, relation: str, tail: str, entry: Entry) -> Entry:
        """Returns the entry that was there."""
        tails = self.by_head.setdefault(head, {}).setdefault(relation, {})
        if not tails:
            self.heads.setdefault(relation, set()).add(head)
        old = tails.get(tail, NO_ENTRY)
        tails[tail] = self.by_tail.setdefault(tail, {}).setdefault(relation, {})[head] = entry
        return old

    def pop(self, head: str, relation: str, tail: str) -> Entry:
        old = self.get(head, relation, tail)
        if old is not NO_ENTRY:
            _unlink(self.by_head, head, relation, tail)
            _unlink(self.by_tail, tail, relation, head)
            if relation not in self.about(head, False):
                self.heads[relation].remove(head)
                if not self.heads[relation]:
                    del self.heads[relation]
        return old

    def entries(self) -> Iterator[tuple[Triple, Entry]]:
        for head, relations in self.by_head.items():
            for relation, tails in relations.items():
                for tail, entry in tails.items():
                    yield (head, relation, tail), entry

    def triples(self, standing: int, heads: Iterable[str] | None = None) -> list[Triple]:
        return [
            (head, relation, tail)
            for head in (self.by_head if heads is None else heads)
            for relation, tails in self.about(head, False).items()
            for tail, entry in tails.items()
            if entry[STANDING] == standing
        ]


def _unlink(index: _Index, subject: str, relation: str, answer: str) -> None:
    relations = index[subject]
    del relations[relation][answer]
    if not relations[relation]:
        del relations[relation]
        if not relations:
            del index[subject]
