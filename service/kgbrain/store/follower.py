"""One process's copy of the store: it follows the log, and keeps it short."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from copy import copy

from kgbrain.knowledge import Batch, Knowledge
from kgbrain.store import snapshot
from kgbrain.store.entries import read_after
from kgbrain.store.errors import (
    StoreError,
    StoreLostError,
    StoreUnavailableError,
    UnknownGraphError,
)
from kgbrain.store.log import Head, Store, new_stamp
from kgbrain.store.loss import recovery
from kgbrain.store.loss.erasures import common_erasures
from kgbrain.store.rewriting import compact, needs_compacting
from kgbrain.store.snapshot import Loaded

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.025
UPKEEP_SECONDS = 0.5
IN_PLACE_WEIGHT = 12_000  # a larger update is made to a copy, so that questions need not wait


class Follower:
    """Hold `lock` to read `knowledge`, which shows each write whole or not at all.

    A small update is made in place. Any other brings a new `knowledge`, which takes over within
    the context that `replacing` gives for it.
    """

    knowledge: Knowledge
    head: Head  # what `knowledge` reflects

    def __init__(self, store: Store) -> None:
        self.store = store
        self.lock = threading.RLock()
        self.replacing: Callable[[Knowledge], AbstractContextManager[object]] = nullcontext
        self.on_advance: Callable[[], None] = lambda: None  # called once `knowledge` has read on
        self.available = True
        self.is_followed = False  # do threads keep it up, its own or those of `Followers`?
        self.lag = 0  # revisions that the store has and `knowledge` has not
        self.synced_at = time.monotonic()
        self._change_flag = store.change_flag
        self._flag_seen = self._change_flag.value()
        self._exchange_lock = threading.Lock()  # one exchange with the store at a time
        self._outage: StoreError | None = None  # the last read that failed
        self._is_torn = False  # an update has failed halfway, so `knowledge` must be loaded anew
        self._common_erasures = common_erasures(store)
        self._name = new_stamp()
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._take_over(snapshot.load(store, starting=True))

    def start(self) -> None:
        """Follow the log, and keep it and the snapshot short, until `stop`."""
        self.is_followed = True
        self._start(self.follow, POLL_SECONDS)
        self._start(self.tidy, UPKEEP_SECONDS)

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    @property
    def loss(self) -> StoreLostError | None:
        outage = self._outage
        return outage if isinstance(outage, StoreLostError) and not self.available else None

    def require_store(self) -> None:
        """Fails at once during an outage, rather than after a timeout for each waiting request."""
        if (outage := self._outage) and not self.available:
            raise copy(outage)

    def is_behind(self) -> bool:
        """Has a process on this data folder acknowledged a write since the last try to read?"""
        return self._change_flag.value() != self._flag_seen or self._is_torn

    def catch_up(self) -> None:
        with self._exchange():
            self._read_to_head()

    def expire(self) -> None:
        """Call it before reading. It fails if the knowledge cannot be read."""
        with self._editing():
            self.knowledge.expire(self.store.clock.now())

    def tidy(self) -> None:
        """Compacts the log or renews the snapshot, where that is due."""
        self._change_flag.follow_file()
        self.store.remember()
        self.store.clock.record()
        if needs_compacting(self.head, self.knowledge):
            compact(self.store, only_if_needed=True)
        elif not snapshot.is_due(self.head, self._saved_weight, self.knowledge):
            return
        loaded = snapshot.load(self.store)  # writes go on meanwhile
        with self._exchange():
            if current := snapshot.read_on(self.store, loaded):
                self._take_over(current)

    def _read_to_head(self) -> None:
        flag, erasures = self._change_flag.value(), common_erasures(self.store)
        try:
            if (head := self.store.head()) != self.head or self._is_torn:
                self._read_to(head)
            self.store.clock.sync()
        except StoreError as error:
            if self.available or type(error) is not type(self._outage):
                level = logging.ERROR if isinstance(error, StoreLostError) else logging.WARNING
                logger.log(level, "answering from memory: %s", error)
            self._outage, self.available = error, False
            raise
        except UnknownGraphError:
            self._is_torn = True  # so that nothing is answered from it again
            raise
        finally:
            self._flag_seen = flag
        if not self.available:
            logger.info("caught up with %s", self.store.description)
        self.available, self.synced_at, self._common_erasures = True, time.monotonic(), erasures

    def _read_to(self, head: Head) -> None:
        self.lag = max(head.revision - self.head.revision, 0)
        leads_on = head.generation == self.head.generation and not head.is_format_1
        is_near = leads_on and head.weight - self.head.weight <= IN_PLACE_WEIGHT
        if is_near and not self._is_torn and (update := read_after(self.store, self.head)):
            self._advance(*update)
        else:
            self.store.clock.sync(force=True)  # a recovery may have brought another
            self._take_over(snapshot.load(self.store))

    def _advance(self, batch: Batch, head: Head) -> None:
        with self._editing():
            self.knowledge.apply(batch)
            self.knowledge.expire(self.store.clock.now())
            self.knowledge.revision, self.head, self.lag = head.revision, head, 0
        self.on_advance()

    def _take_over(self, loaded: Loaded) -> None:
        knowledge, head, self._saved_weight = loaded
        knowledge.timeline = self.store.clock.timeline
        knowledge.expire(self.store.clock.now())
        knowledge.revision = head.revision
        outgoing = vars(self).get("knowledge")  # freed after the lock is
        with self.replacing(knowledge), self.lock:
            self.knowledge, self.head, self.lag = knowledge, head, 0
            self._is_torn = False
        self._change_flag.follow_file()
        self.on_advance()
        del outgoing

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with self.lock:
            if self._is_torn:
                raise StoreUnavailableError("the knowledge is being read again, after a fault")
            try:
                yield
            except BaseException:
                self._is_torn = True
                raise

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        """Those who queued behind a failed read fail with it, not each after a timeout."""
        outage = self._outage
        with self._exchange_lock:
            if self._outage is not outage:
                self.require_store()
            yield

    def follow(self) -> None:
        """One round of following the log."""
        with suppress(StoreError), self._editing():
            self.knowledge.expire(self.store.clock.now())
            if not self.store.name:
                self.knowledge.follow_names()
        try:
            self.catch_up()
        except StoreLostError:
            if not self._is_torn:
                held = recovery.Held(self.knowledge, self.head, self.lock, self._common_erasures)
                recovery.take_part(self.store, held, self._name)

    def _start(self, job: Callable[[], None], seconds: float) -> None:
        self._threads.append(repeated(job, seconds, self._stopping))


def repeated(
    job: Callable[[], None], seconds: float, stopping: threading.Event
) -> threading.Thread:
    """Starts a thread that does the job, with those pauses, until it is stopped."""

    def repeat() -> None:
        while not stopping.wait(seconds):
            try:
                with suppress(StoreError):  # `_read_to_head` reports outages
                    job()
            except Exception:
                logger.exception("could not follow the store")
                stopping.wait(1)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    return thread
