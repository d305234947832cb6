import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE

import pytest

from kgbrain.knowledge import feed
from kgbrain.knowledge.history import Retention
from kgbrain.store import log, rewriting
from kgbrain.store import replica as replication
from kgbrain.store.errors import StoreUnavailableError
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import Write
from kgbrain_model.facts import Label
from tests.service.processes import run_kgbrain, wait_until
from tests.service.store.writing import compact, fact, tails, write


@pytest.fixture
def no_past(replica, monkeypatch):
    replica.write(Write(retention=Retention(days=0)))
    monkeypatch.setattr(feed, "LEAST_SECONDS", 0)


@pytest.mark.usefixtures("no_past")
def test_repeats_do_not_grow_the_store(replica, store, monkeypatch):
    monkeypatch.setattr(rewriting, "SPARE_WEIGHT", 20)
    for round in range(30):
        write(replica, "add", "mug in kitchen")
        write(replica, "replace", f"mug on shelf{round}", ttl=600)
        replica.write(Write(labels={"mug": Label(str(round))}))
        assert store.head().entries < 12
    assert len(replica.knowledge.vocabulary.entities) < 6


@pytest.mark.usefixtures("no_past")
def test_expired_and_retracted_facts_leave_the_store_by_themselves(replica, store, monkeypatch):
    write(replica, "add", "mug in kitchen", "mug in hall")
    write(replica, "retract", "mug in hall")
    write(replica, "add", *(f"face{n} in hall" for n in range(100)), ttl=0.05)
    monkeypatch.setattr(rewriting, "SPARE_WEIGHT", 20)
    replica.start()
    try:
        wait_until(lambda: set(replica.knowledge.vocabulary.entities) == {"mug", "kitchen"}, 10)
    finally:
        replica.stop()
    assert b"hall" not in b"".join(store.read(0).entries)


def test_a_reader_behind_a_compaction_starts_over(replica, store):
    write(replica, "add", "mug in hall")
    lagging = Replica(store)
    write(replica, "replace", "mug in kitchen")
    compact(replica)
    lagging.catch_up()
    assert (tails(lagging, "mug", "in"), lagging.knowledge.revision) == (["kitchen"], 3)


def test_a_compaction_during_a_first_read_does_not_revive_a_fact(replica, store, monkeypatch):
    for thing in ("mug", "cup", "pan"):
        write(replica, "add", f"{thing} in hall")
    monkeypatch.setattr(log, "PAGE_ENTRIES", 2)
    read = store.read

    def read_then_lose_the_fact(start):
        page = read(start)
        monkeypatch.setattr(store, "read", read)
        write(replica, "retract", "mug in hall")
        store.commit(rewriting.rewrite(replica.knowledge, replica.head, replica.head))
        return page

    monkeypatch.setattr(store, "read", read_then_lose_the_fact)
    assert tails(Replica(store), "mug", "in") == []


def test_replicas_number_names_alike_whatever_they_have_seen(replica, store):
    write(replica, "add", "zebra in zoo", "mug in hall")
    write(replica, "retract", "zebra in zoo")
    late = Replica(store)
    write(late, "add", "pan on hob", "zebra in hall")
    replica.catch_up()
    numberings = [
        list(one.knowledge.vocabulary.entities) for one in (replica, late, Replica(store))
    ]
    assert numberings[0] == numberings[1] == numberings[2]


def test_a_restore_reaches_running_readers_and_revisions_keep_rising(replica, store):
    write(replica, "add", "mug in hall", key="k")
    rewriting.replace_all(store, Write([fact("cup in sink")]), changes=1, control="")
    assert replica.is_behind()
    replica.catch_up()
    assert (replica.knowledge.believed(), replica.knowledge.revision) == (
        [("cup", "in", "sink")],
        2,
    )
    assert write(replica, "add", "mug in hall", key="k").revision == 3


def test_an_import_by_another_process_sets_the_change_flag(replica, store_options, tmp_path):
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
    assert final.knowledge.counts.facts == 2


def test_a_large_write_is_not_starved_by_a_chatty_one(reopen, replica, monkeypatch):
    monkeypatch.setattr("kgbrain.store.adapters.redis.COMMAND_BYTES", 1000)
    statements = [fact(f"cup{n} in room{n % 7}") for n in range(replication.IN_PLACE_WEIGHT + 1)]
    with reopen() as other, ThreadPoolExecutor(1) as pool:
        large = pool.submit(Replica(other).write, Write(statements))
        while not large.done():
            write(replica, "add", "robot is here")
            time.sleep(0.001)
        assert large.result().accepted == len(statements)
    write(replica, "add", "robot is here")
    assert replica.knowledge.counts.facts == len(statements) + 1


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
