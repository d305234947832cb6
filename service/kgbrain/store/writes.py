"""The rules for writes: from a request and the present knowledge to records of the log."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kgbrain.knowledge import Knowledge, records
from kgbrain.knowledge.layer import NO_ENTRY, REVISION, STANDING
from kgbrain.knowledge.records import ABSENT, DENIED, DOUBTED, LASTING, SIGHTING, Record, State
from kgbrain.schemas.replies import Kind, Mode
from kgbrain.store.errors import UnknownNameError
from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label, Question, Statement, Triple
from kgbrain_model.names import clean_id, clean_text, excerpt


@dataclass(frozen=True)
class Write:
    """One batch, which is made whole or not at all."""

    statements: Sequence[Statement] = ()
    mode: Mode = "add"
    labels: Mapping[str, Label] = field(default_factory=dict)
    create: bool | None = None  # may it bring new names? By default, add and replace may.
    idempotency_key: str | None = None
    # Names that are not new, though no stored statement may hold them any more.
    model_entities: Container[str] = ()
    model_relations: Container[str] = ()
    seed: bool = False  # made only if nothing was ever written

    @property
    def size(self) -> int:
        return len(self.statements) + len(self.labels)


class Receipt(NamedTuple):
    accepted: int
    created: list[str]
    revision: int


class Plan:
    """Works out a write's records. It reads the knowledge only in `add_statements`/`add_labels`."""

    def __init__(self, write: Write, knowledge: Knowledge, now: float) -> None:
        self.obsolete: list[int] = []  # the revisions that the records supersede
        self.created: dict[str, None] = {}
        self.changed: set[Triple] = set()  # for training
        self._write = write
        self._knowledge = knowledge
        self._now = now
        self._may_create = (
            write.mode in ("add", "replace") if write.create is None else write.create
        )
        self._states: tuple[dict[Triple, State], dict[Triple, State]] = {}, {}  # by layer
        self._tombstones = records.tombstone(LASTING, now), records.tombstone(SIGHTING, now)
        self._labels: dict[str, Label] = {}
        self._replaced: set[tuple[int, str, str]] = set()
        self._stated: tuple[set[Triple], set[Triple]] = set(), set()  # by layer
        if write.mode == "replace":
            for statement in write.statements:
                self._stated[statement.expires_at is not None].add(statement.triple)

    def add_statements(self, statements: Sequence[Statement]) -> None:
        entities, relations = self._knowledge.entities, self._knowledge.relations
        sightings = self._knowledge.layers[SIGHTING]
        mode, details = self._write.mode, None
        for statement in statements:
            head, relation, tail = triple = statement[:3]
            if head not in entities or relation not in relations or tail not in entities:
                self._admit_names(triple)
            if statement[3:] != details:  # the statements of a batch usually share their details
                details, state = statement[3:], self._state_of(statement)
                layer, standing = records.layer_of(state), records.standing_of(state)
            if mode == "retract":
                self._retract(layer, triple)
                continue
            self._set(layer, triple, state, standing)
            if standing == DENIED:
                continue
            if mode == "replace":
                self._displace_other_tails(layer, head, relation)
            if layer == LASTING and head in sightings.by_head:
                self._lift_passing_denial(triple)

    def add_labels(self, labels: Sequence[tuple[str, Label]]) -> None:
        knowledge = self._knowledge
        for name, label in labels:
            if not self._holds("relation", name):
                self._admit("entity", name)
            label = Label(clean_text(label.text), tuple(map(clean_text, label.aliases)))
            if label != knowledge.labels.get(name):
                self._labels[name] = label
                if name in knowledge.label_revisions:
                    self.obsolete.append(knowledge.label_revisions[name])

    def records(self, after: int) -> list[Record]:
        made: list[Record] = []
        for states in self._states:
            numbered = enumerate(states.items(), after + len(made) + 1)
            made += [(revision, h, r, t, state) for revision, ((h, r, t), state) in numbered]
        labels = enumerate(self._labels.items(), after + len(made) + 1)
        made += [(revision, name, *label[:2]) for revision, (name, label) in labels]
        return made

    def _state_of(self, statement: Statement) -> State:
        confidence, denied, expires_at, source, updated_at = statement[3:]
        if not 0 <= confidence <= 1:
            raise InputError(f"a confidence lies between 0 and 1, unlike {confidence}")
        for moment in (expires_at, updated_at):
            if moment is not None and not math.isfinite(moment):
                raise InputError(f"a time is a finite number, unlike {moment}")
        return (
            float(confidence),
            denied or self._write.mode == "deny",
            None if expires_at is None else float(expires_at),
            source and clean_text(source),
            self._now if updated_at is None else float(updated_at),
        )

    def _set(self, layer: int, triple: Triple, state: State, standing: int) -> None:
        states = self._states[layer]
        old = self._knowledge.layers[layer].get(*triple)
        if triple not in states:
            if old is not NO_ENTRY:
                self.obsolete.append(old[REVISION])
            elif self._knowledge.graves and (grave := self._knowledge.graves.get((layer, *triple))):
                self.obsolete.append(grave[0])
        states[triple] = state
        if layer == LASTING:
            # To training, a doubted fact is as good as none.
            if standing != old[STANDING] and (standing > DOUBTED or old[STANDING] > DOUBTED):
                self.changed.add(triple)
            else:
                self.changed.discard(triple)

    def _retract(self, layer: int, triple: Triple) -> None:
        """A lasting write forgets sightings too, but not the reverse. Denials stay."""
        for reached in range(layer, SIGHTING + 1):
            if self._knowledge.layers[reached].get(*triple)[STANDING] not in (ABSENT, DENIED):
                self._remove(reached, triple)

    def _displace_other_tails(self, layer: int, head: str, relation: str) -> None:
        if (layer, head, relation) not in self._replaced:
            self._replaced.add((layer, head, relation))
            for stored in self._knowledge.layers[layer:]:
                for tail in stored.answers(Question(head, relation)):
                    if (head, relation, tail) not in self._stated[layer]:
                        self._retract(layer, (head, relation, tail))

    def _lift_passing_denial(self, triple: Triple) -> None:
        if self._knowledge.layers[SIGHTING].get(*triple)[STANDING] == DENIED:
            self._remove(SIGHTING, triple)

    def _remove(self, layer: int, triple: Triple) -> None:
        if triple not in self._states[layer]:  # what the batch itself states stands
            self._set(layer, triple, self._tombstones[layer], ABSENT)

    def _admit_names(self, triple: Triple) -> None:
        knowledge, write = self._knowledge, self._write
        if write.mode == "retract" and any(
            (layer, *triple) in knowledge.graves for layer in (LASTING, SIGHTING)
        ):
            return  # a retry of the retraction that took a name's last fact
        self._admit("entity", triple[0])
        self._admit("relation", triple[1])
        self._admit("entity", triple[2])

    def _holds(self, kind: Kind, name: str) -> bool:
        if kind == "entity":
            return name in self._knowledge.entities or name in self._write.model_entities
        return name in self._knowledge.relations or name in self._write.model_relations

    def _admit(self, kind: Kind, name: str) -> None:
        if name in self.created or self._holds(kind, name):
            return
        # A label has no kind, so it vouches only for a name that is not in use as the other.
        other: Kind = "relation" if kind == "entity" else "entity"
        if name in self._knowledge.labels and not self._holds(other, name):
            return
        if not self._may_create:
            raise UnknownNameError(kind, name)
        if clean_id(name) != name:
            raise InputError(f"the id {excerpt(name)} is not in Unicode NFC")
        if self._write.mode != "retract":
            self.created[name] = None
