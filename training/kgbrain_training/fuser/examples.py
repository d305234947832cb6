"""Questions for the fuser to learn from, featurised by the code that serves them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgbrain_model.arrays import Flags, Ints
from kgbrain_model.features.columns import FEATURES, FROM_EVIDENCE
from kgbrain_model.features.embeddings import ModelIds
from kgbrain_model.features.featuriser import Featuriser, Trained
from kgbrain_model.features.rows import NO_NEWCOMERS, Newcomers
from kgbrain_model.features.shortlist import SHORTLIST
from kgbrain_model.features.statistics import Statistics
from kgbrain_model.graph.index import Graph
from kgbrain_model.inference.newcomers import encode
from kgbrain_model.threads import in_threads
from kgbrain_training.data.questions import Questions

BATCH = 32
NEWCOMER_FACTS = 3  # the most that an entity keeps when it plays a newcomer


class Examples(NamedTuple):
    features: NDArray[np.float16]  # [questions, SHORTLIST, FEATURES]
    present: Flags  # [questions, SHORTLIST]
    right: Flags  # [questions, SHORTLIST]
    relation: Ints
    hidden: Ints  # answers, in the shortlist or not
    subject: Ints

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        """Empties `parts` as it goes, so that the features are never held twice."""
        end = sum(len(part.hidden) for part in parts)
        joined = [np.empty((end, *one.shape[1:]), one.dtype) for one in parts[0]]
        while parts:
            part: tuple[NDArray[Any], ...] = parts.pop()
            size = len(part[0])
            for column, values in zip(joined, part, strict=True):
                column[end - size : end] = values
            end -= size
        return cls._make(joined)

    def for_evidence(self) -> "Examples":
        """Without what the evidence tower cannot learn from, which halves the memory."""
        useful = self.right.any(1)
        narrow = self._replace(features=self.features[:, :, FROM_EVIDENCE])
        return Examples._make(column[useful] for column in narrow)


class Source(NamedTuple):
    """A graph and a model that have not seen the hidden facts."""

    graph: Graph
    statistics: Statistics
    trained: Trained | None = None
    ids: ModelIds | None = None
    newcomers: Newcomers = NO_NEWCOMERS

    def bare(self) -> "Source":
        """As for entities that the model knows nothing of."""
        return Source(self.graph, self.statistics)

    def with_newcomers(self, unlearnt: Ints) -> "Source":
        """The entities that were not trained on are embedded as newcomers, and so are these."""
        if not (self.trained and self.trained.words and self.trained.encoder):
            return self
        words, ids = self.trained.words, Featuriser(*self).ids
        ids = ids._replace(rows=ids.rows.copy(), entities=ids.entities.copy())
        ids.rows[unlearnt] = ids.entities[unlearnt] = -1
        entities = np.flatnonzero((ids.rows[:-1] < 0) & (words.scales[: self.graph.entities] > 0))
        vectors = np.empty((len(entities), self.trained.scorer.width), np.float32)
        newcomers = Newcomers(entities, words.take(entities), vectors)
        encode(self.trained, self.graph, ids, newcomers, np.arange(len(entities)))
        return self._replace(ids=ids, newcomers=newcomers)

    def askable(self) -> Flags:
        """The entities that something is known of."""
        askable: Flags = self.graph.degree > 0
        askable[self.newcomers.entities] = True
        return askable

    def featurise(
        self, subjects: Ints, relations: Ints, answers: list[Ints], evidence_only: bool = False
    ) -> Examples:
        """With `evidence_only`, the network helps to choose the candidates, and that is all."""
        count = len(subjects)
        examples = Examples(
            np.empty((count, SHORTLIST, FEATURES), np.float16),
            np.empty((count, SHORTLIST), np.bool_),
            np.zeros((count, SHORTLIST), np.bool_),
            relations,
            np.fromiter(map(len, answers), np.int64, count),
            subjects,
        )
        featuriser = Featuriser(*self)
        make_lists = featuriser.evidence if evidence_only else featuriser.shortlists

        def fill(start: int) -> None:
            rows = slice(start, start + BATCH)
            lists = make_lists(subjects[rows], relations[rows])
            examples.features[rows], examples.present[rows] = lists.features, lists.candidates >= 0
            for at, candidates in enumerate(lists.candidates, start):
                examples.right[at] = (candidates[:, None] == answers[at]).any(1)

        in_threads(fill, range(0, count, BATCH))
        return examples

    def ask_edges(self, edges: Ints) -> Examples:
        """A question for each edge, which answers it."""
        subjects, relations, answers = edges.T.copy()
        return self.featurise(subjects, relations, list(answers[:, None]))

    def answerable(
        self,
        hidden: Ints,
        most: int,
        rng: np.random.Generator,
        about: Flags | None = None,
        evidence_only: bool = False,
    ) -> Examples:
        """Up to `most` questions that the `hidden` facts answer, perhaps only `about` some."""
        questions = Questions.of(hidden)
        askable = self.askable()[questions.subjects]
        if about is not None:
            askable &= about[questions.subjects]
        chosen = rng.permutation(np.flatnonzero(askable))[:most]
        answers = [questions.answers(at) for at in chosen]
        return self.featurise(
            questions.subjects[chosen], questions.relations[chosen], answers, evidence_only
        )

    def unanswerable(self, subjects: Ints, relations: Ints, hidden: Ints) -> Examples:
        """Those of the questions that no `hidden` fact answers."""
        answered = Questions.of(hidden)
        kept = ~np.isin(subjects << 32 | relations, answered.subjects << 32 | answered.relations)
        kept &= self.askable()[subjects]
        return self.featurise(subjects[kept], relations[kept], [np.empty(0, np.int64)] * kept.sum())

    def misfits(self, subjects: Ints, relations: Ints, hidden: Ints) -> Examples:
        """Unanswerable questions that have no known answer either."""
        pairs = zip(subjects.tolist(), relations.tolist(), strict=True)
        blank = np.array([not len(self.graph.answers(*pair)) for pair in pairs], np.bool_)
        return self.unanswerable(subjects[blank], relations[blank], hidden)


class Fold(NamedTuple):
    source: Source
    hidden: Ints
    newcomers: Flags


def hide_newcomers(
    facts: Ints, entities: int, share: float, fewest_kept: int, rng: np.random.Generator
) -> tuple[Flags, Flags]:
    """Choose entities to look newly met. Returns them, and the facts hidden to that end."""
    degree = np.bincount(facts[:, ::2].ravel(), minlength=entities)
    usual = degree <= np.quantile(degree[degree > 0], 0.9)
    newcomers = (rng.random(entities) < share) & usual & (degree > 1)
    kept = rng.integers(fewest_kept, NEWCOMER_FACTS + 1, entities).clip(max=degree - 1)
    order = rng.permutation(2 * len(facts))
    ends = facts[:, ::2].ravel()
    order = order[np.argsort(ends[order], kind="stable")]
    place = np.empty_like(order)
    place[order] = np.arange(len(order)) - (np.cumsum(degree) - degree)[ends[order]]
    surplus = newcomers[ends] & (place >= kept[ends])
    return newcomers, surplus[::2] | surplus[1::2]


def typical_facts(train: Ints, valid: Ints, rng: np.random.Generator) -> Flags:
    """The training facts that resemble the held-out ones, in whether another fact joins their ends.

    A random hold-out makes that all of them. A user's own may have far fewer such facts.
    """

    def pairs(facts: Ints) -> Ints:
        ends: Ints = facts[:, ::2].min(1) << 32 | facts[:, ::2].max(1)
        return ends

    linked, group, counts = np.unique(pairs(train), return_inverse=True, return_counts=True)
    doubled = counts[group] > 1
    expected, found = doubled.mean() * len(valid), np.isin(pairs(valid), linked).sum()
    kept = (found + 10) / (expected + 10)
    return ~doubled | (rng.random(len(train)) < (kept if kept < 0.5 else 1))
