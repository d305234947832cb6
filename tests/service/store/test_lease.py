from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from kgbrain.registry import control as controls
from kgbrain.registry.control import RunProgress, read_control
from kgbrain.registry.status import request_retrain, retrain_status
from kgbrain.retrain.lease import LeaseLostError, try_lease


def always(control):
    return True


def lapse(lease):
    """As if the holder had not been heard from for too long."""

    def backdate(control):
        control.lease.renewed_at -= controls.LEASE_SECONDS + 1

    lease.update(backdate)


def test_one_of_many_rivals_gets_the_lease(store):
    def contend(_):
        with try_lease(store, always) as lease:
            together.wait(60)
            return lease is not None

    together = Barrier(6)
    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(contend, range(6))) == 1


def test_a_stale_holder_cannot_publish(store):
    def publish(control):
        control.active = "stale"

    with try_lease(store, always) as stale:
        lapse(stale)
        with try_lease(store, always) as fresh:
            with pytest.raises(LeaseLostError):
                stale.update(publish)
            fresh.renew(RunProgress(stage="training"))
            status = retrain_status(store)
    assert read_control(store).active is None
    assert (status.state, status.progress.stage) == ("running", "training")
    assert (status.last.outcome, status.outcomes) == ("failed", {"failed": 1})


def test_a_slow_holder_keeps_a_lease_that_nobody_took(store):
    with try_lease(store, always) as slow:
        lapse(slow)
        slow.renew(RunProgress(stage="training"))
        assert retrain_status(store).last is None


def test_a_request_outlives_an_interrupted_run(store):
    assert request_retrain(store).state == "queued"
    with pytest.raises(KeyboardInterrupt), try_lease(store, always):  # noqa: PT012
        assert not read_control(store).requested
        raise KeyboardInterrupt
    assert (retrain_status(store).state, retrain_status(store).last) == ("queued", None)
