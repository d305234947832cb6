import json
import os
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load_file

from kgbrain_model import folder
from kgbrain_model.errors import InputError, ModelFolderError
from kgbrain_model.facts import Question
from kgbrain_model.folder import checksums
from kgbrain_model.folder.tensors import map_tensors
from kgbrain_model.inference.predictor import Predictor
from tests.graphs import homes


@pytest.fixture
def path(household_model, tmp_path):
    return shutil.copytree(household_model, tmp_path / "model")


def test_a_folder_of_format_1_still_opens_whole_and_answers():
    model = folder.load_model(Path(__file__).parents[1] / "format-1")
    facts = homes(objects=30)
    assert model.facts() == facts
    assert model.denied() == [("thing0", "made_of", "air")]
    assert model.labels["thing0"].aliases == ("first thing",)
    predictor = Predictor.of_facts(model, [*facts, ("new", "stored_in", "box3")])
    assert predictor.rank([Question("new", "found_in")])[0].top(1)[0].entity == "room3"


def test_format_1_is_read_with_todays_names():
    model = folder.load_model(Path(__file__).parents[1] / "format-1")
    manifest, weights = model.manifest, model.weights()
    assert "bilinear" not in manifest.model_dump_json() + "".join(weights)
    assert weights["complex.entities"].shape[1] == manifest.recipe["complex_width"]
    assert manifest.quality["complex_mrr"] == manifest.curve[-1]["complex"]


def test_mapped_tensors_are_those_that_the_library_reads(path):
    for file in path.glob("*.safetensors"):
        np.testing.assert_equal(map_tensors(file), load_file(file))


def test_a_folder_holds_no_pickle(path):
    assert {file.suffix for file in path.iterdir()} <= {".json", ".onnx", ".safetensors", ".html"}


@pytest.mark.parametrize("name", [*folder.REQUIRED, folder.MANIFEST])
@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda file: file.write_bytes(file.read_bytes()[:-9])]
)
def test_damage_is_refused_by_the_name_of_the_file(path, name, damage):
    damage(path / name)
    with pytest.raises(ModelFolderError, match=name):
        folder.load_model(path)


def test_a_folder_is_not_read_again_at_once_unless_a_file_has_changed(path, monkeypatch):
    read, digest, later = [], checksums._digest, time.time() + 10
    monkeypatch.setattr(checksums, "time", SimpleNamespace(time=lambda: later, monotonic=float))
    monkeypatch.setattr(checksums, "_digest", lambda file: read.append(file.name) or digest(file))
    for _ in range(2):
        manifest = folder.load_model(path).manifest
    assert sorted(read) == sorted(manifest.checksums)

    scorer, before = path / folder.SCORER, (path / folder.SCORER).stat()
    while scorer.stat().st_ctime_ns == before.st_ctime_ns:  # until the file system's clock ticks
        scorer.write_bytes(bytes(before.st_size))
        os.utime(scorer, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ModelFolderError, match=folder.SCORER):
        folder.load_model(path)


def test_a_newer_format_is_refused_and_never_replaced(path):
    (path / folder.MANIFEST).write_text(json.dumps({"format": 99}))
    for attempt in (folder.load_model, folder.check_replaceable):
        with pytest.raises(ModelFolderError, match=r"format 99.*upgrade"):
            attempt(path)


def test_a_failed_write_leaves_the_old_model_and_no_litter(path):
    def fail():
        with folder.staged(path) as draft:
            (draft / "half").write_text("written")
            raise OSError("disk full")

    before = folder.read_manifest(path)
    with pytest.raises(OSError, match="disk full"):
        fail()
    assert folder.load_model(path).manifest == before
    assert list(path.parent.iterdir()) == [path]


def test_a_users_own_files_are_never_written_over(path):
    (path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        folder.check_replaceable(path)
    with pytest.raises(InputError, match="not a model folder"):
        folder.check_replaceable(path.parent)
