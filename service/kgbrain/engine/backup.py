"""A store in one zip file: an export of each graph, the models, and which of them serves."""

import logging
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import orjson
from pydantic import BaseModel

from kgbrain.engine import archives
from kgbrain.engine.exports import export
from kgbrain.engine.graph_backup import add_graph, read_graph, restore_graph, write_of
from kgbrain.forgetting import finish
from kgbrain.knowledge.history import Retention
from kgbrain.registry.control import Control, read_control
from kgbrain.registry.home import home_here
from kgbrain.registry.restoring import restoring
from kgbrain.registry.versions import Registry
from kgbrain.store import Store
from kgbrain.store.errors import StoreError, StoreLostError, UnknownGraphError
from kgbrain.store.log import check_format
from kgbrain.store.replica import Replica
from kgbrain.store.rewriting import replace_all
from kgbrain_model.errors import InputError, ModelFolderError
from kgbrain_model.folder import MANIFEST, load_model
from kgbrain_model.names import excerpt

logger = logging.getLogger(__name__)

FORMAT = 2  # of the index and the layout; the facts and each model carry their own
INDEX, MODELS = "backup.json", "models"


class Index(BaseModel):
    format: int = FORMAT
    changes: int
    control: Control
    retention: Retention = Retention()
    only_graph: str | None = None  # then it holds neither the common graph nor a model
    left_out: list[str] = []  # named graphs that could not be read


class Contents(NamedTuple):
    statements: int = 0
    labels: int = 0
    models: int = 0
    graphs: int = 0  # named ones
    dropped: int = 0  # by a restore, since the backup lacks them
    left_out: Mapping[str, str] = {}  # named graphs that the backup could not read, and why

    def with_graph(self, statements: int, labels: int) -> Contents:
        return self._replace(
            statements=self.statements + statements,
            labels=self.labels + labels,
            graphs=self.graphs + 1,
        )


def write_backup(store: Store, stream: BinaryIO) -> Contents:
    """Of a named graph's store, that graph. Of the common one, everything.

    Safe while the service runs: each graph's facts are those of one revision.
    """
    with archives.writing(stream) as archive:
        if store.name:
            index = Index(changes=0, control=Control(), only_graph=store.name)
            contents = Contents().with_graph(*add_graph(archive, store))
        else:
            index, contents = _add_common(archive, store)
            contents = _add_graphs(archive, store, contents)
            index.left_out = list(contents.left_out)
        archive.writestr(INDEX, index.model_dump_json())
    return contents


def restore_backup(
    common: Store, path: Path, *, replace: bool, graph: str | None = None
) -> Contents:
    """Each graph changes in one step, once all that is to be restored has been read and checked."""
    with _opened(path) as (archive, index):
        targets = _targets(archives.graphs_in(archive), index, graph, path)
        is_whole = not (graph or index.only_graph)
        if not replace:
            _require_empty(common, None if is_whole else next(iter(targets)))
        with archives.blaming(path, "backup"):
            for saved_as in targets.values():
                read_graph(archive, saved_as)
        contents = _restore_common(common, archive, index, path) if is_whole else Contents()
        for name, saved_as in targets.items():
            restore_graph(common, name, saved := read_graph(archive, saved_as))
            contents = contents.with_graph(len(saved.write.statements), len(saved.write.labels))
    if not is_whole:
        return contents
    for name in set(common.graphs.names()).difference(targets, index.left_out):
        with suppress(UnknownGraphError):
            common.graphs.drop(name)
            contents = contents._replace(dropped=contents.dropped + 1)
    return contents._replace(left_out=dict.fromkeys(index.left_out, "the backup could not read it"))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, Index]]:
    with ExitStack() as stack:
        with archives.blaming(path, "backup"):
            archive = stack.enter_context(zipfile.ZipFile(path))
            document = orjson.loads(archive.read(INDEX))
            check_format(document["format"], str(path), FORMAT)
            index = Index.model_validate(document)
        yield archive, index


def _targets(saved: list[str], index: Index, graph: str | None, path: Path) -> dict[str, str]:
    """The named graphs to restore, each with the name that it has in the backup."""
    if index.only_graph:
        return {graph or index.only_graph: index.only_graph}
    if graph and graph not in saved:
        raise InputError(f"{path} holds no graph {excerpt(graph)}")
    return {name: name for name in ([graph] if graph else saved)}


def _require_empty(common: Store, graph: str | None) -> None:
    if graph is None:
        if common.head().revision or read_control(common).versions or common.graphs.count():
            raise InputError(f"{common.description} is not empty: --replace overwrites all of it")
        return
    with suppress(UnknownGraphError, StoreLostError):
        if common.graphs.open(graph).head().revision:
            raise InputError(f"the graph {graph} is not empty: --replace overwrites all of it")


def _add_common(archive: zipfile.ZipFile, store: Store) -> tuple[Index, Contents]:
    control, replica = _one_moment(store)
    control.lease, control.requested, control.home = None, False, None
    if control.erasure:
        control.erasure.in_graphs = {}  # they hold ids
    for model_id in list(control.versions):
        if not _add_model(archive, Registry(store).path(model_id)):
            _leave_out(control, model_id)
    with archives.new_facts(archive, None) as facts:
        statements, labels, _ = export(replica.knowledge, facts)
    retention = replica.knowledge.history.retention
    index = Index(changes=replica.head.changes, control=control, retention=retention)
    return index, Contents(statements, labels, len(control.versions))


def _add_graphs(archive: zipfile.ZipFile, common: Store, contents: Contents) -> Contents:
    left_out = {}
    for name in common.graphs.names():
        try:
            contents = contents.with_graph(*add_graph(archive, common.graphs.open(name)))
        except UnknownGraphError:  # dropped meanwhile
            continue
        except StoreError as error:
            left_out[name] = str(error)
    return contents._replace(left_out=left_out)


def _restore_common(store: Store, archive: zipfile.ZipFile, index: Index, path: Path) -> Contents:
    registry, control = Registry(store), index.control
    with restoring(store) as workplace:
        with archives.blaming(path, "backup"):
            models = [entry for entry in archive.namelist() if entry.startswith(f"{MODELS}/")]
            archive.extractall(workplace.unpacked, models)
            contents = archives.facts_in(archive, None)
        for model_id in control.versions:
            load_model(workplace.unpacked / MODELS / model_id)
        before = read_control(store)
        workplace.note([*before.versions, *control.versions])
        for model_id in control.versions:
            registry.install(model_id, partial(shutil.move, workplace.unpacked / MODELS / model_id))
        # A host that was away must still follow the store's last erasure.
        control.home, control.erasure = home_here(store), before.erasure or control.erasure
        control.requested |= any(version.stand_in for version in control.versions.values())
        # The new control document ends any lease, so a run on the old facts cannot publish.
        write = write_of(contents, index.retention)
        replace_all(store, write, index.changes, control.model_dump_json())
    return Contents(len(contents.statements), len(contents.labels), len(control.versions))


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
