"""Distinct models without training them."""

import shutil
from pathlib import Path

from kgbrain_model.folder import MANIFEST, read_manifest

SMALL_MODEL = Path(__file__).parents[2] / "model/format-1"


def renamed_copy(model, path, id=None):
    """By default the copy's id is its folder's name."""
    shutil.copytree(model, path)
    manifest = read_manifest(path).model_copy(update={"id": path.name if id is None else id})
    (path / MANIFEST).write_text(manifest.model_dump_json())
    return path


def truncate(model):
    scorer = model / "scorer.onnx"
    scorer.write_bytes(scorer.read_bytes()[:-100])


def on_disk(registry) -> list[str]:
    """All that lies in the folder of models, apart from its lock."""
    return sorted({path.name for path in registry.path("").iterdir()} - {".lock"})
