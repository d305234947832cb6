import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE

import pytest

from kgbrain.store import log
from kgbrain.store import replica as replication
from kgbrain.store.errors import StoreUnavailableError
from kgbrain.store.replica import Replica
from kgbrain.store.reset import reset
from kgbrain.store.writes import Write
from kgbrain_model.facts import Label
from tests.service.processes import run_kgbrain, wait_until
from tests.service.store.writing import fact, purge, stored_records, tails, write


def test_repeats_do_not_grow_the_store(replica, store):
    for round in range(30):
        write(replica, "add", "mug in kitchen")
        write(replica, "replace", f"mug on shelf{round % 2}", ttl=600)
        replica.write(Write(labels={"mug": Label(str(round))}))
    assert len(stored_records(store)) == 4


def test_expired_and_retracted_facts_leave_the_store_by_themselves(replica, store, monkeypatch):
    monkeypatch.setattr(replication, "GRACE_SECONDS", 0)
    monkeypatch.setattr(replication, "PURGE_INTERVAL_SECONDS", 0)
    write(replica, "add", "mug in kitchen", "mug in hall")
    write(replica, "retract", "mug in hall")
    write(replica, "add", *(f"face{n} in hall" for n in range(100)), ttl=0.05)
    replica.start()
    try:
        wait_until(lambda: len(stored_records(store)) == 1)
    finally:
        replica.stop()
    assert not replica.knowledge.graves
    assert set(replica.knowledge.entities) == {"mug", "kitchen"}


def test_a_reader_behind_a_purge_starts_over(replica, store):
    write(replica, "add", "mug in hall")
    lagging = Replica(store)
    outdated = lagging.knowledge
    write(replica, "replace", "mug in kitchen")
    purge(replica)
    lagging.catch_up()
    assert tails(lagging, "mug", "in") == ["kitchen"]
    assert lagging.knowledge is not outdated


def test_a_purge_during_a_first_read_does_not_revive_a_fact(replica, store, monkeypatch):
    write(replica, "add", "mug in hall", "cup in hall", "pan in hall")
    monkeypatch.setattr(log, "PAGE_RECORDS", 2)
    read = store.read

    def read_then_lose_the_fact(after):
        page = read(after)
        monkeypatch.setattr(store, "read", read)
        write(replica, "retract", "mug in hall")
        purge(replica)
        return page

    monkeypatch.setattr(store, "read", read_then_lose_the_fact)
    assert tails(Replica(store), "mug", "in") == []


def test_a_reset_reaches_running_readers_and_revisions_keep_rising(replica, store):
    write(replica, "add", "mug in hall", key="k")
    reset(store, Write([fact("cup in sink")]), changes=1)
    assert replica.is_behind()
    replica.catch_up()
    assert (replica.knowledge.believed(), replica.knowledge.revision) == (
        [("cup", "in", "sink")],
        2,
    )
    assert write(replica, "add", "mug in hall", key="k").revision == 3


def test_an_import_by_another_process_rings_the_bell(replica, store_options, tmp_path):
    write(replica, "add", "cup in sink")
    assert not replica.is_behind()
    (tmp_path / "facts.tsv").write_text("mug\tin\tkitchen\n")
    run_kgbrain("import", tmp_path / "facts.tsv", *store_options, check=True)
    assert replica.is_behind()
    replica.catch_up()
    assert tails(replica, "mug", "in") == ["kitchen"]
    assert not replica.is_behind()


def test_rival_writers_each_see_the_others_replacement(reopen, store):
    def move_the_mug(writer):
        with reopen() as own:
            replica = Replica(own)
            receipts = [write(replica, "replace", f"mug in room{writer}-{n}") for n in range(25)]
            assert len(tails(replica, "mug", "in")) == 1
            return receipts, write(replica, "add", f"writer{writer} won race", key="shared")

    with ThreadPoolExecutor(4) as pool:
        moves, races = zip(*pool.map(move_the_mug, range(4)), strict=True)
    revisions = {receipt.revision: receipt for receipts in moves for receipt in receipts}
    assert len(revisions) == 100
    assert all(receipt == races[0] for receipt in races)
    final = Replica(store)
    assert tails(final, "mug", "in") == revisions[max(revisions)].created
    assert final.knowledge.fact_count == 2


def test_a_large_write_is_not_starved_by_a_chatty_one(reopen, replica):
    statements = [fact(f"cup{n} in room{n % 7}") for n in range(replication.IN_PLACE_RECORDS + 1)]
    with reopen() as other, ThreadPoolExecutor(1) as pool:
        large = pool.submit(Replica(other).write, Write(statements))
        while not large.done():
            write(replica, "add", "robot is here")
            time.sleep(0.001)
        assert large.result().accepted == len(statements)
    write(replica, "add", "robot is here")
    assert replica.knowledge.fact_count == len(statements) + 1


def test_a_turn_keeps_others_out_until_its_holder_dies(reopen, replica, monkeypatch):
    script = (
        "from pathlib import PosixPath; from kgbrain.store import open_store\n"
        f"with open_store{reopen.args!r}.turn(): print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=PIPE, stdout=PIPE) as holder:
        holder.stdout.readline()
        with monkeypatch.context() as patch:
            patch.setattr(log, "TURN_WAIT_SECONDS", 0.1)
            with pytest.raises(StoreUnavailableError, match="busy"):
                write(replica, "add", "mug in hall")
        holder.kill()
    assert write(replica, "add", "mug in kitchen").revision == 1
