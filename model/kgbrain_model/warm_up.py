"""`python -m kgbrain_model.warm_up` compiles the serving kernels, so that no start waits for it."""

import numpy as np

from kgbrain_model.evidence.opinions import Embeddings, add_opinions
from kgbrain_model.evidence.statistics import Rules, Signatures, Statistics
from kgbrain_model.featuriser import Featuriser, flag_answers
from kgbrain_model.graph import Graph


def compile_kernels() -> None:
    fact = np.array([[0, 0, 1]])
    graph = Graph(fact, 2)
    graph.remove(fact)
    graph.add(fact)
    graph.answers(0, 0)
    first, ids, numbers = np.zeros(3, np.int64), np.zeros(1, np.int64), np.zeros(2, np.float32)
    rules = Rules.uncounted(first, ids, ids)
    statistics = Statistics(rules, Signatures(first, ids, *[numbers] * 4))
    lists = Featuriser(graph, statistics, None).shortlists(ids, ids)
    table = np.ones((2, 2), np.float32)
    add_opinions(
        graph.index, Embeddings.of(table, table), 0, 0, ids, numbers[:1], lists.features[0]
    )
    flag_answers(graph.index, 0, 0, ids, lists.withdrawn[0])


if __name__ == "__main__":
    compile_kernels()
