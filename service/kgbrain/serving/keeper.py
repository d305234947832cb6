"""Keeps a brain in step with the store's facts and with its active model."""

import logging
import threading
import time
from collections import deque
from contextlib import suppress

from kgbrain.answering.brain import Brain, Snapshot
from kgbrain.knowledge import Change
from kgbrain.retrain.registry import Registry
from kgbrain.settings import AnswerSettings
from kgbrain.store.errors import StoreError
from kgbrain.store.replica import Replica
from kgbrain_model.errors import ModelFolderError
from kgbrain_model.folder import Model, load_model

POLL_SECONDS = 0.25
RETRY_SECONDS = 10  # before a model that failed to load is tried again

log = logging.getLogger(__name__)


class Keeper:
    """A new brain is built beside the serving one, which answers until the other is complete.

    Hold the replica's lock while using `brain`.
    """

    brain: Brain

    def __init__(self, replica: Replica, registry: Registry, settings: AnswerSettings) -> None:
        self._replica, self._registry, self._settings = replica, registry, settings
        self._building = threading.Lock()
        self._missed: deque[Change] | None = None  # what changed since a build's snapshot
        self._retry_at: dict[str, float] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="keeper", daemon=True)
        if not self._swap_to(registry.active_id()):
            self._rebuild(None)
        replica.listener = self._follow

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    @property
    def is_outdated(self) -> bool:
        """Whether the replica has read the store afresh, as it does after a restore."""
        return self.brain.knowledge is not self._replica.knowledge

    def refresh_facts(self) -> None:
        if self.is_outdated:
            with self._building:
                while self.is_outdated:
                    self._rebuild(self.brain.predictor.model)

    def refresh_model(self) -> None:
        with self._building:
            active = self._registry.active_id()
            if active != self.brain.model_id:
                self._swap_to(active)

    def _watch(self) -> None:
        while not self._stopping.wait(POLL_SECONDS):
            try:
                self.refresh_facts()
                with suppress(StoreError):  # the replica reports outages
                    self.refresh_model()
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
            self._rebuild(load_model(self._registry.path(id)))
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
                snapshot, self._missed = Snapshot.of(self._replica.knowledge), missed
            brain = Brain.build(snapshot, model, self._settings)
            while True:
                with self._replica.lock:
                    if not missed or missed[0].rebuilt:
                        self.brain = brain
                        return
                    brain.follow(missed.popleft())
        finally:
            with self._replica.lock:
                self._missed = None

    def _follow(self, change: Change) -> None:
        if self._missed is not None:
            self._missed.append(change)
        if not self.is_outdated:
            self.brain.follow(change)
