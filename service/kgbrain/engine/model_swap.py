"""Keeps a brain on the replica's knowledge and the store's active model."""

import logging
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kgbrain.answering.brain import Brain
from kgbrain.garbage import return_free_memory
from kgbrain.knowledge import Knowledge
from kgbrain.registry.versions import Registry
from kgbrain.settings import AnswerSettings
from kgbrain.store.errors import StoreError
from kgbrain.store.replica import Replica
from kgbrain_model.errors import ModelFolderError
from kgbrain_model.inference.loaded_model import LoadedModel

POLL_SECONDS = 0.25
RETRY_SECONDS = 10  # before a model that failed to load is tried again

log = logging.getLogger(__name__)


class ModelSwap:
    """A new brain is made beside the serving one, and shares the part that has not changed.

    Hold the replica's lock while using `brain`.
    """

    brain: Brain

    def __init__(self, replica: Replica, registry: Registry, settings: AnswerSettings) -> None:
        self._replica, self._registry, self._settings = replica, registry, settings
        self._loading, self._joining = threading.Lock(), threading.Lock()
        self._retry_at: dict[str, float] = {}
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
            active = self._registry.active_id()
            if active == self.brain.model_id:
                return
            if active is None:  # a backup without one was restored
                self._serve(None)
            elif model := self._load(active):
                self._serve(model)
                log.info(
                    "model loaded",
                    extra={"model": active, "provider": self.brain.predictor.provider},
                )

    def _load(self, id: str) -> LoadedModel | None:
        if time.monotonic() < self._retry_at.get(id, 0):
            return None
        try:
            return LoadedModel.of(self._registry.load(id), self._settings.device)
        except ModelFolderError as error:
            self._retry_at = {id: time.monotonic() + RETRY_SECONDS}
            log.error("model refused", extra={"model": id, "cause": str(error)})
            return None

    def _serve(self, model: LoadedModel | None) -> None:
        with self._joining:
            outgoing, brain = self.brain, Brain(self._replica.knowledge, model, self._settings)
            with self._replica.lock:
                self.brain = brain
        del outgoing  # freed after the locks are

    @contextmanager
    def _replacing(self, knowledge: Knowledge) -> Iterator[None]:
        """The replica's new knowledge and the brain on it take over in one step."""
        with self._joining:
            brain = Brain(knowledge, self.brain.model, self._settings)
            with self._replica.lock:
                yield
                self.brain = brain

    def _watch(self) -> None:
        tidied = None
        while not self._stopping.wait(POLL_SECONDS):
            try:
                with suppress(StoreError):  # the replica reports outages
                    self.refresh()
                if tidied is None or tidied() is not self.brain:
                    tidied = weakref.ref(self.brain)
                    return_free_memory()
            except Exception:
                log.exception("could not refresh the model")
                self._stopping.wait(RETRY_SECONDS)
