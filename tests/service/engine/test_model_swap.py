"""Keeping a brain in step with its replica."""

import pytest

from kgbrain.engine.model_swap import ModelSwap
from kgbrain.registry.versions import Registry
from kgbrain.settings import AnswerSettings
from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from kgbrain.store.rewriting import replace_all
from kgbrain.store.writing.writes import Write
from tests.service.store.writing import compact, fact, write


@pytest.fixture
def replica(tmp_path):
    with open_store(tmp_path, None) as store:
        yield Replica(store)


def test_new_knowledge_keeps_the_model_and_a_new_model_the_knowledge(replica, household_model):
    write(replica, "add", "mug stored_in sink")
    registry = Registry(replica.store)
    swap, knowledge = ModelSwap(replica, registry, AnswerSettings()), replica.knowledge
    registry.adopt(household_model)
    swap.refresh()
    model = swap.brain.model
    assert model is not None
    assert swap.brain.knowledge is knowledge
    compact(replica)
    replica.catch_up()
    assert swap.brain.knowledge is replica.knowledge is not knowledge
    assert swap.brain.model is model


def test_a_restore_is_followed_though_it_has_removed_the_serving_model(replica, household_model):
    registry = Registry(replica.store)
    registry.adopt(household_model)
    swap = ModelSwap(replica, registry, AnswerSettings())
    replace_all(replica.store, Write([fact("cup in sink")]), changes=1, control="")
    registry.remove(swap.brain.model_id)
    swap.refresh()
    assert swap.brain.model_id is not None  # it stays with the old facts
    replica.catch_up()
    assert swap.brain.knowledge.believed() == [("cup", "in", "sink")]
    assert swap.brain.model_id is None
