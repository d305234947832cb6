import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from kgbrain_model.graph.index import MASK_WORDS, REMOVED, Graph

RELATIONS = (0, 2, 64 * MASK_WORDS)  # the last shares a bit of the mask with the first
facts = st.lists(
    st.tuples(st.integers(0, 7), st.sampled_from(RELATIONS), st.integers(0, 7)), max_size=30
)


def rows(some):
    return np.array(some, np.int64).reshape(-1, 3)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(facts, st.lists(st.tuples(st.booleans(), facts), max_size=6))
def test_the_index_holds_what_a_set_would_after_any_writes(first, writes):
    graph, expected = Graph(rows(first), 8), set(first)
    for adding, some in writes:
        values = np.full(len(some), 0 if adding else REMOVED, np.int32)
        graph.update(rows(some), np.zeros(len(some), np.bool_), values)
        if len(some) % 3 == 0:
            graph.repack()
        expected = expected | set(some) if adding else expected - set(some)
    for entity in range(8):
        for relation in RELATIONS:
            tails = sorted(t for h, r, t in expected if (h, r) == (entity, relation))
            heads = sorted(h for h, r, t in expected if (t, r) == (entity, relation))
            assert graph.answers(entity, relation).tolist() == tails
            assert graph.answers(entity, relation + 1).tolist() == heads


def test_a_hub_that_grows_one_fact_at_a_time_takes_linear_room():
    graph = Graph(rows([]), 1)
    for entity in range(1, 3000):
        graph.make_room(entity + 1)
        graph.add(rows([(0, 0, entity)]))
    assert len(graph.answers(0, 0)) == 2999
    assert len(graph.index.keys) < 10 * 3000
