"""The log's records, folded into what holds now."""

import copy
import heapq
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any, Self, TypeAlias

from sortedcontainers import SortedList

from kgbrain.knowledge import records
from kgbrain.knowledge.layer import NO_ENTRY, REVISION, STANDING, STATE, Entry, Layer
from kgbrain.knowledge.records import ABSENT, DOUBTED, EXPIRES_AT, HELD, SIGHTING, Record
from kgbrain_model.facts import Label, Triple

Grave: TypeAlias = tuple[int, str, str, str]  # layer and triple

_RECORDS_AT_ONCE = 5_000  # bounds the memory of a change that nobody reads
_IS_FACT = [standing in (DOUBTED, HELD) for standing in range(4)]


@dataclass
class Change:
    """What an update did."""

    names: set[str] = field(default_factory=set)  # appeared, vanished or were relabelled
    moved: dict[Triple, bool] = field(default_factory=dict)  # is it believed now?

    @property
    def entered(self) -> list[Triple]:
        return [triple for triple, believed in self.moved.items() if believed]

    @property
    def left(self) -> list[Triple]:
        return [triple for triple, believed in self.moved.items() if not believed]


class KnowledgeState:
    """Holds the statements and keeps their indexes and counts. Not thread-safe."""

    def __init__(self) -> None:
        self.revision = 0
        self.fact_count = 0
        self.record_count = 0  # statements in both layers
        self.layers = Layer(), Layer()
        self.labels: dict[str, Label] = {}
        self.label_revisions: dict[str, int] = {}
        # Tombstones and expired sightings that the log still holds: revision, time of death.
        self.graves: dict[Grave, tuple[int, float]] = {}
        # Each name maps to itself, so that one copy of it is kept.
        self.entities: dict[str, str] = {}
        self.relations: dict[str, str] = {}
        self.sorted_entities = SortedList()
        self._expiries: list[tuple[float, int, str, str, str]] = []  # a heap, with stale items
        self._sighting_count = 0
        # What readers have worked out about an entity, kept until it is written to.
        self._derived: dict[str, dict[Any, Any]] = {}

    def apply(self, page: Sequence[Record], change: Change) -> None:
        written: object = None
        for record in page:
            if len(record) == records.LABEL_LENGTH:
                revision, name, text, aliases = record
                self.labels[name] = Label(text, tuple(aliases))
                self.label_revisions[name] = revision
                change.names.add(name)
                continue
            revision, head, relation, tail, next_written = record
            if next_written != written:  # the facts of a batch usually share one state
                written, state = next_written, tuple(next_written)
                layer, standing = records.layer_of(state), records.standing_of(state)
            if self.graves:
                self.graves.pop((layer, head, relation, tail), None)
            if standing == ABSENT:
                self._bury(layer, head, relation, tail, revision, state[records.UPDATED_AT], change)
            else:
                self._put(layer, head, relation, tail, (revision, standing, state), change)

    def successor(self, update: Sequence[Record], lock: AbstractContextManager[object]) -> Self:
        """The knowledge after an update. This one stays as it is, and must go when that takes over.

        Meanwhile others may read it and expire its sightings, if they hold `lock`.
        """
        lasting, sightings = self.layers
        facts = [record for record in update if len(record) != records.LABEL_LENGTH]
        lasting = lasting.copy({fact[1] for fact in facts} | {fact[3] for fact in facts})
        with lock:
            twin = copy.copy(self)
            twin._derived = {}
            for name, part in vars(twin).items():
                if isinstance(part, dict | list | SortedList):
                    setattr(twin, name, part.copy())
            twin.layers = lasting, sightings.copy({*sightings.by_head, *sightings.by_tail})
        for start in range(0, len(update), _RECORDS_AT_ONCE):
            twin.apply(update[start : start + _RECORDS_AT_ONCE], Change())
        return twin

    def has_expired(self, now: float) -> bool:
        return bool(self._expiries) and self._expiries[0][0] <= now

    def expire(self, now: float, change: Change) -> None:
        while self.has_expired(now):
            expires_at, revision, head, relation, tail = heapq.heappop(self._expiries)
            if self.layers[SIGHTING].get(head, relation, tail)[REVISION] == revision:
                self._bury(SIGHTING, head, relation, tail, revision, expires_at, change)

    def graves_before(self, moment: float, limit: int) -> dict[Grave, int]:
        old = takewhile(lambda item: item[1][1] < moment, self.graves.items())
        return {grave: revision for grave, (revision, _) in islice(old, limit)}

    def _put(
        self, layer: int, head: str, relation: str, tail: str, entry: Entry, change: Change
    ) -> None:
        head = self.entities.get(head) or self._add_entity(head, change)
        tail = self.entities.get(tail) or self._add_entity(tail, change)
        relation = self.relations.get(relation) or self._add_relation(relation, change)
        old = self.layers[layer].put(head, relation, tail, entry)
        if old is NO_ENTRY:
            self.record_count += 1
            self._sighting_count += layer
        if layer == SIGHTING:
            self._schedule((entry[STATE][EXPIRES_AT], entry[REVISION], head, relation, tail))
        self._account(layer, head, relation, tail, old[STANDING], entry[STANDING], change)

    def _bury(
        self,
        layer: int,
        head: str,
        relation: str,
        tail: str,
        revision: int,
        died_at: float,
        change: Change,
    ) -> None:
        self.graves[layer, head, relation, tail] = revision, died_at
        old = self.layers[layer].pop(head, relation, tail)
        if old is NO_ENTRY:
            return
        self.record_count -= 1
        self._sighting_count -= layer
        lasting, sightings = self.layers
        if relation not in lasting.heads and relation not in sightings.heads:
            del self.relations[relation]
            change.names.add(relation)
        for entity in {head, tail}:
            if not (lasting.mentions(entity) or sightings.mentions(entity)):
                del self.entities[entity]
                self.sorted_entities.remove(entity)
                change.names.add(entity)
        self._account(layer, head, relation, tail, old[STANDING], ABSENT, change)

    def _account(
        self, layer: int, head: str, relation: str, tail: str, old: int, new: int, change: Change
    ) -> None:
        """One layer's standing has gone from `old` to `new`."""
        if self._derived:
            self._derived.pop(head, None)
            self._derived.pop(tail, None)
        other = self.layers[1 - layer]
        if head in other.by_head:
            standing = other.get(head, relation, tail)[STANDING]
            old, new = max(old, standing), max(new, standing)
        self.fact_count += _IS_FACT[new] - _IS_FACT[old]
        if (old == HELD) != (new == HELD):
            triple = head, relation, tail
            if change.moved.pop(triple, None) is None:  # else it is back where it began
                change.moved[triple] = new == HELD

    def _add_entity(self, name: str, change: Change) -> str:
        self.entities[name] = name
        self.sorted_entities.add(name)
        change.names.add(name)
        return name

    def _add_relation(self, name: str, change: Change) -> str:
        self.relations[name] = name
        change.names.add(name)
        return name

    def _schedule(self, expiry: tuple[float, int, str, str, str]) -> None:
        heapq.heappush(self._expiries, expiry)
        if len(self._expiries) > 2 * self._sighting_count + 1000:  # repeats leave stale items
            self._expiries = sorted(
                (entry[STATE][EXPIRES_AT], entry[REVISION], *triple)
                for triple, entry in self.layers[SIGHTING].entries()
            )
