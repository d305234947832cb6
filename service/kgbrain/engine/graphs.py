"""The named graphs of one process: making and dropping them, their keys, and which are loaded."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from kgbrain.answering.brain import Brain
from kgbrain.engine import Engine
from kgbrain.engine.keys import KeyRing
from kgbrain.engine.named import GraphEngine
from kgbrain.garbage import return_free_memory
from kgbrain.knowledge.overlay.base import Base
from kgbrain.schemas.replies import GraphErased, GraphInfo, GraphName, GraphPage
from kgbrain.store.errors import UnknownGraphError
from kgbrain.store.follower import repeated
from kgbrain.store.followers import Followers
from kgbrain.store.overlaid import OverlaidReplica
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import Write

WRITERS = 4  # threads, for all graphs
CACHING = 64  # graphs: those that were asked last keep what their questions have worked out
UPKEEP_SECONDS = 1.0


@dataclass
class _Loaded:
    engine: GraphEngine
    used_at: float


class Graphs:
    """An engine that has left memory still works for whoever holds it, as another process would."""

    def __init__(self, common: Engine) -> None:
        self._common, self._store, self._settings = common, common.store, common.settings
        self.keys = KeyRing(common.store)
        self._loaded: dict[str, _Loaded] = {}
        self._loading: dict[str, asyncio.Task[GraphEngine]] = {}
        self._caching: dict[GraphEngine, None] = {}  # the least recently used first
        self._brain: Brain | None = None  # on the base
        self._writers = ThreadPoolExecutor(WRITERS, thread_name_prefix="graph-writer")
        self._followers = Followers(common.store, self._on_gone)
        self._stopping = threading.Event()
        self._upkeep: threading.Thread | None = None

    def __len__(self) -> int:
        """How many are loaded."""
        return len(self._loaded)

    async def open(self, name: str) -> GraphEngine:
        loaded = self._loaded.get(name)
        if loaded and loaded.engine.replica.is_behind():
            try:
                await loaded.engine.reach(0)
            except UnknownGraphError:  # another may have been made under its name
                self._on_gone(loaded.engine.replica)
                loaded = None
        if loaded is None:
            engine = await asyncio.shield(self._loading.get(name) or self._begin_loading(name))
        else:
            engine, loaded.used_at = loaded.engine, time.monotonic()
        self._note_use(engine)
        return engine

    def open_now(self, name: str) -> GraphEngine:
        """Blocks. For commands: nothing follows the store for it."""
        common, quota = self._common, self._settings.graph_max_size
        replica = OverlaidReplica(self._store.graphs.open(name), common.replica, self._base, quota)
        return GraphEngine(common, replica, self._writers, self._common_brain)

    async def create(self, name: str) -> tuple[GraphInfo, bool]:
        """The graph, and whether it is new."""
        is_new = await asyncio.to_thread(self._store.graphs.create, name)
        if begun := self._loading.get(name):  # it may have looked before the graph was there
            await asyncio.wait([begun])
        engine = await self.open(name)
        if is_new:
            await engine.commit(Write())  # its listeners hear of the common graph from now on
        return await engine.describe(), is_new

    async def page(self, limit: int, cursor: str | None = None) -> GraphPage:
        names = await self._common.ask_store(self._store.graphs.names, cursor or "", limit + 1)
        last = names[limit - 1] if len(names) > limit else None
        return GraphPage(list(map(GraphName, names[:limit])), last)

    async def drop(self, name: str) -> GraphErased:
        remains = await asyncio.to_thread(self._store.graphs.drop, name)
        self.keys.drop(name)
        if loaded := self._loaded.get(name):
            self._on_gone(loaded.engine.replica)
        return GraphErased(name, remains)

    def stop(self) -> None:
        self._stopping.set()
        self._writers.shutdown(cancel_futures=True)
        self._followers.stop()

    @cached_property
    def _base(self) -> Base:
        return Base(self._common.replica)

    def _common_brain(self) -> Brain:
        knowledge, model, brain = self._base.knowledge, self._common.brain.model, self._brain
        if brain is None or brain.knowledge is not knowledge or brain.model is not model:
            brain = self._brain = Brain(knowledge, model, self._settings)
        return brain

    def _begin_loading(self, name: str) -> asyncio.Task[GraphEngine]:
        async def load() -> GraphEngine:
            try:
                engine = await asyncio.to_thread(self.open_now, name)
            finally:
                del self._loading[name]
            self._loaded[name] = _Loaded(engine, time.monotonic())
            self._followers.add(engine.replica)
            if excess := max(len(self._loaded) - self._settings.max_loaded_graphs, 0):
                for idle in self._idle_since(time.monotonic())[:excess]:
                    self._unload(idle)
            return engine

        if self._upkeep is None:  # a service that names no graph runs none of these threads
            _ = self._base
            self._followers.start()
            self._upkeep = repeated(self._keep_up, UPKEEP_SECONDS, self._stopping)
        task = self._loading[name] = asyncio.create_task(load())
        return task

    def _note_use(self, engine: GraphEngine) -> None:
        self._caching.pop(engine, None)
        self._caching[engine] = None
        if len(self._caching) > CACHING and self._base.lock.acquire(blocking=False):
            try:
                for cooled in list(self._caching)[:-CACHING]:
                    self._caching.pop(cooled, None)
                    cooled.drop_caches()
            finally:
                self._base.lock.release()

    def _idle_since(self, moment: float) -> list[GraphEngine]:
        """The least recently used first."""
        idle = [one for one in list(self._loaded.values()) if one.used_at <= moment]
        idle.sort(key=lambda one: one.used_at)
        return [one.engine for one in idle if not one.engine.listeners]

    def _unload(self, engine: GraphEngine) -> None:
        """From any thread."""
        name = engine.store.name or ""
        if (loaded := self._loaded.get(name)) and loaded.engine is engine:
            with suppress(KeyError):
                del self._loaded[name]
        self._caching.pop(engine, None)
        self._followers.remove(engine.replica)

    def _on_gone(self, replica: Replica) -> None:
        loaded = self._loaded.get(replica.store.name or "")
        if loaded and loaded.engine.replica is replica:
            self._unload(loaded.engine)
            loaded.engine.close()

    def _keep_up(self) -> None:
        idle = self._idle_since(time.monotonic() - self._settings.graph_idle_seconds)
        for engine in idle:
            self._unload(engine)
        base, has_freed = self._base, bool(idle)
        del idle
        with base.lock:
            if base.is_held and not (self._loaded and base.is_of_the_source):
                base.drop()
                self._brain, has_freed = None, True
            if self._brain and self._brain.model is not self._common.brain.model:
                self._brain = None
        for loaded in list(self._loaded.values()):
            with base.lock:
                loaded.engine.drop_outdated()
        if has_freed:
            return_free_memory()
