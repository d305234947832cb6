"""Keeping a brain in step with its replica."""

import pytest

from kgbrain.answering import brain
from kgbrain.retrain.registry import Registry
from kgbrain.serving.keeper import Keeper
from kgbrain.settings import AnswerSettings
from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from kgbrain.store.reset import reset
from kgbrain.store.rules import Write
from tests.service.store.writing import fact, write


@pytest.fixture
def replica(tmp_path):
    with open_store(tmp_path, None) as store:
        yield Replica(store)


def test_a_restore_is_followed_though_it_has_removed_the_serving_model(replica, household_model):
    registry = Registry(replica.store)
    registry.adopt(household_model, replica)
    keeper = Keeper(replica, registry, AnswerSettings())
    reset(replica.store, Write([fact("cup in sink")]), changes=1)
    registry.remove(keeper.brain.model_id)
    replica.catch_up()
    assert keeper.brain.knowledge.believed() == [("cup", "in", "sink")]
    assert keeper.brain.model_id is None


def test_the_names_of_facts_that_are_gone_do_not_pile_up(replica, monkeypatch):
    monkeypatch.setattr(brain, "SPARE_NAMES", 10)
    keeper = Keeper(replica, Registry(replica.store), AnswerSettings())
    for n in range(20):
        write(replica, "replace", f"robot sees face{n}", ttl=600)
    keeper.refresh_model()
    assert set(keeper.brain.predictor.vocabulary.entities) == {"robot", "face19"}
