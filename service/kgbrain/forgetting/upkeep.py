"""Follows the erasures of other processes, and finishes those that were cut short."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

import filelock

from kgbrain.forgetting.data_folder import is_swept, sweep
from kgbrain.forgetting.graphs import resume_in_graphs
from kgbrain.forgetting.steps import erasure_lock, resume, scrub
from kgbrain.registry.control import Control, Erasure, place_of, read_control
from kgbrain.registry.restoring import clear_killed_restore
from kgbrain.registry.versions import Registry
from kgbrain.store import Store
from kgbrain.store.errors import StoreError

GRACE_SECONDS = 20.0  # that other hosts leave to the one that began an erasure
RETRY_SECONDS = 10.0

log = logging.getLogger(__name__)


def finish(store: Store) -> None:
    """Does what is left of any erasure. It fails only if the common graph is left half erased."""
    if read_control(store).is_erasing:
        with erasure_lock(store):
            resume(store)
    Upkeep(store, grace_seconds=0).attend()


class Upkeep:
    """For a process that lives on."""

    def __init__(self, store: Store, grace_seconds: float = GRACE_SECONDS) -> None:
        self._store, self._registry, self._grace_seconds = store, Registry(store), grace_seconds
        self._retry_at = 0.0
        self._seen: Erasure | None = None
        self._seen_since = 0.0

    def attend(self) -> None:
        """Call it often. It costs one read of the store when there is nothing to do."""
        if time.monotonic() < self._retry_at:
            return
        try:
            control = read_control(self._store)
        except StoreError:  # the caller reports outages
            return
        if (erasure := control.erasure) != self._seen:
            self._seen, self._seen_since = erasure, time.monotonic()
        with self._trying():
            self._attend_to_common(control)
        for token, unfinished in erasure.in_graphs.items() if erasure else ():
            if self._may_take_over(unfinished.place):
                with self._trying():
                    _report(resume_in_graphs(self._store, token, unfinished.only))

    def _attend_to_common(self, control: Control) -> None:
        store, erasure = self._store, control.erasure
        clear_killed_restore(store)
        self._registry.drop_stand_ins(control)
        if erasure and not erasure.is_done_in_common and self._may_take_over(erasure.place):
            with erasure_lock(store).acquire(blocking=False):
                resume(store)
                _report(scrub(store))
            control = read_control(store)
        if not is_swept(store, control):
            sweep(store)

    def _may_take_over(self, place: str) -> bool:
        is_ours = place == place_of(self._store)  # then the lock tells
        return is_ours or time.monotonic() - self._seen_since >= self._grace_seconds

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except filelock.Timeout:  # another process on this host is at it
            pass
        except (StoreError, OSError) as error:
            log.warning("could not finish forgetting, and will try again: %s", error)
            self._retry_at = time.monotonic() + RETRY_SECONDS


def _report(remains: list[str]) -> None:
    for sentence in remains:
        log.warning("after forgetting: %s", sentence)
