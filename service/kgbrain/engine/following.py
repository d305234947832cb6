"""Time: what was seen earlier, and what has changed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from kgbrain.engine.core import Core, RevisionNotReachedError
from kgbrain.knowledge import Knowledge, feed
from kgbrain.knowledge.recalling import Pattern, Period, named, newest_page, recall
from kgbrain.knowledge.records import facts_of
from kgbrain.schemas.replies import Change, ChangeKind, Changes, HistoryPage, Sighting
from kgbrain_model.errors import KgbrainError

CHANGES_AT_ONCE = 1000  # to a listener
QUIET_SECONDS = 15.0  # after which a listener gets an empty page, as a sign of life

_KINDS: dict[int, ChangeKind] = {
    feed.ADDED: "added",
    feed.ADDED_IN_DOUBT: "added",
    feed.REMOVED: "removed",
    feed.DENIED: "denied",
    feed.EXPIRED: "expired",
}


class StartAgainError(KgbrainError):
    """The changes since a listener's revision cannot be told."""

    def __init__(self, after: int, cause: str) -> None:
        super().__init__(
            f"The changes after revision {after} {cause}. Start again: ask for changes without "
            "`after`, read the facts anew, and go on from the revision that you were given."
        )


class Following(Core):
    async def history(
        self,
        pattern: Pattern,
        period: Period,
        limit: int,
        cursor: str | None = None,
        *,
        denied: bool = False,
        min_revision: int = 0,
    ) -> HistoryPage:
        async with self.turn(min_revision) as brain:
            knowledge = brain.knowledge
            found = recall(knowledge, pattern, period, denied=denied)
            page, cursor = newest_page(found, limit, cursor)
            sightings = [
                Sighting(
                    *last.triple, first, last.updated_at or first, last.confidence, last.source
                )
                for first, last in named(knowledge, page)
            ]
        return HistoryPage(sightings, cursor)

    async def changes(
        self, pattern: Pattern, after: int | None, limit: int = CHANGES_AT_ONCE
    ) -> Changes:
        """With no revision to start from, there are none yet."""
        await self.reach(after or 0)
        async with self.turn() as brain:
            knowledge = brain.knowledge
            if after is None:
                return Changes([], knowledge.revision)
            if after > knowledge.revision and not self.replica.available:
                raise RevisionNotReachedError(f"This replica is at revision {knowledge.revision}.")
            if after > knowledge.revision:
                raise StartAgainError(after, "are not of this store, which has not got so far")
            if after < knowledge.feed.earliest(knowledge.now(), knowledge.history.retention):
                raise StartAgainError(after, "are no longer kept")
            return _changes_after(knowledge, pattern, after, limit)

    async def follow(self, pattern: Pattern, page: Changes) -> AsyncIterator[Changes]:
        """This page, and each that follows it.

        A listener has only its revision, and nothing is queued for it: so a slow one costs nothing.
        """
        loop = asyncio.get_running_loop()
        while True:
            yield page
            page, quiet_until = Changes([], page.revision), loop.time() + QUIET_SECONDS
            while not page.changes and loop.time() < quiet_until:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(quiet_until):
                        await self._news_after(page.revision)
                page = await self.changes(pattern, page.revision)

    async def _news_after(self, revision: int) -> None:
        """A store that was rewound is news too."""
        replica, advanced = self.replica, self._advanced
        while replica.knowledge.feed.newest <= revision <= replica.head.revision:
            await advanced.wait()

    @cached_property
    def _advanced(self) -> asyncio.Event:
        """Wakes all who wait, each time that the replica has read on."""
        loop, event = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            event.set()
            event.clear()

        def from_any_thread() -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(wake)

        self.replica.on_advance = from_any_thread
        return event


def _changes_after(knowledge: Knowledge, pattern: Pattern, after: int, limit: int) -> Changes:
    changes = knowledge.feed.after(after)
    places = np.flatnonzero(pattern.matches(knowledge, changes))
    changes = changes.take(places[:limit])
    revisions, kinds = changes["revision"].tolist(), changes["kind"].tolist()
    triples = knowledge.vocabulary.decode(facts_of(changes))
    told = [
        Change(revision, _KINDS[kind], *triple, doubted=kind == feed.ADDED_IN_DOUBT)
        for revision, kind, triple in zip(revisions, kinds, triples, strict=True)
    ]
    return Changes(told, revisions[-1] if len(places) > limit else knowledge.revision)
