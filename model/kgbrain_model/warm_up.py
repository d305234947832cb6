"""Compiles or loads the kernels of inference, so that no question waits for it."""

from functools import cache

import numpy as np

from kgbrain_model.counts.guesses import counted_guesses
from kgbrain_model.counts.live import LiveCounts
from kgbrain_model.counts.votes import best_votes
from kgbrain_model.features.embeddings import Embeddings, ModelIds
from kgbrain_model.features.featuriser import (
    NOT_RERANKED,
    Featuriser,
    list_embedding_features,
    rows_of,
)
from kgbrain_model.features.mentions import Mentions, mentioned
from kgbrain_model.features.rows import NO_NEWCOMERS
from kgbrain_model.features.statistics import PathTypes, Signatures, Statistics
from kgbrain_model.features.words import GraphWords, add_word_features, most_alike
from kgbrain_model.graph.index import Graph
from kgbrain_model.inference.ranking import order_by_odds
from kgbrain_model.inference.runtime import combine
from kgbrain_model.words.table import Words


@cache
def compile_kernels() -> None:
    fact = np.array([[0, 0, 1]])
    graph = Graph(fact, 2)
    graph.answers(0, 0)
    first, ids, numbers = np.zeros(3, np.int64), np.zeros(1, np.int64), np.zeros(2, np.float32)
    path_types = PathTypes.uncounted(first, ids, ids)
    statistics = Statistics(path_types, Signatures(first, ids, *[numbers] * 4))
    featuriser = Featuriser(graph, statistics, None)
    featuriser.gather(0, 0)
    lists, table = featuriser.shortlists(ids, ids), np.ones((2, 2), np.float32)
    embeddings = Embeddings.of(table, table)
    same = ModelIds.same(2, 2, 2)
    nobody = NO_NEWCOMERS.entities
    rows_of(graph.index, same, nobody, ids)
    list_embedding_features(
        graph.index, graph.index, embeddings, same, nobody, ids, ids, NOT_RERANKED, lists
    )
    words = GraphWords(same, Words.blank(2, 1), nobody, NO_NEWCOMERS.words)
    add_word_features(graph.index, words, ids, ids, lists.candidates, lists.features)
    most_alike(words, 0, ids)
    mentioned(graph.index, words, Mentions.of(words.learnt, 2), ids, ids)
    order_by_odds(lists.candidates, np.zeros(lists.candidates.shape), lists.withdrawn)
    combine(table, table)
    counts = LiveCounts(graph)
    counted_guesses(counts, 0, 0)
    counts.agreement(0, 0)
    best_votes(graph.index, 0, 0, [], np.empty(0), 0)
    counts.overlap(0, 0)
    counts.foreign_types(0, [1], 0)
    counts.ends_of(0, (0,))
    counts.path_record((0,), 0)
    counts.has_precedent((0,), 0)
