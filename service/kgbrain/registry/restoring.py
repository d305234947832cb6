"""A restore's working folder, and what is left to clear when a restore has ended or died."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import filelock

from kgbrain.registry.control import read_control, runs_folder
from kgbrain.registry.versions import Registry
from kgbrain.store import Store


class Workplace:
    """It notes each folder that one outcome or the other would leave unused."""

    def __init__(self, store: Store) -> None:
        self._store, self.folder = store, store.data_dir / ".restore"
        self.unpacked = self.folder / "backup"
        self._models, self._runs = self.folder / "models", self.folder / "runs"

    def note(self, model_ids: Iterable[str]) -> None:
        """Before anything changes: the models of both the store and the backup."""
        for place, names in (
            (self._models, model_ids),
            (self._runs, [runs_folder(self._store).name]),
        ):
            place.mkdir(parents=True, exist_ok=True)
            for name in names:
                (place / name).touch()

    def clear(self) -> None:
        listed, runs = read_control(self._store).versions, runs_folder(self._store)
        for note in self._models.glob("*"):
            if note.name not in listed:
                Registry(self._store).remove(note.name)
        for note in self._runs.glob("*"):
            if note.name != runs.name:
                shutil.rmtree(runs.with_name(note.name), ignore_errors=True)
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def restoring(store: Store) -> Iterator[Workplace]:
    workplace = Workplace(store)
    with _lock(store):
        workplace.clear()
        try:
            yield workplace
        finally:
            workplace.clear()


def clear_killed_restore(store: Store) -> None:
    if (workplace := Workplace(store)).folder.exists():
        with suppress(filelock.Timeout), _lock(store).acquire(blocking=False):
            workplace.clear()
            Registry(store).remove_drafts()


def _lock(store: Store) -> filelock.BaseFileLock:
    return filelock.FileLock(store.data_dir / "restore.lock")
