"""Embeds the entities that a model never trained on, as the graph and its labels change."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Flags, Floats, Hashes, Ints
from kgbrain_model.facts import Label
from kgbrain_model.features.embeddings import ModelIds
from kgbrain_model.features.featuriser import Trained
from kgbrain_model.features.rows import NO_NEWCOMERS, Newcomers
from kgbrain_model.graph.index import NEIGHBOUR, Graph
from kgbrain_model.graph.vocabulary import Vocabulary
from kgbrain_model.inference.runtime import ENCODED_EDGES
from kgbrain_model.words.files import Files
from kgbrain_model.words.table import NO_TEXT, Words, keys_of
from kgbrain_model.words.text_model import TextModel
from kgbrain_model.words.texts import text_of

MOST_NEWCOMERS = 8192  # the latest; the evidence alone speaks of the others
ENCODED_AT_ONCE = 64
MOST_LATELY = 64  # subjects that are kept, where only those are embedded
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Texts(NamedTuple):
    """Where the words of a graph's entities come from."""

    of: Callable[[str], str]  # an entity's text, by its name
    is_labelled: Callable[[str], bool]
    # It is told whether the question is about these texts, and gives None while their vectors are
    # still to come. Without it, only stored ones are used.
    embed: Callable[[Sequence[str], bool], Floats | None] | None
    version: Callable[[], object] = lambda: None  # changes when a label does
    most_at_once: int = MOST_NEWCOMERS  # to embed and encode while a question waits
    subjects_only: bool = False  # for a graph that cannot spare the memory for all its newcomers

    @classmethod
    def of_labels(cls, labels: Mapping[str, Label], files: Files) -> "Texts":
        """For a program that can wait. The text model is loaded when it is first needed."""
        text_model = cache(partial(TextModel, files))
        return cls(
            lambda name: text_of(name, labels.get(name)),
            labels.__contains__,
            lambda texts, _: text_model().embed(texts),
        )


class Stars(NamedTuple):
    """Some edges of each entity: all [entities, ENCODED_EDGES]."""

    relation: Ints  # the model's
    neighbour: Ints
    present: Flags

    @classmethod
    def of(cls, graph: Graph, ids: ModelIds, entities: Ints) -> "Stars":
        """Evenly thinned, as in training."""
        index, slots = graph.index, np.arange(ENCODED_EDGES)
        degree = index.degree[entities, None]
        offsets = np.where(degree > ENCODED_EDGES, slots * degree // ENCODED_EDGES, slots)
        present = slots < degree
        keys = np.zeros(present.shape, np.int64)
        keys[present] = index.keys[(index.start[entities, None] + offsets)[present]]
        relation = ids.relations[keys >> 32]
        present &= relation >= 0
        return cls(relation * present, (keys & NEIGHBOUR) * present, present)


def encode(
    trained: Trained, graph: Graph, ids: ModelIds, newcomers: Newcomers, places: Ints
) -> None:
    """Fill in the vectors of the newcomers at these places."""
    assert trained.encoder
    assert trained.words
    table = trained.embeddings
    for start in range(0, len(places), ENCODED_AT_ONCE):
        some = places[start : start + ENCODED_AT_ONCE]
        stars = Stars.of(graph, ids, newcomers.entities[some])
        entities = np.column_stack([newcomers.entities[some], stars.neighbour])
        rows, (others, is_new) = ids.rows[entities], _find(newcomers.entities, entities)
        is_learnt = (rows >= 0)[:, :, None]
        learnt = table.codes[rows] * table.scales[rows][:, :, None] * is_learnt
        words = trained.words.vectors(rows) * is_learnt
        words[is_new] = newcomers.words.vectors(others[is_new])
        newcomers.vectors[some] = trained.encoder(learnt, words, stars.relation, stars.present)


class NewcomerTracker:
    """Only a newcomer whose text or edges have changed is encoded again."""

    def __init__(self, trained: Trained, graph: Graph, names: Vocabulary, texts: Texts) -> None:
        assert trained.encoder
        assert trained.words
        self._trained, self._stored, self._width = trained, trained.words, trained.scorer.width
        self._graph, self._names, self._texts = graph, names, texts
        self.subjects_only = texts.subjects_only
        self._current, self._signatures = NO_NEWCOMERS, np.empty(0, np.uint64)
        self._state: object = None
        self._labels: object = None
        self._lately: dict[tuple[int, ...], Newcomers] = {}
        self._described: dict[int, tuple[int, bool]] = {}  # its text's key, and if it is labelled

    def current(self, ids: ModelIds, subjects: Iterable[int]) -> Newcomers:
        state = self._graph.version, len(ids.rows), len(ids.relations), self._texts.version()
        if self.subjects_only:
            return self._among(ids, subjects, state)
        if state != self._state:
            unlearnt = np.flatnonzero(ids.rows[:-1] < 0)[-MOST_NEWCOMERS:]
            is_done = self._follow(ids, unlearnt, self._around(ids, subjects))
            self._state = state if is_done else None
        return self._current

    def drop_cache(self) -> None:
        self._current, self._signatures = NO_NEWCOMERS, np.empty(0, np.uint64)
        self._state, self._described, self._lately = None, {}, {}

    def _among(self, ids: ModelIds, subjects: Iterable[int], state: object) -> Newcomers:
        if not (unlearnt := _unlearnt(ids, subjects)):
            return NO_NEWCOMERS
        if state != self._state or len(self._lately) >= MOST_LATELY:
            self._state, self._lately = state, {}
        if unlearnt in self._lately:
            return self._lately[unlearnt]
        entities = np.array(unlearnt)
        if self._follow(ids, entities, entities) and len(unlearnt) == 1:
            self._lately[unlearnt] = self._current
        return self._current

    def _around(self, ids: ModelIds, subjects: Iterable[int]) -> Ints:
        """The subjects that are newcomers, and the neighbours that they are encoded from."""
        unlearnt = np.array(_unlearnt(ids, subjects), np.int64)
        if not len(unlearnt):
            return unlearnt
        stars = Stars.of(self._graph, ids, unlearnt)
        return np.concatenate([unlearnt, stars.neighbour[stars.present]])

    def _follow(self, ids: ModelIds, entities: Ints, needed: Ints) -> bool:
        """Those `needed` by a question come first. Returns whether nothing is left to do."""
        entities, keys = self._with_text(entities)
        if not len(entities):
            self._current, self._signatures = NO_NEWCOMERS, keys
            return True
        words = self._words(entities, keys, np.isin(entities, needed))
        is_ready = words.keys == keys
        entities, words = entities[is_ready], words if is_ready.all() else words.take(is_ready)
        signatures = self._signatures_of(ids, entities, words.keys)

        before, was_there = _find(self._current.entities, entities)
        vectors = np.zeros((len(entities), self._width), np.float32)
        had = np.zeros(len(entities), np.uint64)
        if was_there.any():
            vectors[was_there] = self._current.vectors[before[was_there]]
            had[was_there] = self._signatures[before[was_there]]
        newcomers, stale = Newcomers(entities, words, vectors), np.flatnonzero(had != signatures)
        needed_last = np.argsort(np.isin(entities[stale], needed), kind="stable")
        chosen = stale[needed_last[-self._texts.most_at_once :]]
        encode(self._trained, self._graph, ids, newcomers, chosen)
        had[chosen] = signatures[chosen]
        if not (is_encoded := had != 0).all():
            newcomers = Newcomers(entities[is_encoded], words.take(is_encoded), vectors[is_encoded])
        self._current, self._signatures = newcomers, had[is_encoded]
        return (bool(is_ready.all()) or not self._texts.embed) and len(chosen) == len(stale)

    def _with_text(self, entities: Ints) -> tuple[Ints, Hashes]:
        """Those that have words, and a fact or a label; and their texts' keys."""
        texts = self._texts
        labels = texts.version(), len(self._names.relations)
        if labels != self._labels or len(self._described) > 2 * MOST_NEWCOMERS:
            self._labels, self._described = labels, {}
        described, listed = self._described, entities.tolist()
        for entity in listed:
            if entity not in described:
                name = self._names.entities.ordered[entity]
                is_thing = texts.is_labelled(name) and name not in self._names.relations
                described[entity] = keys_of([texts.of(name)]).item(), is_thing
        keys, is_labelled = np.array([described[one] for one in listed], np.uint64).reshape(-1, 2).T
        kept = (keys != NO_TEXT) & ((is_labelled > 0) | (self._graph.index.degree[entities] > 0))
        return entities[kept], keys[kept]

    def _words(self, entities: Ints, keys: Hashes, is_needed: Flags) -> Words:
        """A row is blank if its vector is still to come."""
        if np.array_equal(keys, self._current.words.keys):
            return self._current.words
        words = Words.blank(len(keys), self._stored.width)
        words.copy_from(self._current.words, keys)
        words.copy_from(self._stored.take(slice(len(self._trained.embeddings.codes), None)), keys)
        for are_needed in (True, False):
            is_missing = (words.keys != keys) & (is_needed == are_needed)
            missing = np.flatnonzero(is_missing)[-self._texts.most_at_once :]
            if len(missing) and self._texts.embed:
                names = self._names.entities.ordered.take(entities[missing])
                texts = list(map(self._texts.of, names))
                if (vectors := self._texts.embed(texts, are_needed)) is not None:
                    words.put(missing, Words.of(texts, vectors))
        return words

    def _signatures_of(self, ids: ModelIds, entities: Ints, keys: Hashes) -> Hashes:
        """Of all that each one's vector is made from. None is zero."""
        stars = Stars.of(self._graph, ids, entities)
        others, is_new = _find(entities, stars.neighbour)
        edges = (stars.relation << 32 | stars.neighbour).astype(np.uint64) + np.uint64(1)
        edges[is_new] ^= keys[others[is_new]]
        mixed = edges * _MIX
        signatures: Hashes = ((mixed ^ mixed >> np.uint64(29)) * stars.present).sum(1) + keys
        return signatures | np.uint64(1)


def _unlearnt(ids: ModelIds, entities: Iterable[int]) -> tuple[int, ...]:
    known = len(ids.rows) - 1
    return tuple(sorted({one for one in entities if one < known and ids.rows.item(one) < 0}))


def _find(rising: Ints, wanted: Ints) -> tuple[Ints, Flags]:
    """The place of each wanted value, and whether it is there."""
    if not len(rising):
        return wanted, np.zeros(wanted.shape, np.bool_)
    places = np.searchsorted(rising, wanted) % len(rising)
    return places, rising[places] == wanted
