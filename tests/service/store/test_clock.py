"""Most use a simulated machine, since a test cannot reboot a real one."""

import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from kgbrain.registry.control import RunResult
from kgbrain.registry.status import retrain_status
from kgbrain.retrain.lease import try_lease
from kgbrain.store import open_store
from kgbrain.store.clock import MARK_SECONDS
from kgbrain.store.replica import Replica
from kgbrain.store.rewriting import replace_all
from kgbrain.store.writing.writes import Write
from kgbrain_model.facts import Question
from tests.service.server import entities
from tests.service.store.writing import compact, fact, tails, write

HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400
START = 1_800_000_000.0


class Machine:
    def __init__(self, folder, monkeypatch):
        self.folder, self.true, self.error, self.uptime, self.boots = folder, START, 0.0, 20.0, 0
        wall = SimpleNamespace(time=lambda: self.true + self.error)
        for module in ("clock", "adapters.sqlite"):
            monkeypatch.setattr(f"kgbrain.store.{module}.time", wall)
        monkeypatch.setattr("kgbrain.store.clock.since_boot", lambda: self.uptime)
        monkeypatch.setattr("kgbrain.store.clock.boot_id", lambda: str(self.boots))
        self.replica = None

    def start(self):
        if self.replica:
            self.replica.store.close()
        self.replica = Replica(open_store(self.folder, None))

    def wait(self, seconds):
        """With what a running service does meanwhile."""
        self.true, self.uptime = self.true + seconds, self.uptime + seconds
        self.replica.catch_up()
        self.replica.expire()
        self.replica.tidy()

    def set_clock(self, error):
        self.error = error
        self.wait(0)

    def reboot(self, *, off, error=0.0):
        self.true, self.error, self.uptime, self.boots = self.true + off, error, 20, self.boots + 1
        self.start()

    def tell(self, mode, text, **details):
        write(self.replica, mode, text, create=True, **details)
        return self.true

    def times(self):
        return {s.tail: s.updated_at for s in self.replica.knowledge.known(Question("mug", "in"))}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path, monkeypatch)
    yield machine
    machine.replica.store.close()


def near(times):
    return pytest.approx(times, abs=1, rel=0)


@pytest.mark.parametrize("how", ["running", "restart", "reboot"])
@pytest.mark.parametrize(
    "errors", [(-START, 0), (0, -START, 0), (0, YEAR, 0), (YEAR, 0), (0, -DAY, 0)]
)
def test_a_jump_changes_no_lifetime_and_no_order(machine, errors, how):
    machine.error = errors[0]
    machine.start()
    machine.tell("add", "mug in bath")
    machine.tell("deny", "mug in bath", ttl=HOUR)
    machine.tell("add", "mug in hand", ttl=5)
    told = {"room": machine.tell("add", "mug in room")}
    machine.wait(MARK_SECONDS + 1)
    for number, error in enumerate(errors[1:]):
        if how == "reboot":
            machine.reboot(off=0, error=error)
        elif how == "restart":
            machine.error = error
            machine.start()
        machine.set_clock(error)
        told[f"room{number}"] = machine.tell("add", f"mug in room{number}")
        machine.wait(MARK_SECONDS + 1)
        assert tails(machine.replica, "mug", "in") == list(reversed(told))
    assert machine.times() == near(told)
    compact(machine.replica)
    machine.wait(told["room"] + HOUR - 30 - machine.true)
    assert machine.times() == near(told)
    machine.wait(60)
    assert "bath" in machine.times()


def test_a_night_switched_off_ends_a_sighting(machine):
    machine.start()
    machine.tell("add", "mug in hand", ttl=HOUR)
    machine.tell("add", "mug in box", ttl=DAY)
    machine.reboot(off=8 * HOUR)
    [sighting] = machine.replica.knowledge.statements()
    assert (sighting.tail, sighting.expires_at) == ("box", near(START + DAY))


@pytest.mark.parametrize("error", [-START, -8 * HOUR], ids=["1970", "the time of the shutdown"])
def test_setting_the_clock_after_a_boot_corrects_only_that_boot(machine, error):
    machine.start()
    told = {}
    for day in range(3):
        machine.wait(60)
        told[f"early{day}"] = machine.tell("add", f"mug in early{day}")
        machine.set_clock(0)
        machine.wait(2 * HOUR)
        told[f"late{day}"] = machine.tell("add", f"mug in late{day}")
        assert machine.times() == near(told)
        machine.reboot(off=8 * HOUR, error=error)
    machine.set_clock(0)
    told["night"] = machine.true - 4 * HOUR
    machine.tell("add", "mug in night", updated_at=told["night"])
    assert machine.times() == near(told)


def test_a_frozen_machine_keeps_its_earlier_times(machine):
    machine.start()
    told = {"hall": machine.tell("add", "mug in hall")}
    machine.wait(2 * HOUR)
    machine.true += 8 * HOUR
    told["sink"] = machine.tell("add", "mug in sink")
    assert machine.times() == near(told)


def test_leases_retries_and_receipts_outlast_a_jump(machine):
    machine.start()
    store, first = machine.replica.store, write(machine.replica, "add", "a r b", key="k")
    with try_lease(store, lambda _: True) as lease:
        machine.set_clock(YEAR)
        assert retrain_status(store).state == "running"
        lease.update(lambda control: control.end_run(RunResult(outcome="failed", reason="")))
    write(machine.replica, "add", "a r c", key="another")
    assert write(machine.replica, "add", "a r b", key="k") == first
    machine.set_clock(0)
    assert retrain_status(store).retry_at == near(machine.true + 5)


def test_a_restore_before_the_clock_is_set_keeps_its_times(machine):
    machine.error = -START
    machine.start()
    told = {"hall": START - 9 * DAY, "sink": START - 2 * DAY}
    statements = [fact(f"mug in {place}", updated_at=at) for place, at in told.items()]
    replace_all(machine.replica.store, Write(statements), 0, "")
    machine.wait(5)
    told["box"] = machine.tell("add", "mug in box")
    machine.set_clock(0)
    assert machine.times() == near(told)
    assert tails(machine.replica, "mug", "in") == ["box", "sink", "hall"]


def test_a_real_service_through_jumps_and_a_restart(serve, tmp_path):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if library is None:
        pytest.skip("needs Debian's faketime")
    # Under libfaketime, Python's own sleep fails with EINVAL.
    (tmp_path / "sitecustomize.py").write_text(
        "import select, time\ntime.sleep = lambda seconds: select.select([], [], [], seconds)"
    )
    offset = tmp_path / "offset"
    env = {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "NO_FAKE_STAT": "1",
    }

    def set_clock(error):
        offset.with_suffix(".new").write_text(f"{error:+.0f}")
        offset.with_suffix(".new").replace(offset)

    def tell(place):
        server.tell(("mug", "in", place))
        told[place] = time.time()
        assert entities(server.ask("mug", "in")) == list(reversed(told))

    set_clock(1000 - time.time())
    server, told = serve(env=env), {}
    server.tell(("mug", "in", "bath"))
    server.tell(("mug", "in", "bath"), mode="deny", ttl_seconds=HOUR)
    denied_at = time.time()
    server.tell(("mug", "in", "hand"), ttl_seconds=0.1)
    time.sleep(0.2)
    tell("first")
    assert server.ask("mug", "in")[0]["updated_at"] < YEAR
    for error in (0, YEAR, 1000 - time.time()):
        set_clock(error)
        tell(f"room{len(told)}")
    server.kill()
    set_clock(YEAR)
    server = serve(env=env)
    tell("restarted")
    set_clock(0)
    tell("last")
    shown = {answer["entity"]: answer["updated_at"] for answer in server.ask("mug", "in")}
    assert shown == pytest.approx(told, abs=5, rel=0)
    [denial] = server.get("/triples", denied=True)["triples"]
    assert denial["expires_at"] == pytest.approx(denied_at + HOUR, abs=5, rel=0)
