"""From questions to shortlists with features. Serving and the fuser's training both use this."""

import threading
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgbrain_model.arrays import Flags, Floats, Ints, kernel
from kgbrain_model.features.candidates import describe_candidates
from kgbrain_model.features.columns import FEATURES
from kgbrain_model.features.embeddings import Embeddings, ModelIds, add_embedding_features
from kgbrain_model.features.mentions import Mentions, mentioned
from kgbrain_model.features.nearness import spread_nearness
from kgbrain_model.features.paths import follow_paths
from kgbrain_model.features.rows import NO_NEWCOMERS, Newcomers, network_row
from kgbrain_model.features.shortlist import BY_NETWORK, BY_PRIOR, SHORTLIST, choose
from kgbrain_model.features.stars import follow_stars
from kgbrain_model.features.statistics import PathTypes, Statistics
from kgbrain_model.features.words import GraphWords, add_word_features
from kgbrain_model.features.workspace import Workspace, begin
from kgbrain_model.graph.index import Graph, Index, holds, span
from kgbrain_model.inference.runtime import Encoder, Scorer
from kgbrain_model.threads import cores, meanwhile
from kgbrain_model.words.table import Words

MOST_CACHED_PRIORS = 4_000_000  # numbers
FEWEST_SCORED_ASIDE = 8000  # entities: fewer are scored before another thread could wake


class Trained(NamedTuple):
    """The parts of a model that know only the entities they were trained on."""

    scorer: Scorer
    embeddings: Embeddings
    memory: Graph  # the facts trained into them
    words: Words | None = None  # by row, and then those of names that have none
    mentions: Mentions | None = None
    encoder: Encoder | None = None  # if the network reads words

    @classmethod
    def of(
        cls,
        scorer: Scorer,
        embeddings: Embeddings,
        memory: Graph,
        words: Words | None,
        folder: Path,
    ) -> "Trained":
        mentions = Mentions.of(words, len(embeddings.codes)) if words else None
        encoder = Encoder(folder) if words and scorer.width else None
        return cls(scorer, embeddings, memory, words, mentions, encoder)


class Shortlists(NamedTuple):
    candidates: Ints  # [B, SHORTLIST], padded with -1
    features: Floats  # [B, SHORTLIST, FEATURES]
    withdrawn: Flags  # [B, SHORTLIST]: memorised, and no longer in the graph
    subject_rows: Ints  # [B]: of each subject's embedding, or -1
    relations: Ints  # [B]: by the model's ids
    # [B, …]: the order of everything outside the shortlist. The first columns count: one for each
    # embedding if the subject has one, and else one for each entity of the graph.
    base: Floats
    scored: NDArray[np.int32]  # the entity of each embedding, or -1


@kernel
def rows_of(index: Index, ids: ModelIds, newcomers: Ints, subjects: Ints) -> Ints:
    rows = np.empty(len(subjects), np.int64)
    for at, subject in enumerate(subjects):
        has_lost_all = ids.rows[subject] >= 0 and not index.degree[subject]
        rows[at] = -1 if has_lost_all else network_row(ids, newcomers, subject)
    return rows


@kernel
def _gather(
    index: Index, path_types: PathTypes, subject: int, relation: int, work: Workspace
) -> None:
    begin(index, subject, relation, work)
    follow_paths(index, path_types, subject, relation, work)
    spread_nearness(index, subject, relation, work)
    work.peers_asked[0] = follow_stars(index, subject, relation, work)


@kernel
def _list_evidence(
    index: Index,
    statistics: Statistics,
    subjects: Ints,
    relations: Ints,
    wanted: Ints,
    by_words: Ints,
    ids: ModelIds,
    work: Workspace,
    is_gathered: bool,
    lists: Shortlists,
) -> None:
    path_types, signatures = statistics
    for at in range(len(subjects)):
        subject, relation, row = subjects[at], relations[at], lists.candidates[at]
        if not is_gathered:
            _gather(index, path_types, subject, relation, work)
        scored, learnt, by_score = lists.scored[:0], len(ids.rows) - 1, BY_PRIOR
        base = lists.base[at, :learnt]
        if lists.subject_rows[at] >= 0:
            scored, learnt, by_score = lists.scored, len(ids.entities), BY_NETWORK
            base = lists.base[at, : len(scored)]
        row[:] = -1
        sources = base, scored, learnt, by_score, by_words[at]
        size = choose(index, signatures, subject, relation, *sources, work, row)
        if len(wanted) and not (row == wanted[at]).any():
            size = min(size + 1, SHORTLIST)
            row[size - 1] = wanted[at]
        describe_candidates(
            index, signatures, subject, relation, row[:size], work, lists.features[at]
        )


@kernel
def list_embedding_features(
    index: Index,
    memory: Index,
    embeddings: Embeddings,
    ids: ModelIds,
    newcomers: Ints,
    subjects: Ints,
    relations: Ints,
    reranked: Floats,
    lists: Shortlists,
) -> None:
    """The network's scores are `reranked`: [B, SHORTLIST]. If that is empty, they are the base."""
    network = np.empty(SHORTLIST, np.float32)
    for at in range(len(subjects)):
        if lists.subject_rows[at] < 0:
            continue
        candidates = lists.candidates[at]
        low, high = 0, 0
        if lists.subject_rows[at] < len(ids.entities):
            low, high = span(memory, lists.subject_rows[at], lists.relations[at])
        network[:] = np.nan
        for place, entity in enumerate(candidates):
            row = network_row(ids, newcomers, entity) if entity >= 0 else -1
            if row < 0:
                continue
            # What the network merely memorised is no evidence.
            if holds(memory.keys, low, high, lists.relations[at] << 32 | row):
                lists.withdrawn[at, place] = True
            else:
                network[place] = reranked[at, place] if len(reranked) else lists.base[at, row]
        add_embedding_features(
            index,
            embeddings,
            ids,
            subjects[at],
            relations[at],
            candidates,
            network,
            lists.features[at],
        )


_NOBODY, NOT_RERANKED = np.empty(0, np.int64), np.empty((0, SHORTLIST), np.float32)

_scratch = threading.local()  # a thread's workspace serves every graph


class Featuriser:
    """Takes and gives the graph's ids. Threads may share it, while the graph does not change."""

    def __init__(
        self,
        graph: Graph,
        statistics: Statistics,
        trained: Trained | None,
        ids: ModelIds | None = None,
        newcomers: Newcomers = NO_NEWCOMERS,
    ) -> None:
        """Without `ids`, the graph is numbered as the model is."""
        self.graph, self.statistics, self.trained = graph, statistics, trained
        self.newcomers = newcomers
        self._token = object()  # tells its questions from those of other graphs
        embedded = len(trained.embeddings.codes) if trained else 0
        self.ids = ids or ModelIds.same(
            graph.entities, embedded, len(statistics.signatures.fan_out)
        )
        self._priors: tuple[int, dict[int, Floats]] = graph.version, {}

    def banned(self, subject: int, relation: int) -> int:
        """The subject, unless this relation joins entities to themselves; else -1."""
        return -1 if self.statistics.signatures.reflexive[relation] else subject

    def is_withdrawn(self, subject: int, relation: int, answer: int) -> bool:
        """Whether the network has memorised this fact, which the graph does not hold."""
        row, answer_row = self.ids.rows.item(subject), self.ids.rows.item(answer)
        if not self.trained or row < 0:
            return False
        return answer_row in self.trained.memory.answers(row, self.ids.relations.item(relation))

    def gather(self, subject: int, relation: int) -> Workspace:
        """The subject's paths and stars, until this thread's next question."""
        work, asked = self._workspace(), (self._token, self.graph.version, subject, relation)
        if _scratch.holds != asked:  # an explanation follows its ranking
            _gather(self.graph.index, self.statistics.path_types, subject, relation, work)
            _scratch.holds = asked
        return work

    @property
    def words(self) -> GraphWords | None:
        if not (self.trained and self.trained.words):
            return None
        return GraphWords(self.ids, self.trained.words, *self.newcomers[:2])

    @property
    def scored(self) -> NDArray[np.int32]:
        """The entity of each of the network's scores, or -1."""
        learnt, new = self.ids.entities, self.newcomers.entities
        return np.concatenate([learnt, new.astype(np.int32)]) if len(new) else learnt

    def shortlists(self, subjects: Ints, relations: Ints, wanted: Ints = _NOBODY) -> Shortlists:
        """With `wanted`, each list holds that entity too, in place of its last if need be."""
        lists = self.evidence(subjects, relations, wanted)
        if self.trained:
            scorer, embeddings, memory, *_ = self.trained
            reranked = NOT_RERANKED
            if scorer.reranks:  # the scores of stand-ins for new entities are not read
                listed = self.ids.rows[lists.candidates].clip(0).astype(np.int64)
                reranked = scorer.rerank(lists.subject_rows.clip(0), lists.relations, listed)
            model = memory.index, embeddings, self.ids, self.newcomers.entities
            list_embedding_features(self.graph.index, *model, subjects, relations, reranked, lists)
        return lists

    def evidence(self, subjects: Ints, relations: Ints, wanted: Ints = _NOBODY) -> Shortlists:
        """The same lists, with only the columns FROM_EVIDENCE."""
        count, index, work = len(subjects), self.graph.index, self._workspace()
        rows, model_relations = self.subject_rows(subjects), self.ids.relations[relations]
        score = partial(self._base_scores, rows, model_relations, relations)
        is_shared = self._scores_aside(count)
        if is_shared:
            scoring = meanwhile(score)
            _gather(index, self.statistics.path_types, subjects.item(), relations.item(), work)
        asked, words = (subjects, relations), self.words
        by_words = np.empty((count, 0, 0), np.int64)
        if words and self.trained and self.trained.mentions:
            by_words = mentioned(index, words, self.trained.mentions, *asked)
        lists = Shortlists(
            np.empty((count, SHORTLIST), np.int64),
            np.zeros((count, SHORTLIST, FEATURES), np.float32),
            np.zeros((count, SHORTLIST), np.bool_),
            rows,
            model_relations,
            scoring.result() if is_shared else score(),
            self.scored,
        )
        statistics, ids = self.statistics, self.ids
        _list_evidence(index, statistics, *asked, wanted, by_words, ids, work, is_shared, lists)
        _scratch.holds = self._token, self.graph.version, subjects.item(-1), relations.item(-1)
        if words:
            add_word_features(index, words, *asked, lists.candidates, lists.features)
        return lists

    def retrieve(self, rows: Ints, model_relations: Ints) -> Floats:
        """[B, len(scored)]: the scorer's scores for subjects that have rows."""
        assert self.trained
        if not len(self.newcomers.entities):
            return self.trained.scorer.retrieve(rows, model_relations)
        return self.trained.scorer.retrieve_with(self.newcomers.vectors, rows, model_relations)

    def drop_cache(self) -> None:
        self._priors, self.newcomers = (self.graph.version, {}), NO_NEWCOMERS

    def subject_rows(self, subjects: Ints) -> Ints:
        """Of their embeddings, or -1. That of a subject whose facts are all gone is not used."""
        if not self.trained:
            return np.full(len(subjects), -1)
        return rows_of(self.graph.index, self.ids, self.newcomers.entities, subjects)

    def _scores_aside(self, questions: int) -> bool:
        """A lone question leaves a core idle, on which the network can score."""
        return questions == 1 and len(self.ids.entities) >= FEWEST_SCORED_ASIDE and cores() > 1

    def _workspace(self) -> Workspace:
        work: Workspace | None = getattr(_scratch, "work", None)
        if work is None or len(work.row_of) <= self.graph.entities:
            work = _scratch.work = Workspace.sized(len(self.graph.index.degree))
            _scratch.holds = None
        return work

    def _base_scores(self, rows: Ints, model_relations: Ints, relations: Ints) -> Floats:
        if self.trained and min(rows.tolist()) >= 0:
            return self.retrieve(rows, model_relations)
        entities, embedded = self.graph.entities, rows >= 0
        base = np.empty((len(rows), max(entities, len(self.scored))), np.float32)
        if self.trained and embedded.any():
            scores = self.retrieve(rows[embedded], model_relations[embedded])
            base[embedded, : scores.shape[1]] = scores
        for at in np.flatnonzero(~embedded).tolist():
            base[at, :entities] = self._prior(int(relations[at]))
        return base

    def _prior(self, relation: int) -> Floats:
        """For a subject with no embedding: the relation's commonest answers first."""
        version, priors = self._priors
        if version != self.graph.version or len(priors) * self.graph.entities > MOST_CACHED_PRIORS:
            _, priors = self._priors = self.graph.version, {}
        if (prior := priors.get(relation)) is None:
            popularity = self.graph.answer_counts(relation ^ 1) + 1e-3 * np.log1p(self.graph.degree)
            prior = priors[relation] = np.log1p(popularity).astype(np.float32)
        return prior
