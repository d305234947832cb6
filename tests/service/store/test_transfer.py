import resource

import orjson
import pytest

from kgbrain.registry.versions import Registry
from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from tests.service.processes import run_kgbrain
from tests.service.store.writing import contents, tell_one_of_everything, write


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
