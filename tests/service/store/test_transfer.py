import resource
import zipfile

import orjson
import pytest

from kgbrain.retrain.registry import Registry
from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from kgbrain.store.rules import Write
from kgbrain_model.facts import Label
from kgbrain_model.folder import load_model
from tests.service.processes import run_kgbrain
from tests.service.store.writing import tails, write


def tell_one_of_everything(replica):
    write(replica, "add", "mug in sink", "mug in kitchen", "=1+1 in 007", source="owner, at home")
    write(replica, "add", "mug in hall", confidence=1 / 3)
    write(replica, "deny", "mug in bath", create=True)
    write(replica, "add", "mug in bath", "mug in hall", ttl=600)
    write(replica, "deny", "mug in sink", ttl=600)
    replica.write(Write(labels={"mug": Label("Mug", ("杯", "a|b")), "unused": Label("spare")}))


def contents(store):
    knowledge = Replica(store).knowledge
    return list(knowledge.statements()), knowledge.labels


@pytest.mark.parametrize("name", ["facts.csv", "facts.jsonl.gz"])
def test_export_then_import_loses_nothing(replica, store, store_options, tmp_path, name):
    tell_one_of_everything(replica)
    exported = run_kgbrain("export", *store_options, "--out", tmp_path / name, check=True)
    assert f"store: {store.description}" in exported.stderr
    run_kgbrain("import", tmp_path / name, "--data-dir", tmp_path / "copy", check=True)
    with open_store(tmp_path / "copy", None) as copy:
        assert contents(copy) == contents(store)


def test_a_bad_row_imports_nothing(tmp_path):
    (tmp_path / "facts.tsv").write_text("mug\tin\tkitchen\ncup\tin\t?\n")
    refused = run_kgbrain("import", tmp_path / "facts.tsv", "--data-dir", tmp_path / "data")
    assert (refused.returncode, "facts.tsv" in refused.stderr) == (1, True)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(("command", "name"), [("export", "facts.jsonl"), ("backup", "all.zip")])
def test_a_full_disk_leaves_the_earlier_file_as_it_was(tmp_path, command, name):
    with open_store(tmp_path / "data", None) as store:
        write(Replica(store), "add", *(f"{hash((n, 1))} in {hash((n, 2))}" for n in range(5000)))
    out = tmp_path / "out" / name
    out.parent.mkdir()
    out.write_text("yesterday's")
    failed = run_kgbrain(
        *(command, "--data-dir", tmp_path / "data", "--out", out),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert failed.returncode == 1
    assert f"cannot write {out}" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert [path.read_text() for path in out.parent.iterdir()] == ["yesterday's"]


def test_inferred_facts_are_marked_and_never_imported(tmp_path, household_model):
    with open_store(tmp_path / "data", None) as store:
        Registry(store).adopt(household_model)
        write(Replica(store), "add", "my_mug instance_of mug")
        write(Replica(store), "deny", "my_mug made_of ceramic")
        stored = contents(store)
    export = run_kgbrain("export", "--data-dir", tmp_path / "data", "--inferred", 0.3, check=True)
    inferred = [row for row in map(orjson.loads, export.stdout.splitlines()) if row.get("inferred")]
    triples = {(row["head"], row["relation"], row["tail"]) for row in inferred}
    assert any(head == "my_mug" for head, _, _ in triples)
    assert all(row["confidence"] >= 0.3 for row in inferred)
    assert triples.isdisjoint(statement.triple for statement in stored[0])
    (tmp_path / "all.jsonl").write_text(export.stdout)
    run_kgbrain("import", tmp_path / "all.jsonl", "--data-dir", tmp_path / "copy", check=True)
    with open_store(tmp_path / "copy", None) as copy:
        assert contents(copy) == stored


def test_a_backup_restores_facts_and_models_under_a_running_reader(
    replica, store, store_options, tmp_path, household_model
):
    with open_store(tmp_path / "source", None) as source:
        registry = Registry(source)
        registry.adopt(household_model)
        registry.activate(registry.active_id())
        tell_one_of_everything(Replica(source))
        saved = contents(source), registry.versions()
    backup = tmp_path / "backup.zip"
    run_kgbrain("backup", "--data-dir", tmp_path / "source", "--out", backup, check=True)

    write(replica, "add", "ghost in attic")
    assert "--replace" in run_kgbrain("restore", backup, *store_options).stderr
    run_kgbrain("restore", backup, *store_options, "--replace", check=True)
    restored = Registry(store)
    assert (contents(store), restored.versions()) == saved
    assert load_model(restored.path(restored.active_id())).manifest.id == saved[1][0].id
    replica.catch_up()
    assert tails(replica, "ghost", "in") == []


def test_a_damaged_or_newer_backup_changes_nothing(tmp_path):
    options = "--data-dir", tmp_path / "data"
    with open_store(tmp_path / "data", None) as store:
        tell_one_of_everything(Replica(store))
        head = store.head()
        run_kgbrain("backup", *options, "--out", tmp_path / "good.zip", check=True)
        (tmp_path / "cut.zip").write_bytes((tmp_path / "good.zip").read_bytes()[:-40])
        with zipfile.ZipFile(tmp_path / "newer.zip", "w") as newer:
            newer.writestr("backup.json", '{"format": 2}')
        for name, cause in (("cut.zip", "is damaged"), ("newer.zip", "format 2")):
            assert cause in run_kgbrain("restore", tmp_path / name, *options, "--replace").stderr
        assert store.head() == head
