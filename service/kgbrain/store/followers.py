"""Keeps up the replicas of any number of named graphs, with three threads for them all."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from kgbrain.store.errors import StoreError, UnknownGraphError
from kgbrain.store.follower import POLL_SECONDS, UPKEEP_SECONDS, repeated
from kgbrain.store.log import Head, Store
from kgbrain.store.loss.erasures import common_erasures
from kgbrain.store.replica import EXPIRY_SECONDS, Replica

# A graph whose flag has not moved is looked at this often, in case the news has gone astray.
SHARED_LOOK_SECONDS, EMBEDDED_LOOK_SECONDS = 10.0, 60.0

logger = logging.getLogger(__name__)


class _Visit:
    """When a replica was last kept up, and where its head stood."""

    def __init__(self) -> None:
        self.at = time.monotonic()
        self.head: Head | None = None
        self.keys_flag: object = None


class Followers:
    def __init__(
        self, common: Store, on_gone: Callable[[Replica], object] = lambda replica: None
    ) -> None:
        """`on_gone` is called, from a thread, with the replica of a graph that was dropped."""
        self._common, self._on_gone = common, on_gone
        self._visits: dict[Replica, _Visit] = {}
        self._stopping = threading.Event()
        self._common_seen, self._common_seen_at = ("", "", 0), 0.0
        self._threads: list[threading.Thread] = []

    def add(self, replica: Replica) -> None:
        replica.is_followed = True
        self._visits[replica] = _Visit()

    def remove(self, replica: Replica) -> None:
        replica.is_followed = False
        self._visits.pop(replica, None)

    def start(self) -> None:
        jobs = (
            (lambda: self._common.graphs.listen(self._stopping), EXPIRY_SECONDS),
            (self._follow, 2 * POLL_SECONDS),
            (self._keep_up, EXPIRY_SECONDS),
        )
        self._threads = [repeated(job, seconds, self._stopping) for job, seconds in jobs]

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _follow(self) -> None:
        for replica in list(self._visits):
            if replica.is_behind() and not self._stopping.is_set():
                with self._attending(replica):
                    replica.follow()

    def _keep_up(self) -> None:
        if not self._visits:
            return
        with suppress(StoreError):
            self._watch_common()
        now, store_time = time.monotonic(), self._common.clock.now()
        longest = SHARED_LOOK_SECONDS if self._common.is_shared else EMBEDDED_LOOK_SECONDS
        for replica, visit in self._visits.copy().items():
            if self._stopping.is_set():
                return
            knowledge = replica.knowledge
            if replica.available and (knowledge.lapsed or knowledge.expiries.next <= store_time):
                with self._attending(replica):
                    replica.expire()
                    replica.log_expiries()
            is_quiet = replica.available and replica.head is visit.head
            if now > visit.at + (longest if is_quiet else UPKEEP_SECONDS):
                with self._attending(replica):
                    visit.at = now
                    if replica.loss and replica.store.name:
                        self._common.look()  # which fails until an operator has begun to recover
                        self._common.graphs.enlist(replica.store.name)  # for `recover` to find
                    replica.follow()
                    visit.head = replica.head
                    replica.tidy()
                    if (flag := replica.store.keys_flag.value()) != visit.keys_flag:
                        replica.store.control()  # so that putting back brings the keys too
                        visit.keys_flag = flag

    def _watch_common(self) -> None:
        """A loss, restore or erasure in the common store may have reached the graphs too."""
        if time.monotonic() < self._common_seen_at + UPKEEP_SECONDS:
            return
        self._common_seen_at, flags = time.monotonic(), self._common.graphs.flags
        flags.follow_file()
        head, alarm = self._common.look()
        if (seen := (head.epoch, alarm, common_erasures(self._common))) != self._common_seen:
            self._common_seen = seen
            flags.hear(None)

    @contextmanager
    def _attending(self, replica: Replica) -> Iterator[None]:
        """No graph's fault keeps the others from being followed."""
        try:
            yield
        except UnknownGraphError:
            if self._visits.pop(replica, None):
                self._on_gone(replica)
        except StoreError:  # the replica reports outages
            pass
        except Exception:
            logger.exception("could not follow a graph")
            self._stopping.wait(EXPIRY_SECONDS)
