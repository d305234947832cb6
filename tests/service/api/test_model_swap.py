"""Changing the model of a running service."""

import signal

import pytest

from kgbrain.registry.versions import Registry
from kgbrain.store import open_store
from tests.service.processes import run_kgbrain, wait_until
from tests.service.retrain.copies import renamed_copy, truncate
from tests.service.server import entities, problem, under_load


@pytest.fixture
def successor(household_model, tmp_path):
    return renamed_copy(household_model, tmp_path / "successor")


def adopt(tmp_path, model):
    with open_store(tmp_path / "data", None) as store:
        registry = Registry(store)
        registry.adopt(model)
        return registry.active_id(), registry.path(registry.active_id())


def test_a_swap_fails_no_request_and_keeps_what_was_told_meanwhile(
    serve, household_model, successor, tmp_path
):
    server = serve("--model", household_model)
    first, told = server.get("/stats")["model"], []

    def tell_and_see_model():
        told.append(f"new{len(told)}")
        server.tell((told[-1], "stored_in", "cupboard"))
        return server.get("/stats")["model"]

    with under_load(server) as seen:
        wait_until(lambda: seen[200, first])
        second, _ = adopt(tmp_path, successor)
        wait_until(lambda: tell_and_see_model() == second)
        wait_until(lambda: seen[200, second])
    assert seen.keys() == {(200, first), (200, second)}
    inferred = server.ask("?", "found_in", "kitchen", k=1000, include_known=False, candidates=told)
    assert set(entities(inferred)) == set(told)

    listed = server.post(f"/models/{first}/activate")
    assert (listed["active"], listed["pinned"], len(listed["models"])) == (first, True, 2)
    assert server.get("/stats")["model"] == first


def test_a_damaged_model_is_never_swapped_in(serve, household_model, successor, tmp_path):
    server = serve("--model", household_model)
    first = server.get("/stats")["model"]
    server.process.send_signal(signal.SIGSTOP)  # the damage is done before it looks
    second, stored = adopt(tmp_path, successor)
    truncate(stored)
    server.process.send_signal(signal.SIGCONT)
    wait_until(lambda: "model refused" in server.output())
    assert server.post("/complete", head="mug", relation="found_in")["model"] == first
    refusal = problem(server.http.post(f"/models/{second}/activate"), 409, "damaged_model")
    assert "scorer.onnx" in refusal["detail"]

    restarted = serve()
    ready = restarted.get("/readyz")
    assert (ready["status"], ready["model"]) == ("degraded", first)
    assert "scorer.onnx" in ready["model_fault"]
    assert restarted.get("/retrain")["state"] == "queued"
    restarted.post(f"/models/{first}/activate")
    assert restarted.get("/readyz")["status"] == "ready"


def test_serve_refuses_a_damaged_model_by_name(successor, tmp_path):
    truncate(successor)
    run = run_kgbrain("serve", "--data-dir", tmp_path / "data", "--model", successor, timeout=120)
    assert run.returncode == 1
    assert "scorer.onnx" in run.stderr
    assert "Traceback" not in run.stderr
