"""What becomes of a candidate that the judge has accepted. Copies stand in for training."""

import pytest

from kgbrain.registry.control import LEASE_SECONDS, RunResult, read_control, update_control
from kgbrain.registry.versions import version_of
from kgbrain.retrain.candidate import Report
from kgbrain.retrain.job import Job
from kgbrain.retrain.lease import try_lease
from kgbrain.retrain.options import RunOptions
from kgbrain.store.errors import StoreUnavailableError
from kgbrain_model.folder import read_manifest
from tests.service.retrain.copies import on_disk, renamed_copy, truncate


@pytest.fixture
def run(store, registry, household_model):
    def run(name, meanwhile=lambda candidate: None, *, is_best=False):
        def train(order, lease):
            out = renamed_copy(household_model, order.out.with_name(name)).rename(order.out)
            version = version_of(read_manifest(out), verified=True, changes=0)
            meanwhile(out)
            return Report(RunResult(outcome="promoted", reason=""), 0, version, is_best)

        job = Job(store, None, RunOptions(keep_models=2))
        job._supervise = train
        return job.run()

    return run


def test_promotions_prune_all_but_the_newest_and_the_best(run, registry):
    for name in "abcd":
        assert run(name, is_best=name == "a").outcome == "promoted"
    assert registry.active_id() == "d"
    assert sorted(version.id for version in registry.versions()) == on_disk(registry) == [*"acd"]


def test_a_stale_worker_cannot_publish(run, registry, store):
    def lapse(control):
        control.lease.renewed_at -= LEASE_SECONDS + 1

    def lose_the_lease(candidate):
        update_control(store, lapse)
        with try_lease(store, lambda control: True) as successor:
            assert successor

    serving = registry.active_id()
    result = run("stale", lose_the_lease)
    assert (result.outcome, "lost its lease" in result.reason) == ("failed", True)
    assert [registry.active_id()] == on_disk(registry) == [serving]


def test_an_operators_choice_during_a_run_stands(run, registry):
    serving = registry.active_id()
    assert run("late", lambda candidate: registry.activate(serving)).outcome == "rejected"
    assert [registry.active_id()] == on_disk(registry) == [serving]


def test_a_damaged_candidate_is_never_promoted(run, registry):
    serving = registry.active_id()
    assert run("damaged", truncate).outcome == "failed"
    assert [registry.active_id()] == on_disk(registry) == [serving]


def test_a_promotion_whose_reply_was_lost_counts_once(run, registry, store, monkeypatch):
    swap = store.swap_control

    def swap_but_lose_the_reply(before, after):
        monkeypatch.setattr(store, "swap_control", swap)
        swap(before, after)
        raise StoreUnavailableError("the connection broke")

    def break_the_connection(candidate):
        monkeypatch.setattr(store, "swap_control", swap_but_lose_the_reply)

    assert run("new", break_the_connection).outcome == "promoted"
    assert (registry.active_id(), read_control(store).outcomes) == ("new", {"promoted": 1})
    assert "new" in on_disk(registry)
