"""Real runs in real processes."""

import json
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import httpx
import pytest

from kgbrain.demo import DEMO_DATA
from kgbrain.registry.control import read_control, runs_folder
from kgbrain.registry.status import request_retrain, retrain_status
from kgbrain.registry.versions import Registry
from kgbrain.retrain import candidate
from kgbrain.retrain.job import Job
from kgbrain.retrain.lease import try_lease
from kgbrain.retrain.options import RunOptions
from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from kgbrain_model.folder import load_model
from kgbrain_model.folder.manifest import Manifest
from kgbrain_training.data.folder import read_split
from kgbrain_training.data.split import judging_part
from tests.service.processes import (
    KGBRAIN,
    Kgbrain,
    RedisServer,
    Service,
    environment,
    run_kgbrain,
    wait_until,
)
from tests.service.retrain.copies import SMALL_MODEL, on_disk
from tests.service.store.writing import write

QUICK = {"KGBRAIN_STEPS": "20"}
PATIENCE = 240


def retrain(store, *options, **settings):
    run = run_kgbrain("retrain", "--data-dir", store.data_dir, "--json", *options, **settings)
    result = json.loads(run.stdout)
    assert run.returncode == (result["outcome"] == "failed")
    return result


def die_at(store, stage, steps):
    command = [sys.executable, Path(__file__).with_name("dying_worker.py"), store.data_dir]
    # The output ends only when the training process has gone too.
    run = subprocess.run(
        [*command, stage, steps], env=environment(), capture_output=True, timeout=PATIENCE
    )
    assert run.returncode == -signal.SIGKILL


def stage_of(store):
    progress = retrain_status(store).progress
    return progress and progress.stage


def children_of(process):
    pid = process.pid
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def test_an_empty_service_trains_its_first_model_and_then_a_warm_one(tmp_path):
    def tell(facts, **details):
        triples = [{"head": h, "relation": r, "tail": t, **details} for h, r, t in facts]
        http.post("/triples", json={"triples": triples}).raise_for_status()

    def serving_after(model):
        def swapped():
            reply = http.post("/complete", json={"head": head, "relation": relation})
            assert not retrain_status(store).outcomes.keys() & {"failed", "rejected"}
            return (now := reply.raise_for_status().json()["model"]) != model and now

        return wait_until(swapped, PATIENCE)

    facts = read_split(DEMO_DATA, "train")
    head, relation, _ = facts[0]
    with (
        RedisServer(tmp_path / "redis") as redis,
        Service(
            "--data-dir", tmp_path, "--redis-url", redis.url, log=tmp_path / "log", env=QUICK
        ) as service,
        httpx.Client(base_url=service.url, timeout=60, trust_env=False) as http,
        open_store(tmp_path, redis.url) as store,
    ):
        tell([("ghost", relation, "attic")], ttl_seconds=3600)
        tell(facts[:-20])
        first = serving_after(None)
        tell(facts[-20:])
        http.post("/retrain").raise_for_status()
        wait_until(lambda: stage_of(store) == "loading torch", PATIENCE)
        tell([("latecomer", relation, "attic")])
        redis.kill()  # a run outlasts an outage
        redis.start()
        second = load_model(Registry(store).path(serving_after(first)))

        assert second.manifest.parent == first
        assert set(second.facts()) == set(facts)
        assert not second.was_fitted_on(second.facts()).all()
        assert http.get("/triples", params={"head": "latecomer"}).json()["triples"]
        assert http.get("/retrain").json()["pending_changes"] == 1


@pytest.mark.slow
def test_a_network_that_learnt_nothing_is_rejected(registry, store):
    serving = registry.active_id()
    result = retrain(store, "--cold", "--steps", 1)
    assert (result["outcome"], registry.active_id()) == ("rejected", serving)
    assert on_disk(registry) == [serving]


def test_repeats_sightings_and_undone_changes_leave_the_model_unchanged(registry, store):
    replica = Replica(store)
    write(replica, "add", " ".join(replica.knowledge.believed()[0]))
    write(replica, "add", "ghost found_in attic", ttl=600)
    assert retrain(store)["outcome"] == "unchanged"
    write(replica, "add", "mug7 made_of ceramic")
    write(replica, "retract", "mug7 made_of ceramic")
    assert retrain(store)["outcome"] == "unchanged"
    assert retrain_status(store).pending_changes == 0


def test_an_unchanged_store_is_not_read_and_the_model_is_loaded_once(store, monkeypatch):
    Registry(store).adopt(SMALL_MODEL)
    loads, load = [], Registry.first_sound
    monkeypatch.setattr(Registry, "first_sound", lambda *both: loads.append(1) or load(*both))
    monkeypatch.setattr(Manifest, "is_outdated", False)
    monkeypatch.setenv("KGBRAIN_TEXT_MODEL", "words")
    reopen = partial(open_store, store.data_dir, None)
    order = candidate.Order(reopen, read_control(store), RunOptions(), store.data_dir / "out", 0)
    for unused in ("_training_data", "Replica"):  # with words, the labels must be compared
        monkeypatch.setattr(candidate, unused, partial(pytest.fail, unused))
        assert candidate.make_candidate(order, lambda _: None).result.outcome == "unchanged"
        monkeypatch.setenv("KGBRAIN_TEXT_MODEL", "none")
    assert len(loads) == 2


def test_too_few_facts_are_no_failure(store):
    write(Replica(store), "add", "mug in kitchen")
    assert retrain(store)["outcome"] == "unchanged"


def test_ten_facts_give_a_first_model_though_one_would_be_withheld(store):
    facts = [(f"mug0_{at}", "in", "kitchen") for at in range(10)]
    assert judging_part(facts)[1]
    write(Replica(store), "add", *map(" ".join, facts))
    assert retrain(store, "--steps", 2)["outcome"] == "promoted"


def test_a_missing_store_a_bad_option_or_a_missing_gpu_fails(store, tmp_path):
    missing = run_kgbrain("retrain", "--data-dir", tmp_path / "typo", "--json")
    assert (missing.returncode, json.loads(missing.stdout)["outcome"]) == (1, "failed")
    assert not (tmp_path / "typo").exists()
    assert "--steps" in retrain(store, "--steps", 0)["reason"]
    result = retrain(store, "--device", "cuda", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (result["outcome"], "CUDA" in result["reason"]) == ("failed", True)
    assert retrain_status(store).last.reason == result["reason"]


@pytest.mark.parametrize("stage", ["reading facts", "network", "export", "judging", "publishing"])
def test_a_worker_killed_at_any_stage_harms_nothing(registry, store, stage):
    serving = registry.active_id()
    write(Replica(store), "add", "mug7 made_of ceramic")
    steps = "1000000" if stage == "network" else "1"
    die_at(store, stage, steps)
    status = retrain_status(store)
    assert (status.state, status.last.outcome, registry.active_id()) == ("idle", "failed", serving)
    assert (status.retry_at is not None, status.pending_changes) == (True, 1)
    with try_lease(store, lambda control: True) as successor:
        successor.prepare_folder(resume=False)
        assert {path.stem for path in successor.folder.parent.iterdir()} == {successor.folder.name}
    assert on_disk(registry) == [serving]


@pytest.mark.skipif(sys.platform != "linux", reason="fills the disk with Linux's prlimit")
def test_a_disk_that_fills_during_the_export_fails_the_run_and_harms_nothing(registry, store):
    def fill_the_disk(progress):
        if progress.stage == "export":
            (trainer,) = set(multiprocessing.active_children()) - others
            resource.prlimit(trainer.pid, resource.RLIMIT_FSIZE, (1000, 1000))

    serving, others = registry.active_id(), set(multiprocessing.active_children())
    write(Replica(store), "add", "mug7 made_of ceramic")
    reopen = partial(open_store, store.data_dir, None)
    result = Job(store, reopen, RunOptions({"steps": 1}), fill_the_disk).run()
    assert (result.outcome, "File too large" in result.reason) == ("failed", True)
    assert [registry.active_id()] == on_disk(registry) == [serving]
    assert not list(runs_folder(store).rglob("*.onnx"))
    status = retrain_status(store)
    assert (status.state, status.retry_at is not None, status.pending_changes) == ("idle", True, 1)


@pytest.mark.slow
def test_a_killed_run_resumes_once_its_facts_are_the_same(store):
    replica = Replica(store)
    write(replica, "add", *map(" ".join, read_split(DEMO_DATA, "train")))
    die_at(store, "export", "20")
    write(replica, "add", "mug7 made_of ceramic")
    assert "without --resume" in retrain(store, "--resume", "--steps", 1)["reason"]
    write(replica, "retract", "mug7 made_of ceramic")
    result = retrain(store, "--resume", "--steps", 1)
    assert load_model(Registry(store).path(result["model"])).manifest.steps == 20


def test_two_workers_share_the_work_and_outlive_a_dead_training_process(registry, store, tmp_path):
    options = "--data-dir", store.data_dir
    assert run_kgbrain("retrain", "--health", *options).returncode == 1
    with (
        Kgbrain("retrain", "--watch", *options, log=tmp_path / "one", fresh=True) as one,
        Kgbrain("retrain", "--watch", *options, log=tmp_path / "two", fresh=True) as two,
    ):
        wait_until(lambda: "watching" in one.output() and "watching" in two.output())
        write(Replica(store), "add", "mug7 made_of ceramic")
        request_retrain(store)
        wait_until(lambda: stage_of(store) == "loading torch", PATIENCE)
        assert retrain(store)["outcome"] == "busy"
        write(Replica(store), "retract", "mug7 made_of ceramic")  # so the retry is quick
        (busy,) = [worker for worker in (one, two) if children_of(worker.process)]
        os.kill(children_of(busy.process)[-1], signal.SIGKILL)
        assert "died" in wait_until(lambda: retrain_status(store).last).reason

        wait_until(lambda: "unchanged" in retrain_status(store).outcomes, PATIENCE)
        assert run_kgbrain("retrain", "--health", *options).returncode == 0
        assert "libtorch" not in Path(f"/proc/{busy.process.pid}/maps").read_text()
        assert (one.stop(), two.stop()) == (0, 0)
    assert read_control(store).outcomes == {"failed": 1, "unchanged": 1}


def test_a_supervised_worker_ends_with_its_supervisor(store):
    command = [*KGBRAIN, "retrain", "--watch", "--until-stdin-closes", "--data-dir", store.data_dir]
    assert subprocess.run(command, env=environment(), input=b"", timeout=60).returncode in (0, 130)
