import pytest

from kgbrain.registry.versions import Registry
from kgbrain.store import open_store


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "data", None) as store:
        yield store


@pytest.fixture
def registry(store, household_model):
    """The store holds the household graph, and its model is active."""
    registry = Registry(store)
    registry.adopt(household_model)
    return registry
