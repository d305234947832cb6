"""What can be asked of the live knowledge."""

import base64
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Self, TypeVar

import orjson

from kgbrain.knowledge.layer import NO_ENTRY, REVISION, STANDING, STATE, Entry
from kgbrain.knowledge.records import (
    CONFIDENCE,
    DENIED,
    EXPIRES_AT,
    HELD,
    LASTING,
    SIGHTING,
    UPDATED_AT,
)
from kgbrain.knowledge.state import Change, KnowledgeState
from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label, Question, Statement, Triple

_HUB_ANSWERS = 64  # from this many answers on, their order is kept until the subject changes
_SPARSE = 50  # a relation with fewer heads than one entity in this many has them sorted apart

Derived = TypeVar("Derived")


class Knowledge(KnowledgeState):
    @classmethod
    def of(cls, statements: Iterable[Statement], labels: Mapping[str, Label]) -> Self:
        """Knowledge without a store. A statement with no time of its own gets zero."""
        knowledge = cls()
        page = [(n, *s[:3], (*s[3:-1], s.updated_at or 0.0)) for n, s in enumerate(statements, 1)]
        knowledge.apply(page, Change())
        knowledge.labels.update(labels)
        return knowledge

    def lookup(self, triple: Triple) -> Statement | None:
        """The statement in force, which may be a denial."""
        entry = _in_force(self.layers[LASTING].get(*triple), self.layers[SIGHTING].get(*triple))
        return None if entry is NO_ENTRY else Statement(*triple, *entry[STATE])

    def known(
        self,
        question: Question,
        limit: int | None = None,
        candidates: Collection[str] | None = None,
    ) -> list[Statement]:
        """Stored answers: sightings first, then by confidence, then newest first."""
        known = self._derive(_in_order, question)
        names = iter(known) if candidates is None else filter(set(candidates).__contains__, known)
        return [
            Statement(*question.answered_by(name), *known[name][STATE])
            for name in islice(names, limit)
        ]

    def excluded(self, question: Question) -> Collection[str]:
        """Answers outside the believed graph that must not be inferred: denied or doubted."""
        return self._derive(_excluded, question)

    def questions(self, entity: str) -> list[Question]:
        """The questions about an entity to which there is a stored answer or denial."""
        return [
            Question(entity, relation, inverse)
            for inverse in (False, True)
            for relation in self._relations_of(entity, inverse)
        ]

    def believed(self, heads: Collection[str] | None = None) -> list[Triple]:
        """The live graph, or some heads' part: what either layer believes and neither denies."""
        lasting, sightings = self.layers
        triples = lasting.triples(HELD, heads)
        if hidden := set(sightings.triples(DENIED, heads)):
            triples = [triple for triple in triples if triple not in hidden]
        seen = sightings.triples(HELD, heads)
        return triples + [triple for triple in seen if lasting.get(*triple)[STANDING] < HELD]

    def statements(self) -> Iterator[Statement]:
        """Everything stored, denials too: lasting statements, then sightings, oldest first."""
        for layer in self.layers:
            for triple, entry in sorted(layer.entries(), key=lambda item: item[1][REVISION]):
                yield Statement(*triple, *entry[STATE])

    def page(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        *,
        limit: int,
        cursor: str | None = None,
    ) -> tuple[list[Statement], str | None]:
        """Facts in the order of their names, so that a cursor outlives writes and restarts."""
        if head is not None and tail is not None:
            wanted = self._relations_of(head, False) if relation is None else [relation]
            after = _read_cursor(cursor)[1]
            triples: Iterator[Triple] = ((head, name, tail) for name in wanted if name > after)
        else:
            triples = self._walk(head, relation, tail, _read_cursor(cursor))
        stated = filter(None, map(self.lookup, triples))
        facts = list(islice((fact for fact in stated if not fact.denied), limit + 1))
        if len(facts) <= limit:
            return facts, None
        last = orjson.dumps(facts[limit - 1].triple)
        return facts[:limit], base64.urlsafe_b64encode(last).decode()

    def _walk(
        self, head: str | None, relation: str | None, tail: str | None, after: Triple
    ) -> Iterator[Triple]:
        inverse = tail is not None
        if inverse:
            after = after[2], after[1], after[0]
        fixed = tail if inverse else head
        for subject in self._heads_from(after[0], relation) if fixed is None else [fixed]:
            for name in self._relations_of(subject, inverse) if relation is None else [relation]:
                if (subject, name) >= after[:2]:
                    question = Question(subject, name, inverse)
                    start = after[2] if (subject, name) == after[:2] else ""
                    answers = sorted(filter(start.__lt__, self._entries(question)))
                    yield from map(question.answered_by, answers)

    def _heads_from(self, first: str, relation: str | None) -> Iterable[str]:
        """In order, and perhaps with some that are not heads of the relation."""
        following: Iterable[str] = self.sorted_entities.irange(first)
        if relation is None:
            return following
        lasting, sightings = (layer.heads.get(relation, set()) for layer in self.layers)
        if _SPARSE * (len(lasting) + len(sightings)) < len(self.entities):
            return sorted(filter(first.__le__, lasting | sightings))
        return (name for name in following if name in lasting or name in sightings)

    def _relations_of(self, entity: str, inverse: bool) -> list[str]:
        return sorted({name for layer in self.layers for name in layer.about(entity, inverse)})

    def _entries(self, question: Question) -> Mapping[str, Entry]:
        lasting = self.layers[LASTING].answers(question)
        sightings = self.layers[SIGHTING].answers(question)
        if not sightings:
            return lasting
        overlay = {
            name: _in_force(lasting.get(name, NO_ENTRY), entry) for name, entry in sightings.items()
        }
        return {**lasting, **overlay}

    def _derive(
        self, work_out: Callable[[Mapping[str, Entry]], Derived], question: Question
    ) -> Derived:
        derived: Derived | None = self._derived.get(question.subject, {}).get((work_out, question))
        if derived is None:
            derived = work_out(entries := self._entries(question))
            if len(entries) >= _HUB_ANSWERS:
                self._derived.setdefault(question.subject, {})[work_out, question] = derived
        return derived


def _in_order(entries: Mapping[str, Entry]) -> dict[str, Entry]:
    known = [item for item in entries.items() if item[1][STANDING] != DENIED]
    return dict(sorted(known, key=_precedence, reverse=True))


def _excluded(entries: Mapping[str, Entry]) -> set[str]:
    return {name for name, entry in entries.items() if entry[STANDING] != HELD}


def _in_force(lasting: Entry, sighting: Entry) -> Entry:
    return lasting if sighting is NO_ENTRY or lasting[STANDING] == DENIED else sighting


def _precedence(answer: tuple[str, Entry]) -> tuple[bool, float, float, int]:
    revision, _, state = answer[1]
    return state[EXPIRES_AT] is not None, state[CONFIDENCE], state[UPDATED_AT], revision


def _read_cursor(cursor: str | None) -> Triple:
    if not cursor:
        return "", "", ""
    try:
        names = orjson.loads(base64.urlsafe_b64decode(cursor))
    except ValueError:
        names = None
    match names:
        case [str(head), str(relation), str(tail)]:
            return head, relation, tail
    raise InputError("the cursor is not one that this service gave")
