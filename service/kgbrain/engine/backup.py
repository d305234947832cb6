"""A whole store in one zip file: an export of its facts, its models, and which of them serves."""

import logging
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import filelock
import orjson
from pydantic import BaseModel

from kgbrain.registry.control import Control, read_control, runs_folder
from kgbrain.registry.versions import Registry
from kgbrain.store import Store
from kgbrain.store.log import check_format
from kgbrain.store.replica import Replica
from kgbrain.store.rewriting import replace_all
from kgbrain.store.writes import Write
from kgbrain_model.errors import InputError, ModelFolderError
from kgbrain_model.folder import load_model
from kgbrain_model.formats import FileContents, read_file
from kgbrain_model.formats.writers import write_facts

logger = logging.getLogger(__name__)

FORMAT = 1  # of the index and the layout; the facts and each model carry their own
INDEX, FACTS, MODELS = "backup.json", "facts.jsonl", "models"


class Index(BaseModel):
    format: int = FORMAT
    changes: int
    control: Control


class Contents(NamedTuple):
    statements: int
    labels: int
    models: int


def write_backup(store: Store, stream: BinaryIO) -> Contents:
    """Safe while the service runs: the facts are those of one revision."""
    control, registry = read_control(store), Registry(store)
    control.lease, control.requested = None, False
    replica = Replica(store)
    knowledge = replica.knowledge
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for model_id in list(control.versions):
            try:
                folder = load_model(registry.path(model_id)).path
            except ModelFolderError as error:
                if model_id == control.active:
                    raise ModelFolderError(f"{error}; `kgbrain export` saves the facts") from error
                logger.warning("left out of the backup: %s", error)
                del control.versions[model_id]
                continue
            for file in sorted(filter(Path.is_file, folder.iterdir())):
                archive.write(file, f"{MODELS}/{model_id}/{file.name}", zipfile.ZIP_STORED)
        with archive.open(FACTS, "w", force_zip64=True) as facts:
            write_facts(
                knowledge.statements(),
                knowledge.labels,
                cast(BinaryIO, facts),
                definitions=knowledge.definitions,
            )
        index = Index(changes=replica.head.changes, control=control)
        archive.writestr(INDEX, index.model_dump_json())
    return Contents(knowledge.counts.statements, len(knowledge.labels), len(control.versions))


def restore_backup(store: Store, path: Path, *, replace: bool) -> Contents:
    """The store changes only once all of the backup has been read and checked."""
    registry, before = Registry(store), read_control(store)
    if not replace and (store.head().revision or before.versions):
        raise InputError(f"{store.description} is not empty: --replace overwrites all of it")
    with _scratch(store) as scratch:
        index, contents = _unpack(path, scratch)
        for model_id in index.control.versions:
            registry.install(model_id, partial(shutil.move, scratch / MODELS / model_id))
    old_runs = runs_folder(store)
    # The new control document ends any lease, so a run on the old facts cannot publish.
    write = Write(contents.statements, labels=contents.labels, definitions=contents.definitions)
    replace_all(store, write, index.changes, index.control.model_dump_json())
    for model_id in before.versions.keys() - index.control.versions.keys():
        registry.remove(model_id)
    shutil.rmtree(old_runs, ignore_errors=True)
    return Contents(len(contents.statements), len(contents.labels), len(index.control.versions))


@contextmanager
def _scratch(store: Store) -> Iterator[Path]:
    """Always the same folder, so that what a killed restore left goes with the next one."""
    folder = store.data_dir / ".restore"
    with filelock.FileLock(store.data_dir / "restore.lock"):
        shutil.rmtree(folder, ignore_errors=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _unpack(path: Path, folder: Path) -> tuple[Index, FileContents]:
    try:
        with zipfile.ZipFile(path) as archive:
            document = orjson.loads(archive.read(INDEX))
            check_format(document["format"], str(path), FORMAT)
            index = Index.model_validate(document)
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a kgbrain backup: {error}") from None
    for model_id in index.control.versions:
        load_model(folder / MODELS / model_id)
    return index, read_file(folder / FACTS)
