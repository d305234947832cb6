"""The worker: it watches the store, and starts a run when one is due."""

import logging
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field

from kgbrain.forgetting import Upkeep
from kgbrain.registry.control import Control, read_control
from kgbrain.registry.home import is_home
from kgbrain.registry.status import pending_changes
from kgbrain.registry.versions import Registry
from kgbrain.retrain.heartbeat import Heartbeat
from kgbrain.retrain.job import Job
from kgbrain.store.errors import StoreUnavailableError
from kgbrain_model.errors import ModelFolderError
from kgbrain_model.folder import read_manifest
from kgbrain_training.data.split import MIN_FACTS

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
NICENESS = 10
# A burst of writes is let finish, so that a run does not start on the first tenth of an import.
QUIET_SECONDS = 2.0
LONGEST_BURST_SECONDS = 30.0


@dataclass
class Triggers:
    after_changes: int
    after_seconds: float
    _pending: int = field(default=0, init=False)
    _changed_at: float = field(default=0.0, init=False)
    _waiting_since: float | None = field(default=None, init=False)
    _enough_since: float | None = field(default=None, init=False)

    def is_due(self, control: Control, pending: int, now: float) -> bool:
        """Call it often: it times the changes by when it sees them."""
        if pending != self._pending:
            self._pending, self._changed_at = pending, now
        first_model = control.active is None and pending + control.settled >= MIN_FACTS
        waiting = pending > 0 and control.lease is None and not control.pinned
        enough = waiting and (first_model or pending >= self.after_changes)
        self._waiting_since = (self._waiting_since or now) if waiting else None
        self._enough_since = (self._enough_since or now) if enough else None

        if control.lease:
            return False
        if control.requested:
            return True
        if control.retry_at is not None:
            return not control.ended_at <= now < control.retry_at  # a restore brings other times
        if self._waiting_since and now - self._waiting_since >= self.after_seconds:
            return True
        return self._enough_since is not None and (
            now - self._changed_at >= QUIET_SECONDS
            or now - self._enough_since >= LONGEST_BURST_SECONDS
        )

    def restart(self) -> None:
        self._waiting_since = self._enough_since = None


class Upgrade:
    """A model of an outdated format makes no confident guess, so one run tries to replace it."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._active: str | None = None
        self._is_wanted = False

    def is_due(self, control: Control) -> bool:
        if control.active and control.active != self._active:
            self._active, self._is_wanted = control.active, False
            with suppress(ModelFolderError):  # a run would report that
                self._is_wanted = read_manifest(self._registry.path(control.active)).is_outdated
        return self._is_wanted and not (control.pinned or control.lease)

    def tried(self) -> None:
        self._is_wanted = False


def watch(job: Job, triggers: Triggers, heartbeat: Heartbeat) -> None:
    """Returns when interrupted."""
    os.nice(NICENESS)  # training inherits it
    logger.info("watching for changes", extra={"store": job.store.description})
    try:
        _loop(job, triggers, heartbeat)
    except KeyboardInterrupt:
        logger.info("stopped")
    finally:
        heartbeat.stop()


def _loop(job: Job, triggers: Triggers, heartbeat: Heartbeat) -> None:
    upgrade, upkeep = Upgrade(Registry(job.store)), Upkeep(job.store)

    def is_due(control: Control) -> bool:
        if control.is_erasing or not is_home(job.store, control):
            return False
        pending = pending_changes(job.store, control)
        job.store.clock.sync()
        return triggers.is_due(control, pending, job.store.clock.now()) or upgrade.is_due(control)

    trouble = ""
    while True:
        try:
            heartbeat.beat()
            upkeep.attend()
            if is_due(read_control(job.store)):
                result = job.run(is_due)  # asked again with the lease: a rival may have run since
                triggers.restart()
                upgrade.tried()
                level = logging.ERROR if result.outcome == "failed" else logging.INFO
                logger.log(level, "retraining ended", extra=result.model_dump())
            trouble = ""
        except (StoreUnavailableError, OSError) as error:
            if str(error) != trouble:
                logger.warning("the worker is waiting: %s", error)
            trouble = str(error)
        time.sleep(POLL_SECONDS)
