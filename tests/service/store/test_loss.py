"""A store that goes backwards."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from kgbrain.forgetting import forget, forget_everywhere, recover, recover_graph
from kgbrain.store import open_store, rewriting
from kgbrain.store.errors import StoreLostError
from kgbrain.store.keys import Keys
from kgbrain.store.loss import lineage, recovery
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import Write
from kgbrain_model.errors import InputError
from tests.service.processes import wait_until
from tests.service.store.test_graphs import heads, made
from tests.service.store.writing import compact, contents, fact, tails, write


class Files:
    """A store's own files, as an operator copies them and puts them back."""

    def __init__(self, folder, redis):
        self.folder, self.redis = folder, redis

    def save(self):
        if self.redis:
            self.saved = {key: self.redis.dump(key) for key in self.redis.scan_iter()}
        else:
            shutil.copytree(self.folder, self.folder.with_name("saved"))

    def wipe(self):
        self.redis.flushall() if self.redis else shutil.rmtree(self.folder)

    def put_back(self):
        self.wipe()
        if self.redis:
            for key, value in self.saved.items():
                self.redis.restore(key, 0, value)
        else:
            self.folder.with_name("saved").rename(self.folder)


@pytest.fixture
def files(store, redis_url, request, monkeypatch):
    monkeypatch.setattr(recovery, "OFFER_SECONDS", 0.5)
    return Files(store.data_dir, redis_url and request.getfixturevalue("shared_redis").client)


@pytest.fixture
def another(reopen, tmp_path, redis_url):
    """Makes replicas as other processes hold them: with Redis, on hosts of their own."""
    made = []

    def make():
        own = open_store(tmp_path / f"host{len(made)}", redis_url) if redis_url else reopen()
        made.append(Replica(own))
        return made[-1]

    yield make
    for replica in made:
        replica.stop()
        replica.store.close()


def places(replica):
    return set(tails(replica, "mug", "in"))


def test_compactions_and_restores_are_followed_by_one_who_missed_them_all(another):
    writer, away = another(), another()
    write(away, "add", "mug in hall")
    for round in range(3):
        write(writer, "replace", f"mug in room{round}")
        compact(writer)
    away.catch_up()
    assert places(away) == {"room2"}
    for round in range(3):
        rewriting.replace_all(writer.store, Write([fact(f"mug in box{round}")]), 1, "")
        compact(writer)
    away.catch_up()
    assert places(away) == {"box2"}


def test_many_writers_since_are_no_loss(another, monkeypatch):
    monkeypatch.setattr(lineage, "MOST_WRITERS", 2)
    away = another()
    write(away, "add", "mug in hall")
    for round in range(4):
        write(another(), "replace", f"mug in room{round}")
    away.catch_up()
    assert places(away) == {"room3"}


@pytest.mark.parametrize("compacted", [False, True])
def test_revisions_that_are_given_out_again_hide_no_loss(another, files, compacted):
    first = another()
    write(first, "add", "mug in hall")
    files.save()
    write(first, "add", "mug in lost")
    files.put_back()
    rival = another()
    write(rival, "add", "mug in sink", "mug in bath")
    write(rival, "add", "mug in shed")
    if compacted:
        compact(rival)
    with pytest.raises(StoreLostError, match=r"revision 2, and has taken other writes"):
        write(first, "add", "mug in box")
    assert places(first) == {"hall", "lost"}

    first.start()  # it now tells the others
    rival.start()
    wait_until(lambda: rival.loss)
    with pytest.raises(StoreLostError):
        write(rival, "add", "mug in box")
    assert recovery.recover(rival.store, "accept_loss").revision == 5
    wait_until(lambda: first.available and rival.available and first.head == rival.head)
    assert places(first) == places(rival) == {"hall", "sink", "bath", "shed"}


def test_files_from_before_a_restore_are_a_loss(replica, files):
    rewriting.replace_all(replica.store, Write([fact("mug in hall")]), 1, "")
    files.save()
    rewriting.replace_all(replica.store, Write([fact("mug in sink")]), 1, "")
    replica.catch_up()
    files.put_back()
    with pytest.raises(StoreLostError):
        replica.catch_up()


def test_the_replica_that_holds_most_puts_it_back(another, files):
    behind, ahead = another(), another()
    write(behind, "add", "mug in hall", "mug in bath", ttl=600)
    ahead.store.swap_control("", '{"settled": 7}')
    write(ahead, "deny", "mug in bath")
    ahead.store.control()
    held = contents(ahead.store)
    files.wipe()
    for replica in (behind, ahead):
        with pytest.raises(StoreLostError, match="kgbrain recover"):
            write(replica, "add", "mug in box")
        replica.start()
    with ThreadPoolExecutor(2) as operators:  # two at once do no harm
        done = list(operators.map(recovery.recover, [behind.store] * 2, ["put_back"] * 2))
    assert {one.revision for one in done} == {4}
    wait_until(lambda: behind.available and ahead.available)
    assert places(behind) == places(ahead) == {"hall"}
    assert contents(another().store) == held
    assert behind.store.control() == '{"settled": 7}'
    assert write(behind, "add", "mug in box").revision == 5
    assert recovery.recover(ahead.store, "put_back").outcome == "nothing_lost"


def test_a_replica_that_missed_an_erasure_puts_back_only_for_one_who_forgets_again(another, files):
    cut_off, operator = another(), another().store
    write(cut_off, "add", "mug in hall", "ada in hall")
    forget(operator, ["ada"])
    files.wipe()
    cut_off.start()
    with pytest.raises(InputError, match="has missed an erasure"):
        recovery.recover(operator, "put_back")
    assert operator.look()[0].revision == 0
    assert recover(operator, "put_back", ["ada"]).outcome == "put_back"
    cut_off.catch_up()
    assert places(cut_off) == {"hall"}
    assert "ada" not in cut_off.knowledge.vocabulary.entities


def test_a_restart_remembers_the_loss_and_a_restore_ends_it(reopen, replica, files):
    write(replica, "add", "mug in hall")
    files.wipe() if files.redis else (files.folder / "store.sqlite").unlink()
    with reopen() as restarted:
        with pytest.raises(StoreLostError, match="not the store that was here"):
            Replica(restarted)
        with pytest.raises(InputError, match="no running service holds"):
            recovery.recover(restarted, "put_back")
        with restarted.guard.lifted():
            rewriting.replace_all(restarted, Write([fact("mug in sink")]), 1, "")
    assert write(replica, "add", "mug in box").revision == 3
    assert places(replica) == {"sink", "box"}


def test_the_right_files_coming_back_end_the_loss(replica, files):
    write(replica, "add", "mug in hall")
    files.save()
    files.wipe()
    with pytest.raises(StoreLostError):
        replica.catch_up()
    files.folder.mkdir(exist_ok=True)
    files.put_back()
    assert write(replica, "add", "mug in box").revision == 2


@pytest.mark.parametrize("how", ["moved", "copied"])
def test_an_older_file_over_the_embedded_store_is_read_without_the_newer_wal(tmp_path, how):
    path, older = tmp_path / "store.sqlite", tmp_path / "older"
    with open_store(tmp_path, None) as store:
        write(replica := Replica(store), "add", "mug in hall")
        store.scrub()  # all is in the one file now
        subprocess.run(["cp", path, older], check=True)
        write(replica, "add", "mug in sink")
        if how == "moved":
            older.replace(path)
        else:
            subprocess.run(["rm", f"{path}-wal", f"{path}-shm"], check=True)
            subprocess.run(["cp", older, path], check=True)

        def is_seen_as_it_is():
            with pytest.raises(StoreLostError) as loss:
                write(replica, "add", "mug in box")
            return "has lost writes" in str(loss.value)

        wait_until(is_seen_as_it_is, 10)
        with store.guard.lifted():
            assert places(Replica(store)) == {"hall"}


@pytest.mark.parametrize("redis_url", ["redis"], indirect=True)
@pytest.mark.parametrize("first", ["reads", "writes"])
def test_a_head_without_its_log_is_a_loss(another, files, first):
    holder, other = another(), another().store
    write(holder, "add", "mug in hall")
    files.redis.delete("kgbrain:log")
    with pytest.raises(StoreLostError):
        Replica(other) if first == "reads" else write(holder, "add", "mug in box")
    holder.start()
    assert recovery.recover(other, "put_back").outcome == "put_back"
    assert places(Replica(other)) == {"hall"}


@pytest.mark.parametrize("redis_url", ["redis"], indirect=True)
def test_an_erasure_that_only_the_data_folder_knows_of_is_not_undone(replica, reopen, files):
    write(replica, "add", "ada in hall")
    with reopen() as command:
        forget(command, ["ada"])
    files.wipe()
    replica.start()
    try:
        with pytest.raises(InputError, match="has missed an erasure"):
            recovery.recover(replica.store, "put_back")
    finally:
        replica.stop()


@pytest.mark.parametrize("redis_url", ["redis"], indirect=True)
def test_a_graph_is_put_back_without_what_was_forgotten_or_revoked(another, files):
    common, operator = another(), another().store
    cut_off = made(common.store, "home")
    write(cut_off, "add", "mug in hall", "ada in hall")
    id, secret = Keys(cut_off.store).issue()
    cut_off.catch_up()
    cut_off.store.control()
    Keys(operator.graphs.open("home")).revoke(id)
    forget_everywhere(another().store, ["ada"])  # on a host that then goes away
    files.redis.delete(*files.redis.keys("kgbrain:{*"))
    cut_off.start()
    try:
        with pytest.raises(InputError, match="has missed an erasure"):
            recover_graph(operator, "home", "put_back")
        recover_graph(operator, "home", "put_back", ["ada"])
    finally:
        cut_off.stop()
    home = operator.graphs.open("home")
    assert heads(Replica(home)) == {"mug"}
    assert Keys(home).find(secret) is None


@pytest.mark.parametrize("redis_url", ["redis"], indirect=True)
@pytest.mark.parametrize("erasure", ["forget", "drop"])
def test_an_erasure_in_one_graph_on_another_host_bars_only_that_one(another, files, erasure):
    holder, away, operator = (another().store for _ in range(3))
    cut_off = made(holder, "home"), made(holder, "flat")
    for replica in cut_off:
        write(replica, "add", "ada in hall")
    forget(away.graphs.open("home"), ["ada"]) if erasure == "forget" else away.graphs.drop("home")
    files.redis.delete(*files.redis.keys("kgbrain:{*"))
    operator.graphs.enlist("home")  # as the holder's followers do
    for replica in cut_off:
        replica.start()
    try:
        outcomes = recover(operator, "put_back").graphs
    finally:
        for replica in cut_off:
            replica.stop()
    assert "has missed an erasure" in outcomes["home"]
    assert outcomes["flat"] == "put_back"
