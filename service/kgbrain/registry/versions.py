"""Model versions: folders in the data folder, listed and chosen in the store."""

import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import filelock

from kgbrain.files import replacing
from kgbrain.registry.control import MODEL_ID, Control, Version, read_control, update_control
from kgbrain.schemas.replies import ModelVersion
from kgbrain.store import Store
from kgbrain.store.replica import Replica
from kgbrain.store.writes import Write
from kgbrain_model.errors import KgbrainError, ModelFolderError
from kgbrain_model.folder import Model, load_model
from kgbrain_model.folder.manifest import Manifest
from kgbrain_model.inference.model_cache import make_cache
from kgbrain_model.names import excerpt


class UnknownModelError(KgbrainError):
    def __init__(self, model_id: str) -> None:
        super().__init__(f"the store has no model {excerpt(model_id)}")


class Registry:
    def __init__(self, store: Store) -> None:
        self._store = store

    def active_id(self) -> str | None:
        return read_control(self._store).active

    def path(self, model_id: str) -> Path:
        return self._store.data_dir / "models" / model_id

    def load(self, model_id: str) -> Model:
        """To serve it. A model that an earlier release installed gets its cache now."""
        model = load_model(self.path(model_id))
        make_cache(model)
        return model

    def versions(self) -> list[ModelVersion]:
        """Newest first."""
        control = read_control(self._store)
        return [
            ModelVersion(
                **version.model_dump(exclude={"changes"}),
                active=version.id == control.active,
                pinned=version.id == control.active and control.pinned,
            )
            for version in reversed(control.versions.values())
        ]

    def activate(self, model_id: str) -> None:
        """Serve this version, and keep to it until `unpin`."""

        def pin(control: Control) -> None:
            if model_id not in control.versions:
                raise UnknownModelError(model_id)
            load_model(self.path(model_id))
            control.choose(model_id)
            control.pinned = True

        update_control(self._store, pin)

    def unpin(self) -> None:
        def release(control: Control) -> None:
            control.pinned = False

        update_control(self._store, release)

    def adopt(self, model_path: Path) -> None:
        """Seed an empty store from a model trained elsewhere, and activate it on first sight."""
        model = load_model(model_path)
        model_id, control = model.manifest.id, read_control(self._store)
        if model_id in control.adopted and model_id not in control.versions:
            return  # pruned since
        self.install(model_id, partial(_copy_files, model_path))
        version = version_of(model.manifest, verified=None, changes=self._seed(model))

        def activate_once(control: Control) -> None:
            if model_id not in control.adopted and model_id not in control.versions:
                control.adopted.append(model_id)
                control.versions[model_id] = version
                control.choose(model_id)

        update_control(self._store, activate_once)

    def install(self, model_id: str, make: Callable[[Path], object]) -> None:
        """Have `make` put the model at a path, unless a sound copy is in place already."""
        if not re.fullmatch(MODEL_ID, model_id):
            raise ModelFolderError(f"the model's id {excerpt(model_id)} cannot name a folder")
        target = self.path(model_id)
        target.parent.mkdir(parents=True, exist_ok=True)
        # The lock lies among the models, since hosts may share nothing else.
        with filelock.FileLock(target.with_name(".lock")):
            for abandoned in target.parent.glob(".partial-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            try:
                self.load(model_id)
            except ModelFolderError:
                with replacing(target) as draft:
                    make(draft)
                    make_cache(load_model(draft))
                    self.remove(model_id)

    def remove(self, model_id: str) -> None:
        shutil.rmtree(self.path(model_id), ignore_errors=True)

    def prune(self, keep: int) -> None:
        """Keep the newest versions, the active one and the best one."""

        def forget(control: Control) -> set[str]:
            old = set(list(control.versions)[:-keep]) - {control.active, control.champion}
            for model_id in old:
                del control.versions[model_id]
            return old

        for model_id in update_control(self._store, forget):
            self.remove(model_id)

    def _seed(self, model: Model) -> int:
        """Returns how many of the store's changes the model accounts for."""
        if self._store.head().revision:
            return 0
        seed = Write(model.statements(), labels=model.labels, seed=True)
        receipt = Replica(self._store).write(seed)
        return len(model.fact_ids.facts) + len(model.fact_ids.denied) if receipt.accepted else 0


def version_of(manifest: Manifest, *, verified: bool | None, changes: int) -> Version:
    return Version(**manifest.model_dump(), verified=verified, changes=changes)


def _copy_files(source: Path, target: Path) -> None:
    """Without their modes: a read-only copy could be neither moved into place nor pruned."""
    target.mkdir()
    for file in filter(Path.is_file, source.iterdir()):
        shutil.copyfile(file, target / file.name)
