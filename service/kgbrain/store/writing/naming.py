"""Gives the names of a write their ids in the store, and tells which of them are new."""

from typing import NamedTuple

import numpy as np

from kgbrain.knowledge import Knowledge
from kgbrain.schemas.replies import Kind
from kgbrain_model.arrays import Flags, Ints
from kgbrain_model.graph.names import MISSING, Names
from kgbrain_model.graph.ordering import sorted_places
from kgbrain_model.graph.strings import Bytes, Strings
from kgbrain_model.graph.vocabulary import Vocabulary


class Numbered(NamedTuple):
    """Distinct names of one kind."""

    names: Strings
    ids: Ints  # a name that the store lacks has the one that it would take
    lacking: Ints  # the places of those that have no id yet, in the order of the ids they take
    unknown: Flags  # no statement, interval, label or serving model holds it

    def has_id(self) -> Flags:
        has_id = np.ones(len(self.ids), np.bool_)
        has_id[self.lacking] = False
        return has_id


class Naming:
    def __init__(self, knowledge: Knowledge, model: Vocabulary | None) -> None:
        """The names of the `model` are not new, though no statement may hold them any more."""
        self._knowledge, self._model = knowledge, model

    def number(self, kind: Kind, names: Strings) -> Numbered:
        packed, stored = names.packed_from(0), _of_kind(self._knowledge.vocabulary, kind)
        ids = stored.find(packed)
        unknown = ~self._in_use(kind, ids)
        if unknown.any():
            unknown[unknown] = ~self._vouched_for(kind, names.packed(np.flatnonzero(unknown)))
        # Alphabetical, as a model's are: the order of a file then makes no difference to answers.
        lacking = np.flatnonzero(ids == MISSING)
        lacking = lacking[sorted_places(names.subset(lacking))] if len(lacking) > 1 else lacking
        ids[lacking] = len(stored) + np.arange(len(lacking))
        return Numbered(names, ids, lacking, unknown)

    def holds(self, kind: Kind, packed: Bytes) -> Flags:
        """Whether a statement, the history or the model has each name, as that kind."""
        held = self._in_use(kind, _of_kind(self._knowledge.vocabulary, kind).find(packed))
        if self._model:
            held |= _of_kind(self._model, kind).find(packed) != MISSING
        return held

    def _vouched_for(self, kind: Kind, packed: Bytes) -> Flags:
        """A label has no kind, so it vouches only for a name that is not in use as the other."""
        knowledge = self._knowledge
        labelled = knowledge.labels.have(knowledge.vocabulary.entities.find(packed))
        if labelled.any():
            labelled &= ~self.holds("relation" if kind == "entity" else "entity", packed)
        return labelled | self.holds(kind, packed)

    def _in_use(self, kind: Kind, ids: Ints) -> Flags:
        knowledge = self._knowledge
        if kind == "entity":
            return knowledge.entities.have(ids) | knowledge.history.have_entities(ids)
        return knowledge.relations.have(ids) | knowledge.history.have_relations(ids)


def _of_kind(vocabulary: Vocabulary, kind: Kind) -> Names:
    return vocabulary.entities if kind == "entity" else vocabulary.relations
