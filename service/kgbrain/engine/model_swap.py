"""Keeps a brain on the replica's knowledge and the store's active model."""

import logging
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from kgbrain.answering.brain import Brain
from kgbrain.garbage import return_free_memory
from kgbrain.knowledge import Knowledge
from kgbrain.registry.control import Control, read_control
from kgbrain.registry.home import GuestError, is_home
from kgbrain.registry.status import request_retrain
from kgbrain.registry.versions import Registry
from kgbrain.settings import AnswerSettings
from kgbrain.store.errors import StoreError
from kgbrain.store.replica import Replica
from kgbrain_model.errors import ModelFolderError
from kgbrain_model.inference.loaded_model import LoadedModel

POLL_SECONDS = 0.25
RETRY_SECONDS = 10  # before a model that failed to load is tried again

log = logging.getLogger(__name__)


class _Refusal(NamedTuple):
    cause: str
    retry_at: float


class ModelSwap:
    """A new brain is made beside the serving one, and shares the part that has not changed.

    Hold the replica's lock while using `brain`.
    """

    brain: Brain
    fault: str | None = None  # why the active model does not serve

    def __init__(self, replica: Replica, registry: Registry, settings: AnswerSettings) -> None:
        self._replica, self._registry, self._settings = replica, registry, settings
        self._loading, self._joining = threading.Lock(), threading.Lock()
        self._store = replica.store
        self._refusals: dict[str, _Refusal] = {}
        self._needs_retraining = False
        self._found_gone: str | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="model-swap", daemon=True)
        self.brain = Brain(replica.knowledge, None, settings)
        replica.replacing = self._replacing
        self.refresh()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def refresh(self) -> None:
        with self._loading:
            control = read_control(self._store)
            if control.active == self.brain.model_id:
                self.fault = None
            elif not self._is_restored():  # else the model comes with the new knowledge
                self._serve(self._choose(control))

    def _is_restored(self) -> bool:
        return self._store.head().epoch != self._replica.head.epoch

    def _is_unlisted(self) -> bool:
        serving = self.brain.model_id
        return serving is not None and serving not in read_control(self._store).versions

    def _choose(self, control: Control) -> LoadedModel | None:
        """The active model, or else the newest sound one."""
        models = (self._load(model_id, control) for model_id in control.choices)
        model = next(filter(None, models), None)
        is_active = (model.manifest.id if model else None) == control.active
        self.fault = None if is_active else self._refusals[control.choices[0]].cause
        return model

    def _load(self, id: str, control: Control) -> LoadedModel | None:
        if id == self.brain.model_id:
            return self.brain.model
        earlier = self._refusals.get(id)
        if earlier and time.monotonic() < earlier.retry_at:
            return None
        try:
            model = LoadedModel.of(self._registry.load(id), self._settings.device)
        except (ModelFolderError, OSError) as error:
            at_home = is_home(self._store, control)
            cause = str(error if at_home else GuestError(self._store, control))
            self._refusals[id] = _Refusal(cause, time.monotonic() + RETRY_SECONDS)
            if earlier is None:
                log.error("model refused", extra={"model": id, "cause": cause})
                self._needs_retraining |= at_home and id == control.active
            return None
        self._refusals.pop(id, None)
        log.info("model loaded", extra={"model": id, "provider": model.trained.scorer.provider})
        return model

    def _serve(self, model: LoadedModel | None) -> None:
        if model is self.brain.model:
            return
        with self._joining:
            outgoing, brain = self.brain, Brain(self._replica.knowledge, model, self._settings)
            with self._replica.lock:
                self.brain = brain
        del outgoing  # freed after the locks are

    @contextmanager
    def _replacing(self, knowledge: Knowledge) -> Iterator[None]:
        """The replica's new knowledge and the brain on it take over in one step.

        After a restore or an erasure, so does the model that belongs to that knowledge.
        """
        with ExitStack() as held:
            model, is_chosen = None, False
            with suppress(StoreError):
                if self._is_restored() or self._is_unlisted():
                    held.enter_context(self._loading)
                    model, is_chosen = self._choose(read_control(self._store)), True
            with self._joining:
                brain = Brain(knowledge, model if is_chosen else self.brain.model, self._settings)
                with self._replica.lock:
                    yield
                    self.brain = brain

    def _check_folder(self) -> None:
        """A model that is in memory alone would be lost at the next start."""
        id = self.brain.model_id
        if id and id != self._found_gone and not self._registry.path(id).exists():
            control = read_control(self._store)  # afterwards: it may have been retired
            if control.active == id and is_home(self._store, control):
                log.error("the serving model's folder is gone", extra={"model": id})
                self._needs_retraining = True
            self._found_gone = id

    def _watch(self) -> None:
        tidied = None
        while not self._stopping.wait(POLL_SECONDS):
            try:
                with suppress(StoreError):  # the replica reports outages
                    self.refresh()
                    self._check_folder()
                    if self._needs_retraining:
                        request_retrain(self._store)
                        self._needs_retraining = False
                if tidied is None or tidied() is not self.brain:
                    tidied = weakref.ref(self.brain)
                    return_free_memory()
            except Exception:
                log.exception("could not refresh the model")
                self._stopping.wait(RETRY_SECONDS)
