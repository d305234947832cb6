"""The snapshot is only a cache."""

import shutil

import pytest

from kgbrain.store import open_store, snapshot
from kgbrain.store.replica import Replica
from tests.service.store.writing import compact, contents, tails, tell_one_of_everything, write


@pytest.fixture
def saved(replica, store, monkeypatch):
    """The path of a snapshot that the log has since gone on from."""
    monkeypatch.setattr(snapshot, "FEWEST_ROWS", 20)
    tell_one_of_everything(replica)
    write(replica, "add", "pan in oven")
    path = store.data_dir / snapshot.FILE_NAME
    assert path.exists()
    return path


def test_a_start_reads_only_the_log_since(saved, replica, store, monkeypatch):
    starts, read = [], store.read
    monkeypatch.setattr(store, "read", lambda start: starts.append(start) or read(start))
    assert contents(store) == (list(replica.knowledge.statements()), replica.knowledge.labels)
    assert min(starts) > 0


def test_a_start_saves_the_log_since_however_large_the_graph(saved, replica, store, monkeypatch):
    write(replica, "add", *(f"lid{number} on pot" for number in range(100)))
    snapshot.load(store)
    write(replica, "add", "wok in oven")
    monkeypatch.setattr(snapshot, "FEWEST_ROWS", 0)
    snapshot.load(store)
    assert b"wok" not in saved.read_bytes()
    assert tails(Replica(store), "wok", "in") == ["oven"]
    assert b"wok" in saved.read_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"kitchen", b"garages")),
    ],
)
def test_a_missing_torn_or_altered_snapshot_is_made_again(saved, store, damage):
    expected = contents(store)
    damage(saved)
    assert contents(store) == contents(store) == expected
    assert b"kitchen" in saved.read_bytes()


def test_a_snapshot_of_an_earlier_log_is_not_used(saved, replica, store, tmp_path):
    stale = shutil.copy(saved, tmp_path / "stale")
    write(replica, "retract", "mug in kitchen")
    compact(replica)
    shutil.copy(stale, saved)
    assert "kitchen" not in tails(Replica(store), "mug", "in")


def test_a_snapshot_of_a_history_that_was_rewound_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "FEWEST_ROWS", 0)
    with open_store(tmp_path / "one", None) as store:
        write(Replica(store), "add", "mug in hall")
    shutil.copytree(tmp_path / "one", tmp_path / "other")
    for folder, room in (("one", "attic"), ("other", "cellar")):
        with open_store(tmp_path / folder, None) as store:
            assert write(Replica(store), "replace", f"mug in {room}").revision == 3
    shutil.copy(tmp_path / "one" / snapshot.FILE_NAME, tmp_path / "other")
    with open_store(tmp_path / "other", None) as store:
        assert tails(Replica(store), "mug", "in") == ["cellar"]


def test_without_room_for_a_snapshot_the_log_is_read(saved, store):
    expected = contents(store)
    saved.unlink()
    saved.with_suffix(".partial").mkdir()
    assert (contents(store), saved.exists()) == (expected, False)
