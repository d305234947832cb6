from pathlib import Path

import pytest

from kgbrain.registry.control import Control, RunResult, read_control
from kgbrain.registry.versions import Registry
from kgbrain.retrain.options import RunOptions
from kgbrain.retrain.worker import Triggers, Upgrade
from kgbrain_training.options import TrainOptions


def first_due(control, pending_at):
    """The second, from 1 on, at which a worker that looks once a second starts a run."""
    triggers = Triggers(after_changes=100, after_seconds=600)
    return next((t for t in range(1, 5000) if triggers.is_due(control, pending_at(t), t)), None)


@pytest.mark.parametrize(
    ("control", "pending_at", "due"),
    [
        pytest.param(Control(active="m"), lambda t: 0, None, id="no change"),
        pytest.param(Control(active="m"), lambda t: 1, 601, id="one change, after a time"),
        pytest.param(Control(active="m"), lambda t: 100, 3, id="many changes"),
        pytest.param(Control(active="m"), lambda t: 100 * min(t, 9), 11, id="after a burst"),
        pytest.param(Control(active="m"), lambda t: 100 * t, 31, id="an endless burst"),
        pytest.param(Control(), lambda t: 10, 3, id="a first model"),
        pytest.param(Control(settled=9), lambda t: 1, 3, id="a first model, at last"),
        pytest.param(Control(active="m", pinned=True), lambda t: 100, None, id="pinned"),
        pytest.param(Control(active="m", requested=True), lambda t: 0, 1, id="requested"),
    ],
)
def test_a_run_is_due(control, pending_at, due):
    assert first_due(control, pending_at) == due


def test_failures_back_off_until_a_request_or_a_success():
    control, waits = Control(active="m"), []
    for _ in range(12):
        control.end_run(RunResult(outcome="failed", reason="", finished_at=0))
        waits.append(first_due(control, lambda t: 1000))
    assert waits == [5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 3600, 3600]
    assert first_due(control.model_copy(update={"requested": True}), lambda t: 0) == 1
    control.end_run(RunResult(outcome="rejected", reason=""))
    assert control.retry_at is None


def test_options_default_to_the_active_models_but_not_its_device():
    inherited = TrainOptions(decoder="convkb", minutes=30, device="cuda", resume=True).model_dump()
    assert RunOptions().over(inherited) == TrainOptions(decoder="convkb", minutes=30)
    assert RunOptions({"steps": 5}).over(inherited) == TrainOptions(decoder="convkb", steps=5)
    assert not RunOptions({"decoder": "convkb", "seed": 1}).changes_architecture(inherited)
    assert RunOptions({"encoder": "none"}).changes_architecture(inherited)


def test_a_model_of_format_1_is_retrained_once_unless_it_is_pinned(store):
    registry = Registry(store)
    registry.adopt(Path(__file__).parents[2] / "model" / "format-1")
    control, upgrade = read_control(store), Upgrade(registry)
    assert not upgrade.is_due(control.model_copy(update={"pinned": True}))
    assert upgrade.is_due(control)
    upgrade.tried()
    assert not upgrade.is_due(control)


def test_a_current_model_needs_no_upgrade(store, registry):
    assert not Upgrade(registry).is_due(read_control(store))
