import shutil
import zipfile
from pathlib import Path

import pytest

from kgbrain.engine.backup import restore_backup
from kgbrain.registry.control import runs_folder
from kgbrain.registry.status import retrain_status
from kgbrain.registry.versions import Registry
from kgbrain.retrain.options import RunOptions
from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from kgbrain_model.errors import ModelFolderError
from kgbrain_model.facts import Label, Statement
from kgbrain_model.folder import load_model
from tests.service.processes import run_kgbrain
from tests.service.retrain.copies import renamed_copy, truncate
from tests.service.store.writing import contents, tails, tell_one_of_everything, write

HERE = Path(__file__).parent


@pytest.fixture
def unpacked(tmp_path):
    """A backup as release 0.1.0 wrote it. Never regenerate the fixture."""
    folder = shutil.copytree(HERE / "fixtures/backup-1", tmp_path / "backup")
    for name in ("m1", "m2"):
        renamed_copy(HERE.parents[1] / "model/format-1", folder / "models" / name)
    return folder


def zipped(folder):
    return Path(shutil.make_archive(folder, "zip", folder))


def test_a_backup_of_format_1_still_restores(store, unpacked):
    restore_backup(store, zipped(unpacked), replace=False)
    assert contents(store) == (
        [
            Statement("mug", "found_in", "厨房", 0.9, False, None, "owner", 1700000000.0),
            Statement("mug", "found_in", "bath", 1.0, True, None, None, 1700000000.0),
            Statement("mug", "on", "table", 1.0, False, 9999999999.0, None, 1700000000.0),
        ],
        {"mug": Label("mug", ("coffee mug",))},
    )
    registry = Registry(store)
    listed = [(version.id, version.active, version.pinned) for version in registry.versions()]
    assert listed == [("m2", False, False), ("m1", True, True)]
    status = retrain_status(store)
    assert (status.last.model, status.pending_changes) == ("m2", 2)
    options = load_model(registry.path("m1")).manifest.options
    assert RunOptions().over(options).preset == options["preset"]


def test_one_damaged_model_keeps_the_whole_backup_out(store, unpacked):
    truncate(unpacked / "models/m2")
    with pytest.raises(ModelFolderError, match="checksum"):
        restore_backup(store, zipped(unpacked), replace=False)
    assert (store.head().revision, Registry(store).path("m1").exists()) == (0, False)


def test_a_restore_clears_what_killed_runs_and_restores_left(store, unpacked):
    for folder in (runs_folder(store) / "killed", store.data_dir / ".restore"):
        folder.mkdir(parents=True)
        (folder / "litter").touch()
    restore_backup(store, zipped(unpacked), replace=False)
    assert not list(store.data_dir.rglob("litter"))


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
