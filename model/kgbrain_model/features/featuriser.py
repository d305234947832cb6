"""From questions to shortlists with features. Serving and the fuser's training both use this."""

import threading
from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Flags, Floats, Ints, kernel
from kgbrain_model.features.candidates import describe_candidates
from kgbrain_model.features.columns import FEATURES
from kgbrain_model.features.embeddings import Embeddings, add_embedding_features
from kgbrain_model.features.nearness import spread_nearness
from kgbrain_model.features.paths import follow_paths
from kgbrain_model.features.shortlist import BY_NETWORK, BY_PRIOR, SHORTLIST, choose
from kgbrain_model.features.stars import follow_stars
from kgbrain_model.features.statistics import Rules, Statistics
from kgbrain_model.features.workspace import Workspace, begin
from kgbrain_model.graph.index import Graph, Index, holds, span
from kgbrain_model.inference.runtime import Scorer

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
    # [B, entities]: the order of everything outside the shortlist. For a subject with an embedding,
    # only the columns of entities with one count, and the rest may be missing.
    base: Floats


@kernel
def _gather(index: Index, rules: Rules, subject: int, relation: int, work: Workspace) -> float:
    begin(index, subject, relation, work)
    follow_paths(index, rules, subject, relation, work)
    spread_nearness(index, subject, relation, work)
    return follow_stars(index, subject, relation, work)


@kernel
def _list_evidence(
    index: Index,
    statistics: Statistics,
    subjects: Ints,
    relations: Ints,
    wanted: Ints,
    embedded: int,
    work: Workspace,
    lists: Shortlists,
) -> None:
    rules, signatures = statistics
    for at in range(len(subjects)):
        subject, relation, row = subjects[at], relations[at], lists.candidates[at]
        peers_asked = _gather(index, rules, subject, relation, work)
        base, by_score = lists.base[at], BY_PRIOR
        if subject < embedded:
            base, by_score = base[:embedded], BY_NETWORK
        row[:] = -1
        size = choose(index, signatures, subject, relation, base, by_score, work, row)
        if len(wanted) and not (row == wanted[at]).any():
            size = min(size + 1, SHORTLIST)
            row[size - 1] = wanted[at]
        describe_candidates(
            index, signatures, subject, relation, peers_asked, row[:size], work, lists.features[at]
        )


@kernel
def list_embedding_features(
    index: Index,
    memory: Index,
    embeddings: Embeddings,
    subjects: Ints,
    relations: Ints,
    reranked: Floats,
    lists: Shortlists,
) -> None:
    """The network's scores are `reranked`: [B, SHORTLIST]. If that is empty, they are the base."""
    embedded, network = len(embeddings.codes), np.empty(SHORTLIST, np.float32)
    for at in range(len(subjects)):
        subject, relation, row = subjects[at], relations[at], lists.candidates[at]
        if subject >= embedded:
            continue
        low, high = span(memory, subject, relation)
        network[:] = np.nan
        for place, entity in enumerate(row):
            if 0 <= entity < embedded:
                # What the network merely memorised is no opinion.
                if holds(memory.keys, low, high, relation << 32 | entity):
                    lists.withdrawn[at, place] = True
                else:
                    network[place] = (
                        reranked[at, place] if len(reranked) else lists.base[at, entity]
                    )
        add_embedding_features(
            index, embeddings, subject, relation, row, network, lists.features[at]
        )


_NOBODY, NOT_RERANKED = np.empty(0, np.int64), np.empty((0, SHORTLIST), np.float32)


class Featuriser:
    """Several threads may use it at once, while the graph does not change."""

    def __init__(self, graph: Graph, statistics: Statistics, trained: Trained | None) -> None:
        self.graph, self.statistics, self.trained = graph, statistics, trained
        self.embedded = len(trained.embeddings.codes) if trained else 0
        self._scratch = threading.local()
        self._priors: dict[int, Floats] = {}

    def graph_changed(self) -> None:
        self._priors.clear()

    def banned(self, subject: int, relation: int) -> int:
        """The subject, unless this relation joins entities to themselves; else -1."""
        return -1 if self.statistics.signatures.reflexive[relation] else subject

    def gather(self, subject: int, relation: int) -> Workspace:
        """The subject's paths and stars, until this thread's next question."""
        work = self._workspace()
        _gather(self.graph.index, self.statistics.rules, subject, relation, work)
        return work

    def shortlists(self, subjects: Ints, relations: Ints, wanted: Ints = _NOBODY) -> Shortlists:
        """With `wanted`, each list holds that entity too, in place of its last if need be."""
        count, index, work = len(subjects), self.graph.index, self._workspace()
        lists = Shortlists(
            np.empty((count, SHORTLIST), np.int64),
            np.zeros((count, SHORTLIST, FEATURES), np.float32),
            np.zeros((count, SHORTLIST), np.bool_),
            self._base_scores(subjects, relations),
        )
        asked = subjects, relations
        _list_evidence(index, self.statistics, *asked, wanted, self.embedded, work, lists)
        if self.trained:
            scorer, embeddings, memory = self.trained
            reranked = NOT_RERANKED
            if scorer.reranks:  # the scores of stand-ins for new entities are not read
                last = self.embedded - 1
                known = subjects.clip(0, last), relations, lists.candidates.clip(0, last)
                reranked = scorer.rerank(*known)
            list_embedding_features(index, memory.index, embeddings, *asked, reranked, lists)
        return lists

    def _workspace(self) -> Workspace:
        work: Workspace | None = getattr(self._scratch, "work", None)
        if work is None or len(work.row_of) < self.graph.entities:
            work = self._scratch.work = Workspace.sized(len(self.graph.index.degree))
        return work

    def _base_scores(self, subjects: Ints, relations: Ints) -> Floats:
        if self.trained and max(subjects.tolist()) < self.embedded:
            return self.trained.scorer.retrieve(subjects, relations)
        base = np.empty((len(subjects), self.graph.entities), np.float32)
        embedded = subjects < self.embedded
        if self.trained and embedded.any():
            scores = self.trained.scorer.retrieve(subjects[embedded], relations[embedded])
            base[embedded, : self.embedded] = scores
        for at in np.flatnonzero(~embedded).tolist():
            base[at] = self._prior(int(relations[at]))
        return base

    def _prior(self, relation: int) -> Floats:
        """For a subject with no embedding: the relation's commonest answers first."""
        if (prior := self._priors.get(relation)) is None:
            if len(self._priors) * self.graph.entities > MOST_CACHED_PRIORS:
                self._priors.clear()
            popularity = self.graph.answer_counts(relation ^ 1) + 1e-3 * np.log1p(self.graph.degree)
            prior = self._priors[relation] = np.log1p(popularity).astype(np.float32)
        return prior
