"""Keeping a brain in step with its replica."""

import pytest

from kgbrain.answering import brain
from kgbrain.engine.model_swap import ModelSwap
from kgbrain.registry.versions import Registry
from kgbrain.settings import AnswerSettings
from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from kgbrain.store.reset import reset
from kgbrain.store.writes import Write
from tests.service.store.writing import fact, write


@pytest.fixture
def replica(tmp_path):
    with open_store(tmp_path, None) as store:
        yield Replica(store)


def test_a_restore_is_followed_though_it_has_removed_the_serving_model(replica, household_model):
    registry = Registry(replica.store)
    registry.adopt(household_model, replica)
    keeper = ModelSwap(replica, registry, AnswerSettings())
    reset(replica.store, Write([fact("cup in sink")]), changes=1)
    registry.remove(keeper.brain.model_id)
    replica.catch_up()
    assert keeper.brain.knowledge.believed() == [("cup", "in", "sink")]
    assert keeper.brain.model_id is None


def test_the_names_of_facts_that_are_gone_do_not_pile_up(replica, monkeypatch):
    monkeypatch.setattr(brain, "SPARE_NAMES", 10)
    keeper = ModelSwap(replica, Registry(replica.store), AnswerSettings())
    for n in range(20):
        write(replica, "replace", f"robot sees face{n}", ttl=600)
    keeper.refresh_model()
    assert set(keeper.brain.predictor.vocabulary.entities) == {"robot", "face19"}


def test_writes_between_the_slices_of_a_snapshot_reach_the_new_brain(
    replica, household_model, monkeypatch
):
    write(replica, "add", "mug in sink", "cup in hall", "jug in shed")
    registry = Registry(replica.store)
    keeper = ModelSwap(replica, registry, AnswerSettings())
    registry.adopt(household_model, replica)

    def with_writes_between(names, handle):
        monkeypatch.undo()
        handle(names[:1])
        write(replica, "replace", "mug in hall", "jug in sink", "pan in sink")
        handle(names[1:])
        write(replica, "retract", "cup in hall")

    monkeypatch.setattr(replica, "in_slices", with_writes_between)
    keeper.refresh_model()
    predictor = keeper.brain.predictor
    edges = predictor.vocabulary.encode(replica.knowledge.believed()).tolist()
    assert keeper.brain.model_id is not None
    assert predictor.graph.degree.sum() == 2 * len(edges) == 6
    assert all(tail in predictor.graph.answers(head, relation) for head, relation, tail in edges)
