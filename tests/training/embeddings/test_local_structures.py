import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from kgbrain_model.graph.vocabulary import both_ways
from kgbrain_training.embeddings import local_structures
from kgbrain_training.embeddings.local_structures import LocalStructures
from tests.model.networks.literal import all_cycles, all_triangles, random_edges

KINDS = [(LocalStructures.cycles, all_cycles), (LocalStructures.triangles, all_triangles)]

MEASURE = """
import sys, time
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from kgbrain_model.graph.vocabulary import Vocabulary, both_ways
from kgbrain_training.embeddings.local_structures import LocalStructures
from kgbrain_training.data.folder import read_training_data

facts = read_training_data(Path(sys.argv[1])).facts
names = Vocabulary.of(facts)
finder = LocalStructures(both_ways(names.encode(facts)), len(names.entities))
found = len(finder.cycles(64)), len(finder.triangles(64))
print(*found, time.process_time(), getrusage(RUSAGE_SELF).ru_maxrss * 1024)
"""


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("find", "brute_force"), KINDS)
def test_below_the_cap_every_structure_is_found_once(find, brute_force, seed, monkeypatch):
    monkeypatch.setattr(local_structures, "PROBES_AT_ONCE", 50)
    edges = random_edges(seed, facts=4 + 4 * seed, entities=10)
    found = find(LocalStructures(edges, 12), 10_000)
    assert sorted(map(tuple, found.tolist())) == sorted(brute_force(edges))


@pytest.mark.parametrize(("find", "brute_force"), KINDS)
def test_an_entity_keeps_distinct_real_structures_up_to_the_cap(find, brute_force):
    edges = random_edges(1, facts=60, entities=6)
    found, real = find(LocalStructures(edges, 6), 5), brute_force(edges)
    assert len(set(map(tuple, found.tolist())) & set(real)) == len(found)
    assert Counter(edges[found[:, 0], 0].tolist()) == dict.fromkeys(range(6), 5)


@pytest.mark.parametrize("facts", [[(0, 0, 0)], [(0, 0, 1), (1, 0, 2)]], ids=["loop", "chain"])
def test_a_graph_may_have_no_structures(facts):
    finder = LocalStructures(both_ways(np.array(facts)), 3)
    assert (finder.cycles(4).shape, finder.triangles(4).shape) == ((0, 2), (0, 3))


def test_billions_of_structures_between_three_entities_are_never_listed():
    facts = [(a, 2 * r, (a + 1) % 3) for a in range(3) for r in range(50_000)]
    finder = LocalStructures(both_ways(np.array(facts)), 3)
    assert len(finder.cycles(8)) == len(finder.triangles(8)) == 24


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has another unit")
def test_fb15k_237_takes_under_30_cpu_seconds_and_2_gb(shared_data):
    command = [sys.executable, "-c", MEASURE, shared_data / "fb15k-237"]
    cycles, triangles, seconds, memory = map(float, subprocess.check_output(command).split())
    assert min(cycles, triangles) > 100_000
    assert seconds < 30
    assert memory < 2e9
