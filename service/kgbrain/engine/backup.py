"""A whole store in one zip file: an export of its facts, its models, and which of them serves."""

import logging
import shutil
import zipfile
import zlib
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import orjson
from pydantic import BaseModel

from kgbrain.forgetting import finish
from kgbrain.knowledge.history import Retention
from kgbrain.knowledge.recalling import whole_history
from kgbrain.registry.control import Control, read_control
from kgbrain.registry.home import home_here
from kgbrain.registry.restoring import restoring
from kgbrain.registry.versions import Registry
from kgbrain.store import Store
from kgbrain.store.log import check_format
from kgbrain.store.replica import Replica
from kgbrain.store.rewriting import replace_all
from kgbrain.store.writing.writes import Write
from kgbrain_model.errors import InputError, ModelFolderError
from kgbrain_model.folder import MANIFEST, load_model
from kgbrain_model.formats import FileContents, read_file
from kgbrain_model.formats.writers import write_facts

logger = logging.getLogger(__name__)

FORMAT = 2  # of the index and the layout; the facts and each model carry their own
INDEX, FACTS, MODELS = "backup.json", "facts.jsonl", "models"


class Index(BaseModel):
    format: int = FORMAT
    changes: int
    control: Control
    retention: Retention = Retention()


class Contents(NamedTuple):
    statements: int
    labels: int
    models: int


def write_backup(store: Store, stream: BinaryIO) -> Contents:
    """Safe while the service runs: the facts are those of one revision."""
    control, replica = _one_moment(store)
    control.lease, control.requested, control.home = None, False, None
    knowledge = replica.knowledge
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for model_id in list(control.versions):
            if not _add_model(archive, Registry(store).path(model_id)):
                _leave_out(control, model_id)
        with archive.open(FACTS, "w", force_zip64=True) as facts:
            write_facts(
                knowledge.statements(),
                knowledge.labels,
                cast(BinaryIO, facts),
                definitions=knowledge.definitions,
                history=whole_history(knowledge),
            )
        index = Index(
            changes=replica.head.changes, control=control, retention=knowledge.history.retention
        )
        archive.writestr(INDEX, index.model_dump_json())
    return Contents(knowledge.counts.statements, len(knowledge.labels), len(control.versions))


def restore_backup(store: Store, path: Path, *, replace: bool) -> Contents:
    """The store changes in one step, once all of the backup has been read and checked."""
    registry = Registry(store)
    if not replace and (store.head().revision or read_control(store).versions):
        raise InputError(f"{store.description} is not empty: --replace overwrites all of it")
    with restoring(store) as workplace:
        index, contents = _unpack(path, workplace.unpacked)
        control, before = index.control, read_control(store)
        workplace.note([*before.versions, *control.versions])
        for model_id in control.versions:
            registry.install(model_id, partial(shutil.move, workplace.unpacked / MODELS / model_id))
        # A host that was away must still follow the store's last erasure.
        control.home, control.erasure = home_here(store), before.erasure or control.erasure
        control.requested |= any(version.stand_in for version in control.versions.values())
        # The new control document ends any lease, so a run on the old facts cannot publish.
        write = Write(
            contents.statements,
            labels=contents.labels,
            definitions=contents.definitions,
            history=contents.history,
            retention=index.retention,
        )
        replace_all(store, write, index.changes, control.model_dump_json())
    return Contents(len(contents.statements), len(contents.labels), len(index.control.versions))


def _one_moment(store: Store) -> tuple[Control, Replica]:
    """With no restore or erasure between reading the one and the other."""
    while True:
        finish(store)
        generation, control = store.head().generation, read_control(store)
        replica = Replica(store)
        if replica.head.generation == generation and not control.is_erasing:
            return control, replica


def _add_model(archive: zipfile.ZipFile, folder: Path) -> bool:
    """False if it is damaged or missing. Once its files are open, pruning cannot take them."""
    with ExitStack() as stack:
        try:
            names = sorted([MANIFEST, *load_model(folder).manifest.checksums])
            files = [stack.enter_context((folder / name).open("rb")) for name in names]
        except (ModelFolderError, OSError) as error:
            logger.warning("left out of the backup: %s", error)
            return False
        for name, file in zip(names, files, strict=True):
            entry = zipfile.ZipInfo(f"{MODELS}/{folder.name}/{name}")  # stored as it is
            with archive.open(entry, "w", force_zip64=True) as copy:
                shutil.copyfileobj(file, copy)
    return True


def _leave_out(control: Control, model_id: str) -> None:
    """The newest of the others takes its place, until the restored store has been retrained."""
    del control.versions[model_id]
    if control.champion == model_id:
        control.champion = None
    if control.active == model_id:
        control.active, control.pinned = next(reversed(control.versions), None), False
        control.requested, control.settled = True, 0
        control.adopted = [id for id in control.adopted if id != model_id]  # so it may come again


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
