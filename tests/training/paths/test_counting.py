from collections import defaultdict

import numpy as np
import pytest

from kgbrain_model.features.featuriser import Featuriser
from kgbrain_model.features.paths import MOST_EXTENDED, MOST_PER_TYPE
from kgbrain_model.features.workspace import MOST_LINKS
from kgbrain_model.graph.index import Graph
from kgbrain_model.graph.vocabulary import Vocabulary, both_ways
from kgbrain_training.paths.counting import count_statistics
from kgbrain_training.paths.mining import mine_path_types
from tests.graphs import homes


def counted(facts, entities, relations):
    graph, edges = Graph(facts, entities), np.random.default_rng(0).permutation(both_ways(facts))
    path_types = mine_path_types(graph, edges, relations, 10**6)
    return graph, count_statistics(graph, edges, path_types, 10**6)


def types_of(path_types, relation):
    paths = []
    for node in range(path_types.first[relation], path_types.first[relation + 1]):
        before = paths[path_types.parent[node]][0] if path_types.parent[node] >= 0 else ()
        paths.append(((*before, int(path_types.step[node])), node))
    return dict(paths)


@pytest.mark.parametrize("seed", range(3))
def test_counts_match_a_brute_force_search(seed):
    rng = np.random.default_rng(seed)
    facts = np.unique(rng.integers([20, 3, 20], size=(70, 3)) * [1, 2, 1], axis=0)
    _, statistics = counted(facts, 20, 6)
    onward = defaultdict(set)
    for source, relation, target in both_ways(facts).tolist():
        onward[source, relation].add(target)

    def ends(subject, path):
        walks = [(subject,)]
        for step in path:
            walks = [(*w, end) for w in walks for end in onward[w[-1], step] if end not in w]
        return {walk[-1] for walk in walks}

    path_types, types = statistics.path_types, types_of(statistics.path_types, 0)
    subjects = [subject for subject in range(20) if onward[subject, 0]]
    assert len(types) > 20
    for path, node in types.items():
        held = sum(len(ends(one, path) & onward[one, 0]) for one in subjects)
        assert path_types.cases[node].sum() == sum(len(ends(one, path)) for one in subjects)
        assert path_types.held[node].sum() == (held if held >= 2 else 0)


def test_a_planted_triangle_is_found_and_always_holds():
    vocabulary = Vocabulary.of(homes())
    facts = vocabulary.encode(homes())
    _, statistics = counted(facts, len(vocabulary.entities), 2 * len(vocabulary.relations))
    found_in, stored_in, in_room = (
        2 * vocabulary.relations[n] for n in ("found_in", "stored_in", "in_room")
    )
    node = types_of(statistics.path_types, found_in)[stored_in, in_room]
    assert statistics.path_types.held[node].sum() == statistics.path_types.cases[node].sum() == 90


def test_work_at_a_hub_is_bounded():
    spokes = np.arange(2, 20_002)
    facts = np.concatenate(
        [
            np.column_stack([spokes, np.full_like(spokes, 2 * hub), np.full_like(spokes, hub)])
            for hub in (0, 1)
        ]
    )
    graph, edges = Graph(facts, 20_002), np.random.default_rng(0).permutation(both_ways(facts))
    statistics = count_statistics(graph, edges, mine_path_types(graph, edges, 4, 50), 50)
    work = Featuriser(graph, statistics, None).gather(0, 1)
    types = statistics.path_types.first[2] - statistics.path_types.first[1]
    assert 0 < work.walks_of[types] <= types * (MOST_PER_TYPE + MOST_EXTENDED)
    assert work.rows[0] < MOST_LINKS + 1000
