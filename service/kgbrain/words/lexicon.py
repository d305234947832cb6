"""What the names of one knowledge mean."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from kgbrain.knowledge import Knowledge
from kgbrain.schemas.replies import Kind
from kgbrain.words.vectors import Vectors
from kgbrain_model.arrays import Flags, Floats, Ints
from kgbrain_model.graph.strings import pack
from kgbrain_model.inference.newcomers import Texts
from kgbrain_model.words.likeness import Likeness
from kgbrain_model.words.texts import text_of

MOST_CASES, MOST_ANSWERS = 1024, 256  # of one relation
MOST_RELATIONS = 16  # whose cases are kept
FEW = 256  # texts that a question waits for, if its answer is made from them
AWAITED_OTHERS = 8  # so that a question just after a small write sees its names
MOST_SEARCHED = 5000  # names, for those nearest in meaning
ALIKE = 0.3  # the cosine from which a name is near


class Cases(NamedTuple):
    """A relation's subjects that have a meaning, and their answers."""

    subjects: Ints
    answers: Ints
    likeness: Likeness


class _Sample(NamedTuple):
    subjects: Ints
    texts: list[str]


class Lexicon:
    """It goes with its knowledge, so what is forgotten leaves no vector behind."""

    def __init__(
        self, knowledge: Knowledge, vectors: Vectors, common: Lexicon | None = None
    ) -> None:
        """A named graph takes the vectors of common names from `common`, and gives it no other."""
        self._knowledge, self.vectors, self._common = knowledge, vectors, common
        self._state: object = None
        self._samples: dict[int, _Sample] = {}
        self._cases: dict[int, Cases] = {}
        self._searched: dict[Kind, tuple[list[str], Floats]] = {}
        self._ruled_out: dict[tuple[int, int], bool] = {}

    def text(self, name: str) -> str:
        return text_of(name, self._knowledge.labels.find(name))

    def texts(self, can_embed: bool) -> Texts:
        """For a model's newcomers."""
        labels = self._knowledge.labels
        embed = self._embed_newcomers if can_embed else None
        is_named_graph = self._common is not None
        return Texts(
            self.text, labels.__contains__, embed, lambda: labels.version, FEW, is_named_graph
        )

    def vector(self, name: str) -> Floats | None:
        text = self.text(name)
        found = self.vectors.of([text], FEW) if text and self.vectors.is_available else None
        return None if found is None else found[0]

    def cases(self, relation: int, most_awaited: int) -> Cases | None:
        """Of a directed relation. None if it has none, or their vectors are still to come."""
        self._follow()
        if relation not in self._samples:
            self._samples[relation] = self._sample(relation)
        subjects, texts = self._samples[relation]
        if relation not in self._cases and texts:
            if (vectors := self._vectors_of(subjects, texts, most_awaited)) is None:
                return None
            self._cases[relation] = self._fit(relation, subjects, vectors)
        return self._cases.get(relation)

    def nearest(self, kind: Kind, name: str, limit: int) -> list[str]:
        """The ids in use that mean most nearly what the name does."""
        ids = self._knowledge.entities if kind == "entity" else self._knowledge.relations
        if len(ids) > MOST_SEARCHED or not self.vectors.is_available or not self.text(name):
            return []
        self._follow()
        if kind not in self._searched:
            texts = {id: text for id in ids if (text := self.text(id))}
            entities = self._knowledge.vocabulary.entities.find(pack(texts))
            vectors = self._vectors_of(entities, [*texts.values()], MOST_CASES) if texts else None
            if vectors is None:
                return []
            self._searched[kind] = list(texts), vectors
        if (vector := self.vector(name)) is None:
            return []
        names, vectors = self._searched[kind]
        cosines = vectors @ vector
        return [names[at] for at in np.argsort(-cosines)[:limit] if cosines[at] >= ALIKE]

    def ruled_out(self) -> dict[tuple[int, int], bool]:
        """Room for what is found of a directed relation and an answer, until anything changes."""
        self._follow()
        return self._ruled_out

    def drop_caches(self) -> None:
        self._state = None
        self._follow()
        self.vectors.keep_few()

    def _embed_newcomers(self, texts: Sequence[str], are_needed: bool) -> Floats | None:
        return self.vectors.of(texts, FEW if are_needed else AWAITED_OTHERS)

    def _vectors_of(self, entities: Ints, texts: list[str], most_awaited: int) -> Floats | None:
        if self._common is None:
            return self.vectors.of(texts, most_awaited)
        is_common = self._common._are_called(entities, texts)
        self._common.vectors.can_wait = self.vectors.can_wait
        parts = [
            vectors.of(list(compress(texts, chosen)), most_awaited)
            for vectors, chosen in ((self.vectors, ~is_common), (self._common.vectors, is_common))
            if chosen.any()
        ]
        if len(made := [part for part in parts if part is not None]) < len(parts):
            return None
        in_order: Floats = np.concatenate(made)[np.argsort(np.argsort(is_common, kind="stable"))]
        return in_order

    def _are_called(self, entities: Ints, texts: list[str]) -> Flags:
        """Which of these ids are this knowledge's, and have those texts in it."""
        names = self._knowledge.vocabulary.entities.ordered
        pairs = zip(entities.tolist(), texts, strict=True)
        return np.array([0 <= id < len(names) and self.text(names[id]) == t for id, t in pairs])

    def _follow(self) -> None:
        state = self._knowledge.version
        if state != self._state or len(self._samples) > MOST_RELATIONS:
            self._state, self._samples, self._cases, self._searched = state, {}, {}, {}
            self._ruled_out = {}

    def _sample(self, relation: int) -> _Sample:
        """In a scrambled order of the ids, which a write hardly changes."""
        subjects = np.flatnonzero(self._knowledge.graph.answer_counts(relation))
        order = subjects * 2654435761 % 2**32
        if len(subjects) > MOST_CASES:
            first = np.argpartition(order, MOST_CASES)[:MOST_CASES]
            subjects, order = subjects[first], order[first]
        subjects = subjects[np.argsort(order)]
        texts = list(map(self.text, self._knowledge.vocabulary.entities.ordered.take(subjects)))
        return _Sample(subjects[[bool(text) for text in texts]], list(filter(None, texts)))

    def _fit(self, relation: int, subjects: Ints, vectors: Floats) -> Cases:
        each = [self._knowledge.graph.answers(one, relation) for one in subjects.tolist()]
        rows = np.repeat(np.arange(len(each)), list(map(len, each)))
        answers, columns, counts = np.unique(
            np.concatenate(each), return_inverse=True, return_counts=True
        )
        commonest = np.argsort(-counts, kind="stable")[:MOST_ANSWERS]
        places = np.full(len(answers), len(commonest))  # the last column takes all the others
        places[commonest] = np.arange(len(commonest))
        has_answer = np.zeros((len(each), len(commonest) + 1), np.float32)
        np.add.at(has_answer, (rows, places[columns]), 1)
        likeness = Likeness(vectors, has_answer[:, :-1].copy(), int(has_answer[:, -1].sum()))
        return Cases(subjects, answers[commonest], likeness)
