"""Clears one data folder of what was made before the last erasure. Each host does its own."""

import shutil
from pathlib import Path

import filelock

from kgbrain.files import remove_abandoned
from kgbrain.registry.control import Control, read_control, runs_folder
from kgbrain.registry.versions import INSTALLED, Registry
from kgbrain.store import Store, snapshot

MARKER = "erasure"  # holds the stamp of the last one that this folder has followed


def is_swept(store: Store, control: Control) -> bool:
    marker = store.data_dir / MARKER
    stamp = control.erasure.stamp if control.erasure else ""
    return not stamp or (marker.exists() and marker.read_text() == stamp)


def sweep(store: Store) -> bool:
    """False while a run from before the erasure is still being stopped."""
    control, registry = read_control(store), Registry(store)
    registry.remove_retired(control)
    snapshot.drop_outdated(store)
    remove_abandoned(store.data_dir)
    has_ended = _clear_runs(store, registry)
    if has_ended and control.erasure:
        (store.data_dir / MARKER).write_text(control.erasure.stamp)
    return has_ended


def _clear_runs(store: Store, registry: Registry) -> bool:
    """Checkpoints and candidates. A run that has the lease began after the erasure."""
    own = runs_folder(store)
    leftovers = list(own.parent.glob("*/*"))
    alive = {path.stem for path in leftovers if path.suffix == ".lock" and _is_held(path)}
    control = read_control(store)  # after that, so that a run which has just ended is seen
    for path in leftovers:
        if path.suffix == INSTALLED:
            if path.parent == own and not (control.lease or path.stem in control.versions):
                registry.remove(path.stem)
        elif path.is_dir() and path.name not in alive:
            shutil.rmtree(path, ignore_errors=True)
    allowed = control.lease.token if control.lease else None
    return not any((own / token).exists() for token in alive if token != allowed)


def _is_held(life_sign: Path) -> bool:
    try:
        with filelock.FileLock(life_sign, blocking=False):
            return False
    except filelock.Timeout:
        return True
