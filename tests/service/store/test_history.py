"""Sightings as intervals, late reports, and the history's bounds."""

import io
import random
import time

import numpy as np
import pytest

from kgbrain.engine import Engine
from kgbrain.knowledge import feed
from kgbrain.knowledge.history import DAY, History, Retention
from kgbrain.knowledge.recalling import whole_history
from kgbrain.knowledge.records import INTERVAL, records
from kgbrain.settings import AnswerSettings
from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import Write
from kgbrain_model.facts import Statement
from kgbrain_model.formats import read_file
from kgbrain_model.graph.mapped import Columns
from tests.service.store.writing import compact, tails, write

NOW = 0.0


@pytest.fixture(autouse=True)
def now(monkeypatch):
    monkeypatch.setitem(globals(), "NOW", time.time() // 1)


def see(replica, *reports, mode="replace", ttl=300, **details):
    """Each report is a place, and how many seconds ago the keys were there."""
    statements = [
        Statement("keys", "at", place, expires_at=NOW - ago + ttl, updated_at=NOW - ago, **details)
        for place, ago in reports
    ]
    return replica.write(Write(statements, mode, observed=True))


def intervals(replica):
    return [
        ("not " * last.denied + last.tail, round(NOW - first, 1), round(NOW - last.updated_at, 1))
        for first, last in whole_history(replica.knowledge)
    ]


@pytest.fixture
def embedded(tmp_path):
    with open_store(tmp_path / "embedded", None) as store:
        yield Replica(store)


def test_a_stay_is_one_interval_and_outlasts_compacting(replica, store):
    for place, start in (("bowl", 9000), ("table", 8990), ("bowl", 8980), ("bowl", 100)):
        see(replica, *((place, start - tenth / 10) for tenth in range(51)), source="camera")
    expected = [
        ("bowl", 9000, 8995),
        ("table", 8990, 8985),
        ("bowl", 8980, 8975),
        ("bowl", 100, 95),
    ]
    assert intervals(replica) == intervals(Replica(store)) == expected
    compact(replica)
    assert intervals(Replica(store)) == expected
    assert {last.source for _, last in whole_history(Replica(store).knowledge)} == {"camera"}


def test_reports_in_any_order_make_the_same_stay(embedded):
    ages = list(range(1000, 2000, 50))
    random.Random(0).shuffle(ages)
    for ago in ages:
        see(embedded, ("bowl", ago), ttl=60)
    assert intervals(embedded) == [("bowl", 1950, 1000)]


def test_several_tails_at_once_cost_one_interval_each(embedded):
    for tenth in range(20):
        see(embedded, ("bowl", 50 - tenth / 10), mode="add")
        see(embedded, ("hall", 49.95 - tenth / 10), mode="add")
    assert len(intervals(embedded)) == 2


def test_the_history_is_the_same_however_it_is_cut_into_batches():
    dice = np.random.default_rng(0)
    times = 1e6 + np.cumsum(dice.exponential(20, 2000)) - dice.choice([0, 0, 500], 2000)
    facts = dice.integers(3, size=(2000, 3)) * [1, 2, 1]
    given = records(INTERVAL, facts, first_seen=times, last_seen=times, expires_at=times + 300)
    given["confidence"], given["denied"] = dice.choice([0.2, 1, 1], 2000), dice.random(2000) < 0.1
    given["action"] = dice.choice(4, 2000, p=[0.1, 0.445, 0.45, 0.005])
    whole, cut = History(Columns()), History(Columns())
    whole.add(given)
    for part in np.split(given, np.unique(dice.integers(1, 2000, 300))):
        cut.add(part)
    assert 100 < len(whole) == len(whole.kept(1e6)) < 1500
    assert whole.kept(1e6).tolist() == cut.kept(1e6).tolist()


def test_a_late_report_is_remembered_and_displaces_nothing(embedded):
    see(embedded, ("bowl", 10))
    before = embedded.head.revision
    assert see(embedded, ("table", 200), ("bowl", 250)).revision > before
    see(embedded, ("bowl", 30), mode="deny")
    see(embedded, ("bowl", 20), mode="retract")
    assert tails(embedded, "keys", "at") == ["bowl"]
    assert embedded.knowledge.lookup(("keys", "at", "bowl")).updated_at == NOW - 10
    assert ("table", 200, 200) in intervals(embedded)


def test_a_late_report_does_not_stand_where_a_newer_one_has_expired(embedded):
    see(embedded, ("bowl", 100), ttl=5)
    see(embedded, ("table", 200), ttl=DAY)
    assert tails(embedded, "keys", "at") == []


def test_of_one_batch_the_newest_stands_and_an_expired_one_still_displaces(embedded):
    see(embedded, ("bowl", 50), ("table", 40), ("hall", 60))
    assert tails(embedded, "keys", "at") == ["table"]
    see(embedded, ("car", 30), ttl=1)
    assert tails(embedded, "keys", "at") == []


def test_a_late_lasting_statement_spares_what_is_newer(embedded):
    see(embedded, ("bowl", 10))
    for place, ago in (("hook", 100), ("drawer", 200)):
        told = Statement("keys", "at", place, updated_at=NOW - ago)
        embedded.write(Write([told], "replace", observed=True))
    assert tails(embedded, "keys", "at") == ["bowl", "hook"]


def test_clearing_erases_a_facts_history_and_retracting_ends_it(embedded):
    see(embedded, ("bowl", 9000), ("table", 6000), ("bowl", 3000), ("hall", 1000))
    write(embedded, "clear", "keys at bowl")
    write(embedded, "retract", "keys at hall")
    assert [place for place, _, _ in intervals(embedded)] == ["table", "hall", "not hall"]


def test_old_intervals_leave_the_store(replica, store):
    see(replica, ("attic", 91 * DAY), ("cellar", 20 * DAY), ("bowl", DAY))
    assert [place for place, _, _ in intervals(replica)] == ["cellar", "bowl"]
    replica.write(Write(retention=Retention(days=10)))
    assert b"cellar" not in b"".join(store.read(0).entries)
    assert Replica(store).knowledge.history.retention.days == 10
    replica.write(Write(retention=Retention(days=0)))
    see(replica, ("hall", 1000))
    assert len(Replica(store).knowledge.history) == 0


def test_a_wavering_detector_pushes_out_only_its_own_history(embedded):
    embedded.write(Write(retention=Retention(rows=20)))
    see(embedded, ("bowl", 5 * DAY), ("hall", 4 * DAY))
    wavering = [
        Statement("cup", "at", f"shelf{n % 2}", expires_at=NOW - 1, updated_at=NOW - 100 + n)
        for n in range(60)
    ]
    embedded.write(Write(wavering, "replace", observed=True))
    assert len(embedded.knowledge.history) == 20
    assert [place for place, _, _ in intervals(embedded)][:2] == ["bowl", "hall"]
    assert intervals(embedded)[-1] == ("shelf1", 41, 41)


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_an_export_brings_the_history_back_once(embedded, tmp_path, format):
    see(embedded, ("bowl", 9000), ("bowl", 8900), ("=table", 6000), ("hall", 10), source="eye")
    see(embedded, ("car", 500), mode="add", confidence=0.25, denied=True)
    with (tmp_path / f"all.{format}").open("wb") as file:
        Engine(embedded.store, AnswerSettings()).export(file, format)
    contents = read_file(tmp_path / f"all.{format}")
    with open_store(tmp_path / "copy", None) as store:
        copy = Replica(store)
        for _ in range(2):
            copy.write(Write(contents.statements, history=contents.history))
            assert list(whole_history(copy.knowledge)) == list(whole_history(embedded.knowledge))
    assert (len(contents.history), tails(copy, "keys", "at")) == (4, ["hall"])


def test_a_backup_keeps_the_history_with_its_bounds(embedded, store, tmp_path):
    embedded.write(Write(retention=Retention(days=365)))
    see(embedded, ("attic", 200 * DAY), ("bowl", DAY))
    Engine(embedded.store, AnswerSettings()).back_up(backup := io.BytesIO())
    (tmp_path / "backup.zip").write_bytes(backup.getvalue())
    Engine(store, AnswerSettings()).restore(tmp_path / "backup.zip", replace=False)
    restored = Replica(store)
    assert intervals(restored) == intervals(embedded)
    assert restored.knowledge.feed.start == restored.head.revision > 0


def test_compacting_keeps_the_latest_changes(embedded, monkeypatch):
    monkeypatch.setattr(feed, "KEPT_CHANGES", 3)
    revisions = [write(embedded, "add", f"mug in room{n}").revision for n in range(5)]
    compact(embedded)
    kept = Replica(embedded.store).knowledge.feed
    assert (kept.start, kept.after(0)["revision"].tolist()) == (revisions[1], revisions[2:])
    bulk = write(embedded, "add", *(f"cup in room{n}" for n in range(4)))
    assert embedded.knowledge.feed.start == bulk.revision
