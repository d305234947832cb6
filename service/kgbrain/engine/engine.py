"""The state of one serving process, and how the event loop shares it with the store's threads."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import TypeVar, TypeVarTuple

from kgbrain.answering.brain import Brain
from kgbrain.answering.resolve import no_such_name
from kgbrain.engine.model_swap import ModelSwap
from kgbrain.registry.versions import Registry
from kgbrain.schemas.replies import Mode
from kgbrain.settings import ServeSettings
from kgbrain.store.errors import StoreUnavailableError, UnknownNameError
from kgbrain.store.replica import Replica
from kgbrain.store.writes import Receipt, Write
from kgbrain_model.errors import KgbrainError
from kgbrain_model.facts import Label, Statement

LOCK_WAIT_SECONDS = 0.005  # the longest that the event loop blocks on another thread

log = logging.getLogger(__name__)

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


class RevisionNotReachedError(KgbrainError):
    """A reader asked for a later revision than this process can get."""


def require_revision(brain: Brain, revision: int | None) -> None:
    if revision is not None and (reached := brain.knowledge.revision) < revision:
        raise RevisionNotReachedError(f"This replica is at revision {reached}, not {revision}.")


class Service:
    def __init__(self, replica: Replica, settings: ServeSettings) -> None:
        self.replica, self.store, self.settings = replica, replica.store, settings
        self.registry = Registry(self.store)
        self.keeper = ModelSwap(self.replica, self.registry, settings)
        self.importing = asyncio.Lock()  # one parsed file in memory at a time
        self._turns = asyncio.Lock()
        # Writes have a thread of their own, so that a queue of them never holds up readers.
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="writer")

    def start(self) -> None:
        self.replica.start()
        self.keeper.start()
        log.info("serving", extra={"url": self.settings.url, "revision": self.revision})

    def stop(self) -> None:
        self.keeper.stop()
        self._writer.shutdown(cancel_futures=True)
        self.replica.stop()

    @asynccontextmanager
    async def turn(self, min_revision: int | None = None) -> AsyncIterator[Brain]:
        """The brain, up to date, for a short piece of work that does not await.

        The work runs on the event loop, since a thread would cost more than most answers do.
        Turns are taken in order, and between two of them the loop serves its sockets: so health
        checks and refusals stay quick, and long jobs take many turns without starving others.
        """
        await self.reach(min_revision or 0)
        require_revision(self.keeper.brain, min_revision)
        async with self._turns:
            await asyncio.sleep(0)
            while not self.replica.lock.acquire(timeout=LOCK_WAIT_SECONDS):
                await asyncio.sleep(0)
            try:
                self.replica.expire()
                yield self.keeper.brain
            finally:
                self.replica.lock.release()

    @asynccontextmanager
    async def later_turn(self, min_revision: int | None = None) -> AsyncIterator[Brain]:
        """A long job's turn, which comes after the requests that arrived during its last one."""
        await asyncio.sleep(0)  # the loop reads them,
        await asyncio.sleep(0)  # and they join the queue
        async with self.turn(min_revision) as brain:
            yield brain

    async def reach(self, revision: int) -> None:
        """Tries to get to `revision`, and to every write that this host has acknowledged."""
        if self.replica.is_behind() or self.revision < revision:
            await asyncio.to_thread(self._catch_up)

    @property
    def revision(self) -> int:
        return self.keeper.brain.knowledge.revision

    async def write(
        self,
        statements: Sequence[Statement],
        labels: Mapping[str, Label],
        idempotency_key: str | None,
        mode: Mode = "add",
        create: bool | None = None,
    ) -> Receipt:
        brain = self.keeper.brain
        learnt = brain.model_entities, brain.model_relations
        write = Write(statements, mode, labels, create, idempotency_key, *learnt)
        try:
            return await asyncio.wrap_future(self._writer.submit(self._write, write))
        except UnknownNameError as error:
            async with self.turn() as brain:
                raise no_such_name(brain, error.kind, error.name) from None

    async def ask_store(
        self, call: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        self.require_store()
        return await asyncio.to_thread(call, *arguments)

    def require_store(self) -> None:
        """Fails at once during an outage, rather than after a timeout for each waiting request."""
        if not self.replica.available:
            raise StoreUnavailableError("The store cannot be reached.")

    def _write(self, write: Write) -> Receipt:
        self.require_store()
        return self.replica.write(write)

    def _catch_up(self) -> None:
        with suppress(StoreUnavailableError):  # questions are answered from what is here
            self.require_store()
            self.replica.catch_up()
