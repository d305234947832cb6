"""Model versions: folders in the data folder, listed and chosen in the store."""

import logging
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import filelock

from kgbrain.files import PARTIAL, remove_abandoned, replacing
from kgbrain.registry.control import MODEL_ID, Control, Version, read_control, update_control
from kgbrain.registry.home import GuestError, home_here, is_home
from kgbrain.schemas.replies import ModelVersion
from kgbrain.store import Store, snapshot
from kgbrain.store.errors import StoreError
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import Write
from kgbrain_model.errors import InputError, KgbrainError, ModelFolderError
from kgbrain_model.folder import Model, load_model
from kgbrain_model.folder.manifest import Manifest
from kgbrain_model.inference.model_cache import make_cache
from kgbrain_model.names import excerpt

INSTALLED = ".installed"  # ends the name of a run's note that it has installed that model

log = logging.getLogger(__name__)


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

    def on_disk(self) -> list[str]:
        """Listed or not."""
        return [path.name for path in self.path("").glob("*") if re.fullmatch(MODEL_ID, path.name)]

    def first_sound(self, control: Control) -> Model | None:
        """The active model, or else the newest one that is neither damaged nor missing."""
        for model_id in control.choices:
            try:
                return load_model(self.path(model_id))
            except (ModelFolderError, OSError) as error:
                log.warning("passing over model %s: %s", model_id, error)
        return None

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

        def require_listed(control: Control) -> Version:
            if model_id not in control.versions:
                raise UnknownModelError(model_id)
            if not is_home(self._store, control):
                raise GuestError(self._store, control)
            return control.versions[model_id]

        def pin(control: Control) -> None:
            require_listed(control)
            control.choose(model_id)
            control.pinned = True

        if require_listed(read_control(self._store)).stand_in:
            raise InputError(
                f"{model_id} serves only until the next retraining: it cannot be pinned"
            )
        self._require_fitting(load_model(self.path(model_id)))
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
            return  # pruned since, or it knew someone who has been forgotten
        if model_id not in control.versions:
            self._require_welcome(model, control)
        self.install(model_id, partial(_copy_files, model_path))
        version = version_of(model.manifest, verified=None, changes=self._seed(model))

        def activate_once(control: Control) -> None:
            if model_id not in control.adopted and model_id not in control.versions:
                if not is_home(self._store, control):
                    raise GuestError(self._store, control)
                control.adopted.append(model_id)
                control.versions[model_id] = version
                control.choose(model_id)
                control.home = home_here(self._store)

        update_control(self._store, activate_once)

    def claim_home(self) -> None:
        """For a service that starts: the host's name may be new, or the store an older one."""

        def claim(control: Control) -> None:
            if (
                control.active
                and is_home(self._store, control)
                and self.path(control.active).exists()
            ):
                control.home = home_here(self._store)

        if self._store.is_shared:
            with suppress(StoreError, OSError):  # it answers all the same
                update_control(self._store, claim)

    def install(self, model_id: str, make: Callable[[Path], object]) -> None:
        """Have `make` put the model at a path, unless a sound copy is in place already."""
        if not re.fullmatch(MODEL_ID, model_id):
            raise ModelFolderError(f"the model's id {excerpt(model_id)} cannot name a folder")
        target = self.path(model_id)
        target.parent.mkdir(parents=True, exist_ok=True)
        with self._lock():
            remove_abandoned(target.parent)
            try:
                self.load(model_id)
            except ModelFolderError:
                with replacing(target) as draft:
                    make(draft)
                    make_cache(load_model(draft))
                    self.remove(model_id)

    def remove(self, model_id: str) -> None:
        shutil.rmtree(self.path(model_id), ignore_errors=True)

    def remove_drafts(self) -> None:
        if any(self.path("").glob(PARTIAL + "*")):
            with self._lock():
                remove_abandoned(self.path(""))

    def remove_retired(self, control: Control) -> None:
        """Unlike `remove`, this fails if a file stays."""
        for model_id in set(control.adopted).intersection(self.on_disk()) - control.versions.keys():
            self.remove(model_id)
            if self.path(model_id).exists():
                shutil.rmtree(self.path(model_id))
        self.remove_drafts()

    def drop_stand_ins(self, control: Control) -> None:
        """Those that no longer serve. The folder goes first, so that a kill cannot strand it."""

        def unlist(model_id: str, control: Control) -> None:
            control.versions.pop(model_id, None)

        for version in control.versions.values():
            if version.stand_in and version.id != control.active and is_home(self._store, control):
                self.remove(version.id)
                update_control(self._store, partial(unlist, version.id))

    def prune(self, keep: int) -> None:
        """Keep the newest versions, the active one and the best one."""

        def forget(control: Control) -> set[str]:
            old = set(list(control.versions)[:-keep]) - {control.active, control.champion}
            for model_id in old:
                del control.versions[model_id]
            return old

        for model_id in update_control(self._store, forget):
            self.remove(model_id)

    def _lock(self) -> filelock.BaseFileLock:
        """It lies among the models, since hosts may share nothing else."""
        return filelock.FileLock(self.path(".lock"))

    def _require_welcome(self, model: Model, control: Control) -> None:
        if not is_home(self._store, control):
            raise GuestError(self._store, control)
        if control.erasure and model.manifest.created_at < control.erasure.at:
            raise InputError(
                f"{model.path} was trained before the store last forgot someone, and could bring "
                "them back: train it again, on an export"
            )
        self._require_fitting(model)

    def _require_fitting(self, model: Model) -> None:
        stored = snapshot.load(self._store).knowledge.relations
        if len(stored) and not any(name in stored for name in model.vocabulary.relations):
            raise InputError(
                f"{model.path} shares no relation with the facts in {self._store.description}: "
                "it is a model of another graph, so give it a store of its own"
            )

    def _seed(self, model: Model) -> int:
        """Returns how many of the store's changes the model accounts for."""
        if self._store.head().revision:
            return 0
        seed = Write(model.statements(), labels=model.labels, seed=True)
        receipt = Replica(self._store).write(seed)
        return len(model.fact_ids.facts) + len(model.fact_ids.denied) if receipt.accepted else 0


def version_of(manifest: Manifest, *, verified: bool | None, changes: int) -> Version:
    return Version(
        **manifest.model_dump(), verified=verified, changes=changes, stand_in=manifest.is_stand_in
    )


def _copy_files(source: Path, target: Path) -> None:
    """Without their modes: a read-only copy could be neither moved into place nor pruned."""
    target.mkdir()
    for file in filter(Path.is_file, source.iterdir()):
        shutil.copyfile(file, target / file.name)
