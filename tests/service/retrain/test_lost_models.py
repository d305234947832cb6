"""An active model that is damaged, missing, or in another service's folder."""

from functools import partial

import pytest

from kgbrain.engine.model_swap import ModelSwap
from kgbrain.registry.control import read_control
from kgbrain.registry.home import GuestError, is_home
from kgbrain.registry.status import retrain_status
from kgbrain.registry.versions import Registry
from kgbrain.retrain.job import Job
from kgbrain.retrain.options import RunOptions
from kgbrain.settings import AnswerSettings
from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from tests.service.processes import RedisServer, wait_until
from tests.service.retrain.copies import SMALL_MODEL, renamed_copy, truncate


def swap_on(store):
    return ModelSwap(Replica(store), Registry(store), AnswerSettings())


def test_the_newest_sound_model_serves_until_a_run_has_replaced_the_pinned_one(store, tmp_path):
    registry = Registry(store)
    for name in ("old", "sound", "damaged", "missing"):
        registry.adopt(renamed_copy(SMALL_MODEL, tmp_path / name))
    registry.activate("missing")
    registry.remove("missing")
    truncate(registry.path("damaged"))
    swap = swap_on(store)
    assert (swap.brain.model_id, "missing" in swap.fault) == ("sound", True)
    swap.start()
    try:
        wait_until(lambda: retrain_status(store).state == "queued")
        result = Job(
            store, partial(open_store, store.data_dir, None), RunOptions({"steps": 5})
        ).run()
        assert result.outcome in ("promoted", "rejected")
        wait_until(lambda: swap.fault is None)
    finally:
        swap.stop()
    control = read_control(store)
    assert control.active == swap.brain.model_id
    assert (control.active in (result.model, "sound"), control.pinned) == (True, False)


def test_a_model_whose_folder_goes_serves_on_and_is_retrained(store):
    registry = Registry(store)
    registry.adopt(SMALL_MODEL)
    swap = swap_on(store)
    swap.start()
    try:
        registry.remove(registry.active_id())
        wait_until(lambda: retrain_status(store).state == "queued")
    finally:
        swap.stop()
    assert swap.brain.model_id == registry.active_id()


def test_a_second_service_with_its_own_folder_cannot_break_the_first(tmp_path):
    with (
        RedisServer(tmp_path / "redis") as redis,
        open_store(tmp_path / "first", redis.url) as first,
        open_store(tmp_path / "second", redis.url) as second,
    ):
        Registry(first).adopt(SMALL_MODEL)
        before = first.control()
        with pytest.raises(GuestError, match=str(first.data_dir)):
            Registry(second).adopt(renamed_copy(SMALL_MODEL, tmp_path / "its-own"))
        swap = swap_on(second)
        assert (swap.brain.model_id, str(first.data_dir) in swap.fault) == (None, True)
        Registry(second).adopt(SMALL_MODEL)  # it may bring a copy of the store's own
        Registry(second).claim_home()
        assert swap_on(second).brain.model_id == Registry(first).active_id()
        assert "--data-dir" in Job(second, None, RunOptions()).run().reason
        assert first.control() == before

        first.data_dir.rename(tmp_path / "moved")
        for name in ("moved", "first"):  # the second is as if the folder had been deleted
            with open_store(tmp_path / name, redis.url) as store:
                assert is_home(store, read_control(store))
