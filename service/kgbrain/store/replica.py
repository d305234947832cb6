"""One process's copy of the store: it tails the log, and writes through it."""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TypeVar

import orjson

from kgbrain.knowledge import Change, Knowledge
from kgbrain.knowledge.records import LASTING, Record
from kgbrain.store import log
from kgbrain.store.change_flag import ChangeFlag
from kgbrain.store.errors import StoreError, StoreUnavailableError
from kgbrain.store.log import Commit, Head, Store
from kgbrain.store.writes import Plan, Receipt, Write

logger = logging.getLogger(__name__)
T = TypeVar("T")

POLL_SECONDS = 0.025
IN_PLACE_RECORDS = 20_000  # a larger update is made to a copy, so that queries need not wait
SLICE_RECORDS = 1_000
PURGE_INTERVAL_SECONDS = 2.0
PURGE_RECORDS = 50_000
GRACE_SECONDS = 5.0  # removals stay in the log for at least this long


class Replica:
    """Hold `lock` to read `knowledge`, which shows each write whole or not at all.

    `listener` hears of each update made in place, with the lock held. Any other update brings a
    new `knowledge`, which takes over within the context that `replacing` gives for it.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.lock = threading.RLock()
        self.knowledge = Knowledge()
        self.listener: Callable[[Change], None] | None = None
        self.replacing: Callable[[Knowledge], AbstractContextManager[object]] = nullcontext
        self.head = Head(epoch="")  # what `knowledge` reflects
        self.available = True
        self.lag = 0
        self.synced_at = 0.0
        self._change_flag = ChangeFlag(store.data_dir)
        self._heard = b""
        self._exchange_lock = threading.Lock()  # one exchange with the store at a time
        self._outage: StoreError | None = None  # the last read that failed
        self._purged_at = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="store-tail", daemon=True)
        self.catch_up()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def is_behind(self) -> bool:
        """Has a process on this data folder acknowledged a write since the last try to read?"""
        return self._change_flag.last_ring() != self._heard

    def catch_up(self) -> None:
        with self._exchange():
            self._read_to_head()

    def expire(self) -> None:
        with self.lock:
            if self.knowledge.has_expired(time.time()):
                self._apply([])

    def write(self, write: Write) -> Receipt:
        """Returns once the write is durable and shows in `knowledge`."""
        with self._exchange():
            receipt, records, head = self._commit(write)
            self._advance(records, head)
            self._change_flag.ring()
            with suppress(StoreError):  # the write stands, whatever comes of this
                self._read_to_head()  # so that our own ring sends no query to the store
                self._purge_if_due()
        return receipt

    def write_last(self, write: Write) -> Receipt:
        """For a process that asks nothing afterwards, and so is spared updating `knowledge`."""
        with self._exchange():
            receipt, _, _ = self._commit(write)
        self._change_flag.ring()
        return receipt

    def in_slices(self, items: Sequence[T], handle: Callable[[Sequence[T]], None]) -> None:
        """Handles the items under the lock, with gaps for queries and writes."""
        for start in range(0, len(items), SLICE_RECORDS):
            if start:
                time.sleep(1e-4)  # locks are not fair: let a waiting query have it
            with self.lock:
                handle(items[start : start + SLICE_RECORDS])

    def _commit(self, write: Write) -> tuple[Receipt, list[Record], Head]:
        # Without a rival there is no need to take turns; with one, a long write would starve.
        made = self._attempt(write) if write.size <= IN_PLACE_RECORDS else None
        while made is None:
            with self.store.turn():
                made = self._attempt(write)
        return made

    def _attempt(self, write: Write) -> tuple[Receipt, list[Record], Head] | None:
        """None if another writer came between reading and committing."""
        self._read_to_head()
        before, key = self.head, write.idempotency_key
        if key is not None:
            key = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:32]
            if reply := self.store.receipt(key):
                return Receipt(*orjson.loads(reply)), [], before
        if write.seed and before.revision:
            return Receipt(0, [], before.revision), [], before

        plan = Plan(write, self.knowledge, time.time())
        self.in_slices(write.statements, plan.add_statements)
        self.in_slices(list(write.labels.items()), plan.add_labels)
        records = plan.records(before.revision)
        after = before._replace(
            revision=before.revision + len(records), changes=before.changes + len(plan.changed)
        )
        accepted = len(write.statements) or len(write.labels)
        receipt = Receipt(accepted, list(plan.created), after.revision)
        kept = (key, orjson.dumps(tuple(receipt)).decode()) if key else None
        commit = Commit(before, after, records, plan.obsolete, kept)
        del plan  # as large as the records
        if (records or kept) and not self.store.commit(commit):
            return None
        return receipt, records, after

    def _read_to_head(self) -> None:
        ring = self._change_flag.last_ring()
        try:
            if not self._tail():
                while not self._rebuild():
                    logger.warning("the store was purged or restored while it was being read")
        except StoreError as error:
            if self.available and self.head.epoch:
                logger.warning("%s; answering from memory", error)
            self.available, self._outage = False, error
            raise
        finally:
            self._heard = ring
        if not self.available:
            logger.info("caught up with %s", self.store.description)
        self.available, self.synced_at = True, time.time()

    def _tail(self) -> bool:
        """A prefix of a compacted log is no snapshot, so nothing is applied before the head."""
        records: list[Record] = []
        head = self._read(self.head, records.extend) if self.head.epoch else None
        if head is not None:
            self._advance(records, head)
        return head is not None

    def _rebuild(self) -> bool:
        knowledge = Knowledge()
        head = self._read(self.store.head(), lambda page: knowledge.apply(page, Change()), start=0)
        if head is None:
            return False
        self._replace(knowledge, head)
        return True

    def _replace(self, knowledge: Knowledge, head: Head) -> None:
        knowledge.expire(time.time(), Change())
        knowledge.revision = head.revision
        old = self.knowledge.layers[LASTING]
        remains = [*old.by_head.values(), *old.by_tail.values(), *old.heads.values()]
        del old
        with self.replacing(knowledge), self.lock:
            self.knowledge, self.head, self.lag = knowledge, head, 0
        while remains:  # freed in one go, they would hold the GIL for seconds on a large graph
            remains.pop()

    def _read(
        self, since: Head, take: Callable[[list[Record]], None], start: int | None = None
    ) -> Head | None:
        """Read up to the head, or return None if a removal made after `since` can be missed."""
        position = since.revision if start is None else start
        while True:
            head, records = self.store.read(position)
            seen = max(position, since.revision)
            if head.epoch != since.epoch or not head.horizon <= seen <= head.revision:
                return None
            self.lag = head.revision - self.head.revision
            take(records)
            if len(records) < log.PAGE_RECORDS:
                return head
            position = records[-1][0]

    def _advance(self, records: Sequence[Record], head: Head) -> None:
        if len(records) > IN_PLACE_RECORDS:
            self._replace(self.knowledge.successor(records, self.lock), head)
            return
        with self.lock:
            self.knowledge.revision, self.head, self.lag = head.revision, head, 0
            self._apply(records)

    def _apply(self, records: Sequence[Record]) -> None:
        change = Change()
        self.knowledge.apply(records, change)
        self.knowledge.expire(time.time(), change)
        if self.listener and (records or change.moved or change.names):
            self.listener(change)

    def _purge_if_due(self) -> None:
        if time.monotonic() - self._purged_at >= PURGE_INTERVAL_SECONDS:
            self._purged_at = time.monotonic()
            # The grace outlasts a rebuild, which a purge would send back to its start.
            grace = GRACE_SECONDS + log.SECONDS_PER_RECORD * self.knowledge.record_count
            self._purge(time.time() - grace)

    def _purge(self, before: float) -> None:
        """Delete the tombstones and expired sightings that are older than a Unix time."""
        with self.lock:
            graves = self.knowledge.graves_before(before, PURGE_RECORDS)
        if not graves:
            return
        revisions = list(graves.values())
        after = self.head._replace(horizon=max(self.head.horizon, *revisions))
        if self.store.commit(Commit(self.head, after, obsolete=revisions)):
            with self.lock:
                self.head = after
                for grave in graves:
                    del self.knowledge.graves[grave]

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        """Those who queued behind a failed read fail with it, not each after a timeout."""
        outage = self._outage
        with self._exchange_lock:
            if self._outage is not outage and not self.available:
                raise StoreUnavailableError(str(self._outage))
            yield

    def _follow(self) -> None:
        while not self._stopping.wait(POLL_SECONDS):
            try:
                self.expire()
                with suppress(StoreError), self._exchange():
                    self._read_to_head()
                    self._purge_if_due()
            except Exception:
                logger.exception("could not follow the store")
                self._stopping.wait(1)
