"""From questions to shortlists with features. Serving and the fuser's training both use this."""

from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Flags, Floats, Ints, kernel
from kgbrain_model.evidence.candidates import describe_candidates
from kgbrain_model.evidence.columns import FEATURES
from kgbrain_model.evidence.nearness import spread_nearness
from kgbrain_model.evidence.opinions import Embeddings, add_opinions
from kgbrain_model.evidence.paths import follow_paths
from kgbrain_model.evidence.shortlist import BY_NETWORK, BY_PRIOR, SHORTLIST, choose
from kgbrain_model.evidence.stars import follow_stars
from kgbrain_model.evidence.statistics import Statistics
from kgbrain_model.evidence.workspace import Workspace, clear
from kgbrain_model.graph import Graph, Index, holds, span
from kgbrain_model.runtime import Scorer

MOST_CACHED_PRIORS = 4_000_000  # numbers


class Trained(NamedTuple):
    """The parts of a model that know only the entities they were trained on."""

    scorer: Scorer
    embeddings: Embeddings
    memory: Graph  # the facts trained into them


class Shortlists(NamedTuple):
    candidates: Ints  # [B, SHORTLIST], padded with -1
    features: Floats  # [B, SHORTLIST, FEATURES]
    withdrawn: Flags  # [B, SHORTLIST]: memorised, and no longer in the graph
    base: list[Floats]  # [B][entities]: the order of everything outside the shortlist


@kernel
def flag_answers(index: Index, subject: int, relation: int, entities: Ints, out: Flags) -> None:
    low, high = span(index, subject, relation)
    for at in range(len(entities)):
        out[at] = holds(index.keys, low, high, relation << 32 | entities[at])


class Featuriser:
    """Has scratch memory, so one serves one thread."""

    def __init__(self, graph: Graph, statistics: Statistics, trained: Trained | None) -> None:
        self.graph, self.statistics, self.trained = graph, statistics, trained
        self.embedded = len(trained.embeddings.entities) if trained else 0
        self.work = Workspace.sized(len(graph.index.degree))
        self._priors: dict[int, Floats] = {}

    def graph_changed(self) -> None:
        self._priors.clear()
        if len(self.work.row_of) < self.graph.entities:
            self.work = Workspace.sized(len(self.graph.index.degree))

    def banned(self, subject: int, relation: int) -> int:
        """The subject, unless this relation joins entities to themselves; else -1."""
        return -1 if self.statistics.signatures.reflexive[relation] else subject

    def gather(self, subject: int, relation: int) -> float:
        """Leave the subject's paths and stars in `work`."""
        clear(self.work)
        follow_paths(self.graph.index, self.statistics.rules, subject, relation, self.work)
        spread_nearness(self.graph.index, subject, relation, self.work)
        return follow_stars(self.graph.index, subject, relation, self.work)

    def shortlists(self, subjects: Ints, relations: Ints, wanted: Ints | None = None) -> Shortlists:
        """With `wanted`, each list holds that entity too, in place of its last if need be."""
        count = len(subjects)
        lists = Shortlists(
            np.full((count, SHORTLIST), -1),
            np.zeros((count, SHORTLIST, FEATURES), np.float32),
            np.zeros((count, SHORTLIST), np.bool_),
            self._base_scores(subjects, relations),
        )
        index, signatures = self.graph.index, self.statistics.signatures
        questions = zip(subjects.tolist(), relations.tolist(), strict=True)
        for at, (subject, relation) in enumerate(questions):
            peers_asked = self.gather(subject, relation)
            row, base = lists.candidates[at], lists.base[at]
            by_score = BY_NETWORK if subject < self.embedded else BY_PRIOR
            size = choose(index, signatures, subject, relation, base, by_score, self.work, row)
            if wanted is not None and wanted[at] not in row:
                size = min(size + 1, SHORTLIST)
                row[size - 1] = wanted[at]
            chosen, features = row[:size], lists.features[at]
            describe_candidates(
                index, signatures, subject, relation, peers_asked, chosen, self.work, features
            )
            if self.trained and subject < self.embedded:
                scorer, embeddings, memory = self.trained
                withdrawn = lists.withdrawn[at, :size]
                flag_answers(memory.index, subject, relation, chosen, withdrawn)
                # What the network merely memorised is no opinion.
                judged = ~withdrawn & (chosen < self.embedded)
                network = np.full(size, np.nan, np.float32)
                network[judged] = scorer.rescore(subject, relation, chosen[judged], lists.base[at])
                add_opinions(index, embeddings, subject, relation, chosen, network, features)
        return lists

    def _base_scores(self, subjects: Ints, relations: Ints) -> list[Floats]:
        has_embedding = subjects < self.embedded
        rows = iter(())
        if self.trained and has_embedding.any():
            scores = self.trained.scorer.retrieve(subjects[has_embedding], relations[has_embedding])
            if new := self.graph.entities - self.embedded:
                last = scores.min(1, keepdims=True) - 1
                scores = np.concatenate([scores, last.repeat(new, 1)], axis=1)
            rows = iter(scores)
        return [
            next(rows) if scored else self._prior(relation)
            for scored, relation in zip(has_embedding.tolist(), relations.tolist(), strict=True)
        ]

    def _prior(self, relation: int) -> Floats:
        """For a subject with no embedding: the relation's commonest answers first."""
        if relation not in self._priors:
            if len(self._priors) * self.graph.entities > MOST_CACHED_PRIORS:
                self._priors.clear()
            popularity = self.graph.answer_counts(relation ^ 1) + 1e-3 * np.log1p(self.graph.degree)
            self._priors[relation] = np.log1p(popularity).astype(np.float32)
        return self._priors[relation]
