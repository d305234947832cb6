"""Counts how often each path type holds, with the very walk that serves questions."""

import numpy as np
from scipy import sparse

from kgbrain_model.arrays import Ints
from kgbrain_model.features.paths import follow_paths
from kgbrain_model.features.statistics import PathTypes, Signatures, Statistics
from kgbrain_model.features.workspace import Workspace, begin
from kgbrain_model.graph.index import Graph
from kgbrain_model.threads import cores, in_threads
from kgbrain_training.paths.mining import fair_shares

MOST_COMPANIONS = 256  # relations kept in one relation's signature


def count_statistics(graph: Graph, edges: Ints, path_types: PathTypes, sampled: int) -> Statistics:
    """`edges` are the graph's, both ways and shuffled; about `sampled` questions are walked."""
    relations = len(path_types.first) - 1
    keys = edges[:, 0] << 32 | edges[:, 1]
    _, first, answers = np.unique(keys, return_index=True, return_counts=True)
    single = np.bincount(edges[first[answers == 1], 1], minlength=relations)
    questions = edges[np.sort(first), :2]
    groups = fair_shares(questions[:, 1], relations, sampled)
    totals = np.zeros((len(path_types.step), 2, 4))

    def count(share: range) -> None:
        work = Workspace.sized(graph.entities)
        for relation in share:
            own = totals[path_types.first[relation] : path_types.first[relation + 1]]
            for subject in questions[groups[relation], 0].tolist():
                begin(graph.index, subject, relation, work)
                types = follow_paths(graph.index, path_types, subject, relation, work)
                own[:types] += work.tally[:types]

    shares = min(relations, 4 * cores())
    in_threads(count, (range(at, relations, shares) for at in range(shares)))
    cases, held, mass, mass_held = totals.transpose(2, 0, 1)
    held = np.where(held.sum(1, keepdims=True) >= 2, held, 0)
    counted = path_types._replace(
        held=held.astype(np.int64, order="C"),
        cases=cases.astype(np.int64, order="C"),
        hit_rate=(mass_held / (mass + 1)).astype(np.float32, order="C"),
    )
    return Statistics(counted, _signatures(edges, questions, single, graph.entities))


def _signatures(edges: Ints, questions: Ints, single: Ints, entities: int) -> Signatures:
    """`single` counts each relation's questions that have exactly one answer."""
    relations = len(single)
    has = sparse.csr_array((np.ones(len(questions)), questions.T), shape=(entities, relations))
    together = (has.T @ has).tocsr()
    together.sort_indices()
    subjects = np.bincount(questions[:, 1], minlength=relations)
    others, chances = [], []
    for relation in range(relations):
        row = slice(*together.indptr[relation : relation + 2])
        chance = together.data[row] / (subjects[together.indices[row]] + 1)
        best = np.argsort(-chance, kind="stable")[:MOST_COMPANIONS]
        others.append(together.indices[row][best])
        chances.append(chance[best])
    facts = np.bincount(edges[:, 1], minlength=relations)
    loops = np.bincount(edges[edges[:, 0] == edges[:, 2], 1], minlength=relations)
    return Signatures(
        np.cumsum([0, *map(len, others)]),
        np.concatenate(others).astype(np.int64),
        np.concatenate(chances).astype(np.float32),
        (facts / np.maximum(subjects, 1)).astype(np.float32),
        (loops / np.maximum(facts, 1)).astype(np.float32),
        (single[np.arange(relations) ^ 1] / (facts + 1)).astype(np.float32),
    )
