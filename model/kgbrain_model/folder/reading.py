"""Opens a model folder, or says what is wrong with it."""

import json
from pathlib import Path

from pydantic import ValidationError

from kgbrain_model.errors import ModelFolderError
from kgbrain_model.features import columns
from kgbrain_model.features.statistics import PathTypes, Signatures, Statistics
from kgbrain_model.folder.checksums import checksums_of
from kgbrain_model.folder.contents import FactIds, Model
from kgbrain_model.folder.layout import EVIDENCE, FACTS, MANIFEST, REQUIRED, evidence_keys
from kgbrain_model.folder.manifest import FORMAT, Manifest
from kgbrain_model.folder.migration import migrate_manifest
from kgbrain_model.folder.tensors import map_tensors
from kgbrain_model.inference.checker import Checker


def read_manifest(path: Path) -> Manifest:
    try:
        document = json.loads((path / MANIFEST).read_bytes())
        if document["format"] > FORMAT:
            raise ModelFolderError(
                f"{path} has model format {document['format']}, and this release reads up to "
                f"format {FORMAT}: upgrade kgbrain"
            )
        return Manifest.model_validate(migrate_manifest(document))
    except (FileNotFoundError, NotADirectoryError):
        raise ModelFolderError(f"{path} is not a model folder: it has no {MANIFEST}") from None
    except (ValueError, ValidationError, KeyError, TypeError) as error:
        raise ModelFolderError(f"{path / MANIFEST} is damaged: {error}") from None


def load_model(path: Path) -> Model:
    """It costs little more than the checksums."""
    manifest = read_manifest(path)
    if unknown := sorted(set(manifest.features) - set(columns.NAMES)):
        raise ModelFolderError(
            f"{path} reads the feature {unknown[0]}, which this release lacks: upgrade kgbrain"
        )
    _verify(path, manifest)
    evidence = map_tensors(path / EVIDENCE)  # copied, so that answers outlive damage to the file
    path_types, signatures = (
        [evidence[key].copy() for key in evidence_keys(part)] for part in (PathTypes, Signatures)
    )
    checker = [evidence[key].copy() for key in evidence_keys(Checker) if key in evidence]
    return Model(
        path,
        manifest,
        FactIds(**map_tensors(path / FACTS)),
        Statistics(PathTypes(*path_types), Signatures(*signatures)),
        Checker(*checker),  # that of format 1 has no hidden layer
    )


def _verify(path: Path, manifest: Manifest) -> None:
    names = sorted({*REQUIRED, *manifest.checksums})
    for name in names:
        if not (path / name).is_file():
            raise ModelFolderError(f"{path} is damaged: {name} is missing")
    for name, checksum in checksums_of(path / name for name in names).items():
        if checksum != manifest.checksums.get(name):
            raise ModelFolderError(f"{path} is damaged: {name} does not match its checksum")
