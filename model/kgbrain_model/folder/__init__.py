"""Reads and writes a model folder: JSON, safetensors and ONNX, never a pickle."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from safetensors import safe_open
from safetensors.numpy import load_file, save

from kgbrain_model.arrays import Flags, Hashes, Ints
from kgbrain_model.errors import InputError, ModelFolderError
from kgbrain_model.facts import Label, Statement, Triple, fact_hash
from kgbrain_model.features.embeddings import Embeddings
from kgbrain_model.features.statistics import Rules, Signatures, Statistics
from kgbrain_model.folder.manifest import FORMAT, Manifest
from kgbrain_model.graph.vocabulary import Names, Vocabulary
from kgbrain_model.inference.checker import Checker

MANIFEST = "manifest.json"
VOCABULARY = "vocabulary.json"
LABELS = "labels.json"
FACTS = "facts.safetensors"
EVIDENCE = "evidence.safetensors"
WEIGHTS = "weights.safetensors"
SCORER = "scorer.onnx"
RERANKER = "reranker.onnx"  # only for a decoder that scores whole triples
FUSER = "fuser.onnx"
REQUIRED = (VOCABULARY, LABELS, FACTS, EVIDENCE, WEIGHTS, SCORER, FUSER)


class Record(NamedTuple):
    """The facts that a model was given, as vocabulary ids."""

    facts: Ints
    denied: Ints
    memorised: Ints  # trained into the embeddings, by this run or an ancestor
    fitted: Hashes  # of those and of the held-out facts


@dataclass(frozen=True)
class Model:
    path: Path
    manifest: Manifest
    vocabulary: Vocabulary  # the names that have embeddings come first
    labels: dict[str, Label]
    record: Record
    statistics: Statistics
    checker: Checker
    embeddings: Embeddings

    def facts(self) -> list[Triple]:
        return self.vocabulary.decode(self.record.facts.tolist())

    def denied(self) -> list[Triple]:
        return self.vocabulary.decode(self.record.denied.tolist())

    def statements(self) -> list[Statement]:
        """What a store that starts from this model is told."""
        denials = (Statement(*fact, denied=True) for fact in self.denied())
        return [*denials, *(Statement(*fact) for fact in self.facts())]

    def was_fitted_on(self, facts: Sequence[Triple]) -> Flags:
        return np.isin(hashes_of(facts), self.record.fitted)


def hashes_of(facts: Sequence[Triple]) -> Hashes:
    return np.fromiter(map(fact_hash, facts), np.uint64, len(facts))


def read_manifest(path: Path) -> Manifest:
    try:
        document = json.loads((path / MANIFEST).read_bytes())
        if document["format"] > FORMAT:
            raise ModelFolderError(
                f"{path} has model format {document['format']}, and this release reads up to "
                f"format {FORMAT}: upgrade kgbrain"
            )
        return Manifest.model_validate(document)
    except (FileNotFoundError, NotADirectoryError):
        raise ModelFolderError(f"{path} is not a model folder: it has no {MANIFEST}") from None
    except (ValueError, ValidationError, KeyError, TypeError) as error:
        raise ModelFolderError(f"{path / MANIFEST} is damaged: {error}") from None


def load_model(path: Path) -> Model:
    manifest = read_manifest(path)
    for name in sorted({*REQUIRED, *manifest.checksums}):
        if not (path / name).is_file():
            raise ModelFolderError(f"{path} is damaged: {name} is missing")
        if _checksum(path / name) != manifest.checksums.get(name):
            raise ModelFolderError(f"{path} is damaged: {name} does not match its checksum")
    names = json.loads((path / VOCABULARY).read_bytes())
    labels = json.loads((path / LABELS).read_bytes())
    evidence = load_file(path / EVIDENCE)
    with safe_open(path / WEIGHTS, "np") as weights:
        tables = [weights.get_tensor(f"bilinear.{name}") for name in ("entities", "relations")]
    return Model(
        path,
        manifest,
        Vocabulary(Names(names["entities"]), Names(names["relations"])),
        {name: Label(text, tuple(also), *rest) for name, (text, also, *rest) in labels.items()},
        Record(**load_file(path / FACTS)),
        Statistics(
            Rules(*map(evidence.__getitem__, _keys(Rules))),
            Signatures(*map(evidence.__getitem__, _keys(Signatures))),
        ),
        Checker(*map(evidence.__getitem__, _keys(Checker))),
        Embeddings.of(*tables),
    )


def write_parts(
    path: Path,
    vocabulary: Vocabulary,
    labels: Mapping[str, Label],
    record: Record,
    statistics: Statistics,
    checker: Checker,
    weights: Mapping[str, NDArray[Any]],
) -> None:
    """Everything but the ONNX graphs and the manifest."""
    names = {"entities": vocabulary.entities.ordered, "relations": vocabulary.relations.ordered}
    (path / VOCABULARY).write_text(json.dumps(names))
    (path / LABELS).write_text(json.dumps(labels))
    evidence = {
        key: array
        for part in (*statistics, checker)
        for key, array in zip(_keys(type(part)), part, strict=True)
    }
    for name, arrays in ((FACTS, record._asdict()), (EVIDENCE, evidence), (WEIGHTS, weights)):
        packed = {key: np.asarray(array, order="C") for key, array in arrays.items()}
        (path / name).write_bytes(save(packed))


def seal(path: Path, manifest: Manifest) -> Manifest:
    """Write the manifest, with the checksum of every file so far."""
    checksums = {file.name: _checksum(file) for file in sorted(path.iterdir())}
    sealed = manifest.model_copy(update={"checksums": checksums})
    (path / MANIFEST).write_text(sealed.model_dump_json(indent=1))
    return sealed


def check_replaceable(path: Path) -> None:
    """Refuse to write a model over anything but an empty folder or another model alone."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not (path / MANIFEST).is_file():
        raise InputError(f"{path} exists and is not a model folder: choose another place")
    own = {MANIFEST, *read_manifest(path).checksums}
    if others := sorted({file.name for file in path.iterdir()} - own):
        raise InputError(f"{path} also holds {others[0]}, which replacing it would delete")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `path` once it is whole and on disk."""
    draft, old = (path.with_name(f".{path.name}.{stage}") for stage in ("draft", "old"))
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        for file in (*draft.iterdir(), draft):
            sync(file)
        check_replaceable(path)
        if path.exists():
            shutil.rmtree(old, ignore_errors=True)
            path.rename(old)
        draft.rename(path)
        sync(path.parent)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _keys(part: type[Rules | Signatures | Checker]) -> list[str]:
    return [f"{part.__name__.lower()}.{field}" for field in part._fields]


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
