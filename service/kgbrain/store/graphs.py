"""The named graphs beside a common store. Each is a store of its own, known by its name's digest.

Making and dropping a graph are commits to its log, whose head says which making it is of. A
dropped graph leaves an empty log with no name, so that dropping can be told from a loss.
"""

import hashlib
import re
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from kgbrain.store.adapters.change_flag import ChangeFlag, FlagFile
from kgbrain.store.entries import empty_commit
from kgbrain.store.errors import StoreLostError, UnknownGraphError
from kgbrain.store.log import Commit, Head, Store, new_stamp
from kgbrain.store.loss.erasures import count_erasure
from kgbrain.store.loss.recovery import raise_alarm
from kgbrain_model.errors import InputError
from kgbrain_model.names import excerpt

FOLDER = "graphs"
DROPPING = "dropping"  # a note, until the files have been scrubbed
FLAG_PAIRS = 16_384  # graphs that share a pair only look at the store more often
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{excerpt(name)} cannot name a graph: use up to 64 letters, digits, '.', '_' and '-', "
            "beginning with a letter or digit"
        )
    return name


def digest_of(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]


class Place(NamedTuple):
    """Where a named graph is kept."""

    common: Store
    name: str
    digest: str
    decision: str  # the common store's last, which also settled the graphs that nobody held
    folder: Path
    flag: ChangeFlag
    keys_flag: ChangeFlag


class Graphs(ABC):
    """Thread-safe. Any call may raise StoreUnavailableError."""

    def __init__(self, common: Store) -> None:
        self.common = common
        self.folder = common.data_dir / FOLDER

    @cached_property
    def flags(self) -> FlagFile:
        return FlagFile(self.common.data_dir / "graphs.flag", 2 * FLAG_PAIRS)

    def create(self, name: str) -> bool:
        """False if it was there."""
        with suppress(UnknownGraphError):
            self.open(check_name(name))
            return False
        store = self.as_found(name)
        while True:
            with store.turn():
                if (head := store.head()).graph:
                    return False
                self.enlist(name)
                if store.commit(empty_commit(head)):
                    return True

    def open(self, name: str, decision: str | None = None) -> Store:
        """It needs no closing. Once the graph is dropped, it raises UnknownGraphError for good."""
        store = self._store(name, decision)
        try:
            head, _ = store.look()
        except StoreLostError:
            if store.guard.known.lineage.height or self._is_listed(name):
                raise
            raise UnknownGraphError(name) from None
        if self.common.accepts_data_loss:
            store.guard.forgive(head.position)
        store.graph_id = head.graph
        try:
            store.head()
        except StoreLostError:
            raise_alarm(store)  # for the hosts that never saw what was lost
            raise
        with suppress(OSError):  # the facts can be read without it
            store.make_data_dir()
        return store

    def as_found(self, name: str, decision: str | None = None) -> Store:
        """The log under that name, be it dropped or lost. A commit to it makes the graph exist."""
        store = self._store(check_name(name), decision)
        store.create()
        with suppress(OSError):
            store.make_data_dir()
        store.graph_id, store.is_bound = store.look()[0].graph or new_stamp(), False
        return store

    def drop(self, name: str) -> list[str]:
        """Returns a sentence on each file that may still hold it. A repeat finishes a failure."""
        with suppress(StoreLostError):
            if not self._is_half_dropped(name):
                self.open(name)
        store, is_emptied = self.as_found(name), False
        store.swap_note(DROPPING, "", "yes")
        store.graph_id = ""
        while not is_emptied:
            with store.guard.lifted(), store.turn():
                emptying = Commit(
                    store.head(), Head.fresh(), control="", only_removes=True, erases=True
                )
                is_emptied = bool(store.commit(emptying))
                if is_emptied:
                    store.change_flag.set()
                    store.keys_flag.set()
                    self._unlist(name)
        remains = store.scrub()
        count_erasure(self.common, store.digest)
        store.swap_note(DROPPING, "yes", "")
        return remains

    def listen(self, stopping: threading.Event) -> None:
        """Sets this process's flags for the writes of other hosts, until stopped or cut off."""
        stopping.wait()

    def close(self) -> None:  # noqa: B027
        """The common store calls it."""

    def _is_half_dropped(self, name: str) -> bool:
        with suppress(StoreLostError):
            return bool(self._store(name).note(DROPPING)) or self._is_listed(name)
        return False

    def _store(self, name: str, decision: str | None = None) -> Store:
        if not _NAME.fullmatch(name):
            raise UnknownGraphError(name)
        digest = digest_of(name)
        place = 2 * (int(digest, 16) % FLAG_PAIRS)
        flags = ChangeFlag(self.flags, place), ChangeFlag(self.flags, place + 1)
        if decision is None:
            decision = self.common.guard.known.lineage.decision
        folder = self.folder / digest
        return self._store_at(Place(self.common, name, digest, decision, folder, *flags))

    # What an adapter provides:

    @abstractmethod
    def _store_at(self, place: Place) -> Store:
        """Asks the store nothing."""

    @abstractmethod
    def enlist(self, name: str) -> None: ...

    @abstractmethod
    def _unlist(self, name: str) -> None: ...

    @abstractmethod
    def _is_listed(self, name: str) -> bool: ...

    @abstractmethod
    def names(self, after: str = "", limit: int | None = None) -> list[str]:
        """In order."""

    @abstractmethod
    def count(self) -> int: ...
