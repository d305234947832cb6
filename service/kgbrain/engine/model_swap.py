"""Keeps a brain in step with the store's facts and with its active model."""

import logging
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kgbrain.answering.brain import Brain, Snapshot
from kgbrain.garbage import return_free_memory
from kgbrain.knowledge import Change, Knowledge
from kgbrain.registry.versions import Registry
from kgbrain.settings import AnswerSettings
from kgbrain.store.errors import StoreError
from kgbrain.store.replica import Replica
from kgbrain_model.errors import ModelFolderError
from kgbrain_model.folder import Model

POLL_SECONDS = 0.25
RETRY_SECONDS = 10  # before a model that failed to load is tried again

log = logging.getLogger(__name__)


class ModelSwap:
    """A new brain is built beside the serving one, which answers until the other is complete.

    Hold the replica's lock while using `brain`.
    """

    brain: Brain

    def __init__(self, replica: Replica, registry: Registry, settings: AnswerSettings) -> None:
        self._replica, self._registry, self._settings = replica, registry, settings
        self._building = threading.Lock()
        self._missed: deque[Change] | None = None  # what changed since a build began
        self._retry_at: dict[str, float] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="keeper", daemon=True)
        if not self._swap_to(registry.active_id()):
            self._rebuild(None)
        replica.listener, replica.replacing = self._follow, self._replacing

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def refresh_model(self) -> None:
        with self._building:
            active = self._registry.active_id()
            if active != self.brain.model_id or self.brain.is_cluttered:
                self._swap_to(active)

    def _watch(self) -> None:
        tidied = None
        while not self._stopping.wait(POLL_SECONDS):
            try:
                with suppress(StoreError):  # the replica reports outages
                    self.refresh_model()
                if tidied is None or tidied() is not self.brain:
                    tidied = weakref.ref(self.brain)
                    return_free_memory()
            except Exception:
                log.exception("could not refresh the model")
                self._stopping.wait(RETRY_SECONDS)

    def _swap_to(self, id: str | None) -> bool:
        if id is None:  # none yet, or none in a backup that was restored
            self._rebuild(None)
            return True
        if time.monotonic() < self._retry_at.get(id, 0):
            return False
        try:
            self._rebuild(self._registry.load(id))
        except ModelFolderError as error:
            self._retry_at = {id: time.monotonic() + RETRY_SECONDS}
            log.error("model refused", extra={"model": id, "cause": str(error)})
            return False
        log.info("model loaded", extra={"model": id, "provider": self.brain.predictor.provider})
        return True

    def _rebuild(self, model: Model | None) -> None:
        missed: deque[Change] = deque()
        try:
            with self._replica.lock:
                self._missed = missed
            snapshot = Snapshot.of(self._replica.knowledge, self._replica.in_slices)
            brain = Brain.build(snapshot, model, self._settings)
            while True:
                with self._replica.lock:
                    if not missed:
                        self.brain = brain
                        return
                    brain.follow(missed.popleft())
        finally:
            with self._replica.lock:
                self._missed = None

    @contextmanager
    def _replacing(self, knowledge: Knowledge) -> Iterator[None]:
        """The replica's new knowledge and the brain on it take over in one step."""
        snapshot = Snapshot.of(knowledge)
        with self._building:
            try:
                brain = Brain.build(snapshot, self.brain.model, self._settings)
            except Exception:  # ONNX Runtime's errors have no other common class
                # A restore removes the model's folder. The facts cannot wait for another model.
                log.warning("model dropped", extra={"model": self.brain.model_id}, exc_info=True)
                brain = Brain.build(snapshot, None, self._settings)
            with self._replica.lock:
                yield
                self.brain = brain

    def _follow(self, change: Change) -> None:
        if self._missed is not None:
            self._missed.append(change)
        self.brain.follow(change)
