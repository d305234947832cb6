"""Distinct models without training them."""

import shutil

from kgbrain_model.folder import MANIFEST, read_manifest


def renamed_copy(model, path):
    """The copy's id is its folder's name."""
    shutil.copytree(model, path)
    manifest = read_manifest(path).model_copy(update={"id": path.name})
    (path / MANIFEST).write_text(manifest.model_dump_json())
    return path


def truncate(model):
    scorer = model / "scorer.onnx"
    scorer.write_bytes(scorer.read_bytes()[:-100])
