import shutil
import zipfile
from pathlib import Path

import pytest

from kgbrain.engine.backup import write_backup
from kgbrain.registry.versions import Registry
from kgbrain.store import open_store
from kgbrain_model.facts import Question
from kgbrain_model.folder import load_model
from kgbrain_model.folder.layout import CACHE
from kgbrain_model.inference import model_cache
from kgbrain_model.inference.model_cache import Derived, make_cache
from kgbrain_model.inference.predictor import Predictor

FORMAT_1 = Path(__file__).parents[1] / "format-1"


@pytest.fixture(autouse=True)
def every_model_is_large(monkeypatch):
    monkeypatch.setattr(model_cache, "FEWEST_BYTES", 0)


@pytest.fixture
def model(tmp_path):
    return load_model(shutil.copytree(FORMAT_1, tmp_path / "model"))


def answers(model):
    facts = model.facts()[::2]  # so that some memorised facts are withdrawn
    questions = [Question(head, relation) for head, relation, _ in model.facts()[:40]]
    return [ranking.top(5) for ranking in Predictor.of_facts(model, facts).rank(questions)]


def test_an_installed_model_is_mapped_answers_the_same_and_backs_up_without_its_cache(tmp_path):
    original = load_model(FORMAT_1)
    with open_store(tmp_path / "data", None) as store:
        registry = Registry(store)
        registry.adopt(FORMAT_1)
        installed = load_model(registry.path(original.manifest.id))
        with (tmp_path / "backup.zip").open("wb") as stream:
            write_backup(store, stream)
    assert Derived.of(installed).graphs.parent == installed.path / CACHE
    assert "vocabulary" not in vars(installed)  # no name became a Python string
    assert answers(installed) == answers(original)
    assert not (FORMAT_1 / CACHE).exists()
    assert CACHE not in "".join(zipfile.ZipFile(tmp_path / "backup.zip").namelist())


@pytest.mark.parametrize("name", ["columns", "scorer.onnx.data"])
def test_a_damaged_cache_is_made_again(model, name):
    model_cache._write_cache(model)
    (file,) = model.path.glob(f"{CACHE}/*/{name}")
    sound = file.read_bytes()
    file.write_bytes(bytes(64) + sound[64:])
    assert Derived.of(model).graphs == file.parent
    assert file.read_bytes()[:64] == sound[:64] != bytes(64)


def test_a_cache_from_other_software_is_not_used_and_makes_way(model, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(model_cache, "VERSION", 0)
        model_cache._write_cache(model)
    assert Derived.of(model).graphs == model.path
    make_cache(model)
    assert [Derived.of(model).graphs] == list(filter(Path.is_dir, (model.path / CACHE).iterdir()))


def test_a_model_answers_where_no_cache_can_be_written(model, caplog):
    (model.path / CACHE).write_text("in the way")
    make_cache(model)
    assert "gets no cache" in caplog.text
    assert answers(model) == answers(load_model(FORMAT_1))
