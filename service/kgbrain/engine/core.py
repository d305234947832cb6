"""The state of one process, and how the event loop shares it with the store's threads."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Self

from kgbrain.answering.brain import Brain
from kgbrain.answering.resolve import no_such_name
from kgbrain.engine.model_swap import ModelSwap
from kgbrain.knowledge.history import Retention
from kgbrain.registry.versions import Registry
from kgbrain.settings import AnswerSettings
from kgbrain.store import Store
from kgbrain.store.errors import StoreError, StoreLostError, UnknownNameError
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import Receipt, Write
from kgbrain.warm_up import load_knowledge_kernels
from kgbrain.words.vectors import VectorsPendingError
from kgbrain_model.errors import KgbrainError
from kgbrain_model.graph.vocabulary import Vocabulary

LOCK_WAIT_SECONDS = 0.005  # the longest that the event loop blocks on another thread
WORDS_WAIT_SECONDS = 3  # after which a question is answered without the vectors that it lacks


class RevisionNotReachedError(KgbrainError):
    """A reader asked for a later revision than this process can get."""

    store_revision: int | None = None  # set if the store itself has not reached it


class Core:
    """The knowledge and the model load on first use, since a command may need neither."""

    def __init__(
        self, store: Store, settings: AnswerSettings, writer: Executor | None = None
    ) -> None:
        self.store, self.settings = store, settings
        self._turns = asyncio.Lock()
        # Writes have a thread of their own, so that a queue of them never holds up readers.
        self._writer = writer or ThreadPoolExecutor(1, thread_name_prefix="writer")

    @cached_property
    def replica(self) -> Replica:
        return Replica(self.store)

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.store)

    @cached_property
    def model_swap(self) -> ModelSwap:
        return ModelSwap(self.replica, self.registry, self.settings)

    @property
    def brain(self) -> Brain:
        return self.model_swap.brain

    def load(self) -> Self:
        """Load everything now."""
        load_knowledge_kernels()
        try:
            self.model_swap.refresh()
        except StoreLostError:  # it serves what is left, and says so
            if not self.store.name:
                self.store.create()  # as opening it does, had it been emptied before then
            with self.store.guard.lifted():
                self.model_swap.refresh()
            with suppress(StoreError):
                self.replica.catch_up()
        return self

    def start(self) -> None:
        """Follow the store's facts and its active model until `stop`."""
        self.model_swap.start()
        self.replica.start()
        if self._retention != self.replica.knowledge.history.retention:
            self._writer.submit(self._write, Write())

    def stop(self) -> None:
        self.model_swap.stop()
        self._writer.shutdown(cancel_futures=True)
        self.replica.stop()

    @asynccontextmanager
    async def turn(self, min_revision: int | None = None) -> AsyncIterator[Brain]:
        """The brain, up to date, for a short piece of work that does not await.

        The work runs on the event loop, since a thread would cost more than most answers do.
        Turns are taken in order, and between two of them the loop serves its sockets: so health
        checks and refusals stay quick, and long jobs take many turns without starving others.
        """
        replica = self.replica
        await self.reach(min_revision or 0)
        self.require_revision(min_revision)
        async with self._turns:
            await asyncio.sleep(0)
            while not replica.lock.acquire(timeout=LOCK_WAIT_SECONDS):
                await asyncio.sleep(0)
            try:
                replica.expire()
                yield self.brain
            finally:
                replica.lock.release()

    @asynccontextmanager
    async def later_turn(self, min_revision: int | None = None) -> AsyncIterator[Brain]:
        """A long job's turn, which comes after the requests that arrived during its last one."""
        await asyncio.sleep(0)  # the loop reads them,
        await asyncio.sleep(0)  # and they join the queue
        async with self.turn(min_revision) as brain:
            yield brain

    async def with_words[Result](
        self,
        work: Callable[[Brain], Result],
        min_revision: int | None = None,
        *,
        later: bool = False,
    ) -> Result:
        """Does `work` in a turn. If it needs vectors, others go on until it can be done again."""
        deadline = time.monotonic() + WORDS_WAIT_SECONDS
        while True:
            async with (self.later_turn if later else self.turn)(min_revision) as brain:
                vectors = brain.lexicon.vectors
                vectors.can_wait = time.monotonic() < deadline
                try:
                    return work(brain)
                except VectorsPendingError as pending:
                    job = asyncio.wrap_future(pending.job)
                finally:
                    vectors.can_wait = False
            await asyncio.wait([job], timeout=deadline - time.monotonic())

    async def reach(self, revision: int) -> None:
        """Tries to get to `revision`, and to every write that this host has acknowledged."""
        if self.replica.is_behind() or self.replica.head.revision < revision:
            await asyncio.to_thread(self._catch_up)

    def require_revision(self, revision: int | None) -> None:
        """Call it after `reach`."""
        if revision is not None and (reached := self.replica.head.revision) < revision:
            error = RevisionNotReachedError(
                f"This replica is at revision {reached}, not {revision}."
            )
            if self.replica.available and not self.replica.lag:
                error.store_revision = reached
            raise error

    async def commit(self, write: Write) -> Receipt:
        try:
            return await asyncio.wrap_future(self._writer.submit(self._write, write))
        except UnknownNameError as error:
            async with self.turn() as brain:
                raise no_such_name(brain, error.kind, error.name) from None

    async def ask_store[*Arguments, Result](
        self, call: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        self.require_store()
        return await asyncio.to_thread(call, *arguments)

    def require_store(self) -> None:
        if self._has_loaded("replica"):
            self.replica.require_store()

    def _has_loaded(self, part: str) -> bool:
        return part in vars(self)

    @property
    def _retention(self) -> Retention:
        return self.settings.retention(self.replica.knowledge.history.retention)

    def _model_names(self) -> Vocabulary | None:
        model = self.brain.model if self._has_loaded("model_swap") else None
        return model.vocabulary if model else None

    def _write(self, write: Write) -> Receipt:
        self.require_store()
        if names := self._model_names():
            write = replace(write, model_names=names)
        classes = self.settings.class_relations
        return self.replica.write(replace(write, classes=classes, retention=self._retention))

    def _catch_up(self) -> None:
        with suppress(StoreError, MemoryError):  # questions are answered from what is here
            self.require_store()
            self.replica.catch_up()
