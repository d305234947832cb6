"""Named graphs' logs, keys and followers."""

import threading
from pathlib import Path

import pytest

from kgbrain.store import open_store
from kgbrain.store.adapters import sqlite_graphs
from kgbrain.store.errors import StoreLostError, UnknownGraphError
from kgbrain.store.followers import Followers
from kgbrain.store.keys import Keys
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import IdempotencyKey, Write
from kgbrain_model.errors import InputError
from kgbrain_model.facts import Statement, expiry
from tests.service.processes import killed_at, wait_until


def made(store, name):
    assert store.graphs.create(name)
    return Replica(store.graphs.open(name))


def tell(replica, head, key=None, **details):
    statements = [Statement(head, "in", "kitchen", **details)]
    return replica.write(Write(statements, idempotency_key=key and IdempotencyKey(key, head)))


def heads(replica):
    return {statement.head for statement in replica.knowledge.statements()}


def bytes_on_disk(store, request):
    folders = [store.data_dir]
    if store.is_shared:
        folders.append(request.getfixturevalue("shared_redis").client.config_get("dir")["dir"])
    files = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    return b"".join(bytes(file) + file.read_bytes() for file in files)


def lose(graph, request):
    if graph.is_shared:
        client = request.getfixturevalue("shared_redis").client
        client.delete(*client.keys(f"kgbrain:{{{graph.digest}}}:*"))
    else:
        for file in graph.data_dir.glob("store.sqlite*"):
            file.unlink()


@pytest.fixture
def elsewhere(store, tmp_path, redis_url):
    """Another process's store: with Redis, on another host."""
    with open_store(tmp_path / "other" if redis_url else store.data_dir, redis_url) as other:
        yield other


def test_each_graph_has_a_log_and_receipts_of_its_own(store, replica, elsewhere):
    for name in ("b", "a", "A"):
        assert tell(made(store, name), f"mug of {name}", key="same").revision == 1
    assert not store.graphs.create("a")
    assert elsewhere.graphs.names() == ["A", "a", "b"]
    assert (store.graphs.names("A", 1), store.graphs.count()) == (["a"], 3)
    assert heads(Replica(elsewhere.graphs.open("a"))) == {"mug of a"}
    assert not replica.is_behind()
    assert store.head().revision == 0


@pytest.mark.parametrize("name", ["", "..", "a/b", "{a}", "a\n", "é", "a" * 65])
def test_a_bad_name_is_refused(tmp_path, name):
    with open_store(tmp_path, None) as store:
        with pytest.raises(InputError, match="cannot name a graph"):
            store.graphs.create(name)
        for call in (store.graphs.open, store.graphs.drop):
            with pytest.raises(UnknownGraphError):
                call(name)


def test_asking_for_an_unknown_graph_leaves_nothing(store):
    for call in (store.graphs.open, store.graphs.drop):
        with pytest.raises(UnknownGraphError, match="there is no graph 'nowhere'"):
            call("nowhere")
    assert not store.graphs.folder.exists()


def test_dropping_erases_a_graph_and_ends_its_stores_for_good(store, elsewhere, request):
    home, kept = made(store, "lovelace"), made(store, "kept")
    tell(home, "ada's diary", key="first")
    tell(kept, "teapot")
    _, secret = Keys(home.store).issue()
    assert b"ada's diary" in bytes_on_disk(store, request)

    assert elsewhere.graphs.drop("lovelace") == []
    left = bytes_on_disk(store, request)
    assert not [
        trace for trace in (b"diary", b"lovelace", b"lovelace".hex().encode()) if trace in left
    ]
    assert store.graphs.names() == ["kept"]
    with pytest.raises(UnknownGraphError):
        store.graphs.drop("lovelace")

    again = made(store, "lovelace")
    assert (again.head.revision, heads(again), Keys(again.store).find(secret)) == (0, set(), None)
    for use in (home.catch_up, lambda: tell(home, "pen")):
        with pytest.raises(UnknownGraphError):
            use()
    assert heads(Replica(store.graphs.open("kept"))) == {"teapot"}


def test_a_drop_that_was_killed_is_finished_by_a_repeat(reopen, request):
    with reopen() as store:
        tell(made(store, "home"), "ada's diary")
    killed_at(type(store), "scrub", lambda: reopen().graphs.drop("home"))
    with reopen() as store:
        store.graphs.drop("home")
        assert b"diary" not in bytes_on_disk(store, request)


def test_a_key_is_kept_as_a_digest_and_opens_one_graph_until_revoked(store, request):
    home, other = made(store, "home").store, made(store, "other").store
    keys, watching = Keys(home), Keys(store.graphs.open("home"))
    id, secret = keys.issue(read_only=True)
    assert watching.find(secret).read_only
    assert not watching.is_behind()
    assert Keys(other).find(secret) is None
    assert secret.encode() not in bytes_on_disk(store, request)
    assert (keys.revoke(id), keys.revoke(id)) == (True, False)
    assert watching.find(secret) is None


def test_followers_learn_of_writes_expiries_revocations_and_drops(store, elsewhere):
    home, gone = made(store, "home"), []
    id, secret = Keys(home.store).issue()
    followed = Replica(elsewhere.graphs.open("home"))
    keys, followers = Keys(followed.store), Followers(elsewhere, gone.append)
    followers.add(followed)
    followers.start()
    try:
        tell(home, "mug")
        wait_until(lambda: heads(followed) == {"mug"}, 5)
        revision = tell(home, "cat", expires_at=expiry(0.05, None)).revision
        wait_until(lambda: home.store.head().revision == revision + 1, 5)
        assert keys.find(secret)
        Keys(home.store).revoke(id)
        wait_until(lambda: not keys.find(secret), 5)
        store.graphs.drop("home")
        wait_until(lambda: gone == [followed], 5)
    finally:
        followers.stop()


def test_a_graph_takes_no_thread_or_descriptor(store, monkeypatch):
    monkeypatch.setattr(sqlite_graphs, "MOST_OPEN_FILES", 2)
    replicas = []

    def used_after(names):
        replicas.extend(made(store, name) for name in names)
        for replica in replicas:
            tell(replica, names)
        wait_until(lambda: "store-turn" not in {one.name for one in threading.enumerate()})
        return threading.active_count(), len([*Path("/dev/fd").iterdir()])

    few, many = used_after("abc"), used_after("defghijklmnop")
    assert many[0] <= few[0]
    assert many[1] <= few[1] + 1


def test_a_lost_graph_is_not_taken_for_an_unknown_one(store, request):
    home = made(store, "home")
    tell(home, "mug")
    lose(home.store, request)
    for use in (
        home.catch_up,
        lambda: store.graphs.open("home"),
        lambda: store.graphs.create("home"),
    ):
        with pytest.raises(StoreLostError):
            use()
    store.graphs.drop("home")
    assert store.graphs.create("home")
