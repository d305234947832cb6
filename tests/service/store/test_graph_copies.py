"""Export, import, backup, restore, forgetting and recovery, for one graph and for all."""

import asyncio
import zipfile

import pytest
from typer.testing import CliRunner

from kgbrain.cli import app
from kgbrain.engine import Engine
from kgbrain.forgetting import Upkeep, finish, forget, forget_everywhere, graphs, recover, steps
from kgbrain.knowledge.overlay.marks import MARKS
from kgbrain.registry.control import read_control
from kgbrain.settings import AnswerSettings
from kgbrain.store import open_store
from kgbrain.store.errors import StoreUnavailableError, UnknownGraphError
from kgbrain.store.followers import Followers
from kgbrain.store.keys import Keys
from kgbrain.store.loss import recovery
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import Write
from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label
from tests.service.processes import killed_at, wait_until
from tests.service.store.test_graphs import bytes_on_disk, heads, lose, made, tell
from tests.service.store.writing import tell_one_of_everything, write

RULE = {"if": [["?x", "in", "?y"]], "then": ["?y", "has", "?x"]}


def kgbrain(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def over_common(store, name):
    store.graphs.create(name)
    return Engine(store, AnswerSettings(text_model="none")).graphs.open_now(name)


def own(store, name):
    knowledge = Replica(store.graphs.open(name) if name else store).knowledge
    defined = {kind: ids for kind, ids in knowledge.definitions.items() if ids and kind != MARKS[0]}
    statements = {one._replace(updated_at=None) for one in knowledge.statements()}
    return statements, dict(knowledge.labels), defined


@pytest.fixture
def homes(store, replica):
    """`home` has one of everything, and hides a common fact, label and rule."""
    write(replica, "add", "fork in drawer", "ada likes tea")
    labels = {"fork": Label("Fork"), "ada": Label("Countess Lovelace")}
    replica.write(Write(labels=labels, definitions={("rule", "has"): RULE}))
    home = over_common(store, "home").replica
    tell_one_of_everything(home)
    write(home, "retract", "fork in drawer")
    home.write(Write(labels={"fork": None}, definitions={("rule", "has"): None}))
    write(over_common(store, "flat").replica, "add", "vase in hall")
    assert own(store, "home")[2] == {"rule": {"has": {}}}
    return {name: own(store, name) for name in (None, "home", "flat")}


def test_an_export_of_one_graph_or_all_imports_whole(store, homes, store_options, tmp_path):
    kgbrain("export", *store_options, "--graph", "home", "--out", tmp_path / "home.csv")
    assert "(new)" in kgbrain("import", tmp_path / "home.csv", *store_options, "--graph", "twin")
    assert own(store, "twin") == homes["home"]

    kgbrain("export", *store_options, "--all-graphs", "--out", tmp_path / "all.zip")
    kgbrain("import", tmp_path / "all.zip", "--all-graphs", "--data-dir", tmp_path / "copy")
    with open_store(tmp_path / "copy", None) as copy:
        assert {name: own(copy, name) for name in homes} == homes


def test_a_backup_holds_every_graph_and_no_revoked_key_comes_back(
    store, homes, store_options, tmp_path
):
    keys = Keys(store.graphs.open("home"))
    (_, kept), (id, revoked) = keys.issue(), keys.issue()
    assert "2 named graphs" in kgbrain("backup", *store_options, "--out", tmp_path / "all.zip")
    kgbrain("restore", tmp_path / "all.zip", "--data-dir", tmp_path / "copy")
    with open_store(tmp_path / "copy", None) as copy:
        assert {name: own(copy, name) for name in homes} == homes
        assert Keys(copy.graphs.open("home")).find(kept)

    keys.revoke(id)
    running = Replica(store.graphs.open("home"))
    tell(running, "later")
    store.graphs.drop("flat")
    tell(made(store, "newer"), "mug")
    said = kgbrain("restore", tmp_path / "all.zip", *store_options, "--replace")
    assert "erased 1 named graph" in said
    assert {name: own(store, name) for name in (None, *store.graphs.names())} == homes
    assert (bool(keys.find(kept)), keys.find(revoked)) == (True, None)
    running.catch_up()
    assert "later" not in heads(running)


def test_one_graph_is_restored_alone(store, homes, store_options, tmp_path):
    _, secret = Keys(store.graphs.open("home")).issue()
    everything, one = tmp_path / "all.zip", tmp_path / "home.zip"
    kgbrain("backup", *store_options, "--out", everything)
    kgbrain("backup", *store_options, "--out", one, "--graph", "home")
    with zipfile.ZipFile(one) as archive:
        assert b"vase" not in b"".join(map(archive.read, archive.namelist()))
    for name in homes:
        tell(Replica(store.graphs.open(name) if name else store), "later")
    changed = {name: own(store, name) for name in homes}

    with pytest.raises(InputError, match="the graph home is not empty"):
        kgbrain("restore", one, *store_options)
    with pytest.raises(InputError, match="holds no graph 'shed'"):
        kgbrain("restore", everything, *store_options, "--graph", "shed")
    kgbrain("restore", one, *store_options, "--replace")
    assert {name: own(store, name) for name in homes} == changed | {"home": homes["home"]}
    kgbrain("restore", everything, *store_options, "--replace", "--graph", "flat")
    assert {name: own(store, name) for name in homes} == homes | {None: changed[None]}
    kgbrain("restore", one, *store_options, "--graph", "twin")
    assert own(store, "twin") == homes["home"]
    assert Keys(store.graphs.open("twin")).find(secret) is None


def test_a_damaged_graph_in_a_backup_changes_nothing(store, homes, store_options, tmp_path):
    kgbrain("backup", *store_options, "--out", tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip", "a") as archive:
        archive.writestr("graphs/shed/facts.jsonl", "")
    head = store.head()
    with pytest.raises(InputError, match="is damaged"):
        kgbrain("restore", tmp_path / "all.zip", *store_options, "--replace")
    assert store.head() == head


def test_a_backup_saves_the_sound_graphs_and_keeps_the_last_copy_of_a_lost_one(
    store, homes, store_options, tmp_path, request
):
    out = tmp_path / "all.zip"
    kgbrain("backup", *store_options, "--out", out)
    lose(store.graphs.open("flat"), request)
    run = CliRunner().invoke(app, list(map(str, ["backup", *store_options, "--out", out])))
    assert (run.exit_code, "NOT saved: graph flat" in run.output) == (1, True)

    (earlier,) = tmp_path.glob("all-*.zip")
    assert earlier.name in run.output
    kgbrain("restore", earlier, *store_options, "--graph", "flat", "--replace")
    tell(Replica(store.graphs.open("home")), "later")
    assert "NOT restored: graph flat" in kgbrain("restore", out, *store_options, "--replace")
    assert {name: own(store, name) for name in homes} == homes


def tell_of_two_people(store):
    """Each is in one graph, and is mentioned in the other and in the common one."""
    replicas = made(store, "home"), made(store, "flat")
    for replica, own, other in zip(replicas, ("ada", "bert"), ("bert", "ada"), strict=True):
        write(replica, "add", f"{own}_quux in hall")
        write(replica, "add", "mug in hall", source=f"told by {other}_quux")
    write(Replica(store), "add", "mug is cup", source="told by ada_quux")


@pytest.mark.parametrize(
    ("owner", "step"), [(graphs, "erase_records"), (graphs, "_note"), (steps, "erase_records")]
)
def test_a_forget_that_is_killed_among_graphs_finishes_by_itself(reopen, request, owner, step):
    with reopen() as store:
        tell_of_two_people(store)
    killed_at(owner, step, lambda: forget_everywhere(reopen(), ["ada_quux", "bert_quux"]))
    with reopen() as store:
        assert b"quux" in bytes_on_disk(store, request)
        Upkeep(store).attend()
        assert b"quux" not in bytes_on_disk(store, request)
        assert [heads(Replica(store.graphs.open(name))) for name in ("home", "flat")] == [
            {"mug"}
        ] * 2


def test_a_forget_in_one_graph_that_is_killed_has_its_files_scrubbed(reopen, request):
    with reopen() as store:
        tell(made(store, "home"), "ada_quux")
    killed_at(graphs, "count_erasure", lambda: forget(reopen().graphs.open("home"), ["ada_quux"]))
    with reopen() as store:
        assert read_control(store).erasure.in_graphs
        finish(store)
        assert b"quux" not in bytes_on_disk(store, request)
        assert (read_control(store).erasure.in_graphs, store.head().lineage.erasures) == ({}, 1)


@pytest.mark.parametrize("redis_url", ["sqlite"], indirect=True)
def test_a_forget_waits_for_a_graph_that_is_out_of_reach_and_stops_no_backup(
    store, store_options, tmp_path, request, monkeypatch
):
    def fail(*_):
        raise StoreUnavailableError("it is down")

    tell_of_two_people(store)
    with monkeypatch.context() as patch:
        patch.setattr(graphs, "erase_records", fail)
        with pytest.raises(StoreUnavailableError):
            forget_everywhere(store, ["ada_quux", "bert_quux"])
        kgbrain("backup", *store_options, "--out", tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        assert b"quux" not in archive.read("backup.json")
    finish(store)
    assert b"quux" not in bytes_on_disk(store, request)


def test_forgetting_in_one_graph_or_in_all(store, homes, store_options, request):
    engines = {name: over_common(store, name) for name in ("home", "flat")}
    for name, engine in engines.items():
        write(engine.replica, "add", f"babbage phone {name}555", "ada visits hall", key="k")
        engine.replica.write(Write(labels={"gift": Label("gift", (), "from Countess Lovelace")}))
    home = engines["home"]

    reply = asyncio.run(home.forget(["babbage"]))
    assert (reply.forgotten, reply.facts, reply.remains) == (["babbage"], 1, [])
    assert "babbage" not in heads(home.replica)
    assert "babbage" in heads(Replica(store.graphs.open("flat")))
    assert b"home555" not in bytes_on_disk(store, request)
    assert own(store, "home")[2] == homes["home"][2]
    assert own(store, "home")[1]["fork"] == homes["home"][1]["fork"]
    assert "common graph" in forget(home.store, ["ada"]).remains[0]
    with pytest.raises(InputError, match="all_graphs"):
        asyncio.run(home.forget(["ada"], all_graphs=True))

    assert "not found" in kgbrain("forget", "babbage", "--common-only", *store_options)
    said = kgbrain("forget", "ada", "babbage", "nobody", *store_options)
    assert "forgot 2 entities and 3 facts\nnot found: 'nobody'" in said
    left = bytes_on_disk(store, request)
    assert not [trace for trace in (b"babbage", b"flat555", b"Lovelace") if trace in left]


def test_a_damaged_graph_does_not_keep_the_others_from_recovery(tmp_path, monkeypatch, request):
    monkeypatch.setattr(recovery, "OFFER_SECONDS", 0.1)
    with open_store(tmp_path, None) as store:
        damaged, lost = (made(store, name).store for name in ("damaged", "lost"))
    lose(lost, request)
    lose(damaged, request)
    (damaged.data_dir / "store.sqlite").write_bytes(b"no database" * 1000)
    with open_store(tmp_path, None) as store:
        outcomes = recover(store, "accept_loss").graphs
        assert outcomes["lost"] == "accepted"
        assert "is damaged" in outcomes["damaged"]


def test_recovery_puts_back_the_graphs_that_a_service_holds(shared_redis, tmp_path, monkeypatch):
    monkeypatch.setattr(recovery, "OFFER_SECONDS", 1.5)
    shared_redis.client.flushall()
    with open_store(tmp_path, shared_redis.url) as store:
        common, held, cut_off = Replica(store), made(store, "held"), made(store, "dropped")
        for replica in (common, held, cut_off, made(store, "idle")):
            tell(replica, "mug")
        _, secret = Keys(store.graphs.open("held")).issue()
        store.graphs.drop("dropped")
        followers = Followers(store)
        followers.add(held)
        common.start()
        followers.start()
        try:
            wait_until(lambda: "digest" in (held.store.guard.control or ""))
            shared_redis.client.flushall()
            followers.add(cut_off)
            outcomes = recover(store, "put_back").graphs
            wait_until(lambda: held.available, 10)
        finally:
            followers.stop()
            common.stop()
        assert outcomes.pop("held") == "put_back"
        assert "has missed an erasure" in outcomes.pop("dropped")
        assert heads(Replica(store.graphs.open("held"))) == {"mug"}
        assert Keys(store.graphs.open("held")).find(secret)
        with pytest.raises(UnknownGraphError):
            store.graphs.open("idle")
