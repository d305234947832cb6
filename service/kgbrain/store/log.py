"""What an adapter provides: a log and a control document, each changed by compare-and-swap."""

import secrets
import stat
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import orjson

from kgbrain.store.adapters.change_flag import ChangeFlag, FlagFile
from kgbrain.store.clock import BorrowedClock, Clock, ClockState
from kgbrain.store.errors import StoreError, UnknownGraphError
from kgbrain.store.loss.guard import Guard
from kgbrain.store.loss.lineage import Lineage, Position

if TYPE_CHECKING:
    from kgbrain.store.graphs import Graphs, Place

FORMAT = 2  # of the entries, the head, the receipts and the control document
PAGE_ENTRIES = 64
RECEIPT_SECONDS = 24 * 3600
MAX_RECEIPTS = 100_000
TURN_WAIT_SECONDS = 10.0
ALARM, CLOCK = "alarm", "clock"  # the notes


def new_stamp() -> str:
    return secrets.token_hex(8)


class Head(NamedTuple):
    """Where the log stands.

    Each entry has a random stamp and names the one before it. So a stamp stands for one history,
    whereas a store that was rewound gives its revisions out again.
    """

    epoch: str  # changes when the store is made, restored or recovered
    generation: str  # changes whenever the log is written anew; the first entry follows it
    stamp: str  # of the newest entry; empty in a store of format 1
    entries: int = 0
    weight: int = 0  # the work of reading all entries, in rows
    revision: int = 0
    changes: int = 0  # how often the training data has changed
    time: float = 0.0  # the store's, at the newest write
    lineage: Lineage = Lineage()  # `Store.commit` sets it
    graph: str = ""  # and this: new each time that a named graph is made, and empty once dropped

    @classmethod
    def fresh(cls) -> Self:
        generation = new_stamp()
        return cls(secrets.token_hex(16), generation, generation)

    @classmethod
    def decode(cls, text: str | bytes) -> Self:
        fields = orjson.loads(text)
        if isinstance(fields, list):
            epoch, revision, _, changes = fields
            return cls(epoch, "", "", revision=revision, changes=changes)
        lineage = fields.pop("lineage", {})
        lineage["decisions"] = tuple(lineage.get("decisions", ()))
        return cls(**fields, lineage=Lineage(**lineage))

    @property
    def position(self) -> Position:
        lineage = self.lineage if self.lineage.origin else replace(self.lineage, origin=self.epoch)
        return Position(self.revision, lineage)

    @property
    def is_format_1(self) -> bool:
        return not self.stamp

    def encode(self) -> str:
        return orjson.dumps(self._asdict()).decode()

    def before_entries(self, generation: str) -> Head:
        """The head of an empty log of that generation."""
        return self._replace(generation=generation, stamp=generation, entries=0, weight=0)


class Page(NamedTuple):
    """Up to PAGE_ENTRIES entries in order, and the head at the moment they were read."""

    head: Head
    entries: list[bytes]


class Commit(NamedTuple):
    """One atomic step. A new generation replaces the log, and a new epoch the receipts too."""

    before: Head
    after: Head
    entries: Sequence[bytes] = ()
    receipt: tuple[str, str] | None = None  # idempotency key, reply
    control: str | None = None  # replaces the control document
    only_removes: bool = False
    erases: bool = False  # no copy from before it may be put back unasked

    @property
    def suits_a_full_store(self) -> bool:
        return self.only_removes or (self.replaces_log and not self.replaces_receipts)

    @property
    def replaces_log(self) -> bool:
        return self.after.generation != self.before.generation

    @property
    def replaces_receipts(self) -> bool:
        return self.after.epoch != self.before.epoch


class Store(ABC):
    """Thread-safe. Any call may raise StoreUnavailableError.

    Its guard raises StoreLostError where the store no longer holds what it once did.
    """

    is_shared = False  # can processes with other data folders reach it?
    waits_for_replicas = accepts_data_loss = False
    graph_id = ""  # what its commits put into `Head.graph`
    is_bound = True  # does a named graph's store refuse a head with another?
    keys_flag: ChangeFlag  # of a named graph

    def __init__(
        self, data_dir: Path, description: str, address: str, place: Place | None = None
    ) -> None:
        """With a `place`, it is a named graph's."""
        self.data_dir = data_dir
        self.name = place.name if place else None
        self.digest = place.digest if place else ""  # stands for the name where that must not
        self.common: Store = place.common if place else self
        self.description = f"graph {place.name} of {description}" if place else description
        self.clock: Clock | BorrowedClock = (
            BorrowedClock(self.common.clock) if place else Clock(self)
        )
        if place:
            self.change_flag, self.keys_flag = place.flag, place.keys_flag
            address += place.decision
        self.guard: Guard = Guard(data_dir, self.description, address)

    @cached_property
    def change_flag(self) -> ChangeFlag:
        return ChangeFlag(FlagFile(self.data_dir / "store.flag"))

    @cached_property
    def graphs(self) -> Graphs:
        return self.common.graphs if self.name else self._graphs()

    def head(self) -> Head:
        known = self.guard.known
        head, alarm = self.look()
        self.guard.check(known, head.position, alarm)
        if not self.waits_for_replicas:  # else a write that nobody acknowledged may yet be lost
            self.guard.learn(head.position)
        self._require_graph(head)
        return head

    def read(self, start: int) -> Page:
        """The entries from that place on. The first has place 0."""
        known, page = self.guard.known, self._read(start)
        self.guard.check(known, page.head.position)
        self._require_graph(page.head)
        return page

    def commit(self, commit: Commit) -> Head | None:
        """Makes it durable. None if the head's stamp has changed or it is another writer's turn."""
        lineage = commit.before.position.lineage
        if commit.replaces_receipts:
            lineage = lineage.decided(commit.after.epoch[:16], self.guard.known.lineage)
        lineage = lineage.extended(self.guard.writer, commit.erases)
        after = commit.after._replace(lineage=lineage, graph=self.graph_id)
        try:
            if not self._commit(commit._replace(after=after)):
                return None
        except BaseException:
            self.guard.doubt_last_commit()
            raise
        self.guard.learn(after.position)
        self.guard.save()
        return after

    def remember(self) -> None:
        """Makes sure that the data folder knows of all that the store holds now."""
        if (position := self.head().position) != self.guard.known:
            self._await_replicas()
            self.guard.learn(position)
        self.guard.save()

    def control(self) -> str:
        """The document that holds models, lease and status; empty in a new store."""
        text = self._control()
        self.head()
        if not self.guard.is_lifted:
            self.guard.control = text
        return text

    def announce(self) -> None:
        """Has the replicas look at the store, though nothing was committed."""
        self.change_flag.set()

    def clock_state(self) -> ClockState:
        return ClockState(self.note(CLOCK), self.head().time, self._wall_time())

    def swap_clock(self, before: str, after: str) -> bool:
        return self.swap_note(CLOCK, before, after)

    def _require_graph(self, head: Head) -> None:
        is_other = not head.graph or head.graph != self.graph_id
        if self.name and is_other and self.is_bound and not self.guard.is_lifted:
            raise UnknownGraphError(self.name)

    # What an adapter provides:

    @abstractmethod
    def _graphs(self) -> Graphs: ...

    @abstractmethod
    def create(self) -> None:
        """Makes an empty store, unless there is one."""

    @abstractmethod
    def look(self) -> tuple[Head, str]:
        """The head and the note ALARM, whatever the guard would say."""

    @abstractmethod
    def _read(self, start: int) -> Page: ...

    @abstractmethod
    def read_format_1(self, after: int, most: int) -> list[list[Any]]:
        """The records that follow a revision. The first commit ends that format."""

    @abstractmethod
    def _commit(self, commit: Commit) -> bool: ...

    @abstractmethod
    def _await_replicas(self) -> None:
        """Until as many copies of the store as are asked for hold all that it does."""

    @abstractmethod
    def turn(self) -> AbstractContextManager[None]:
        """Keep other threads and processes from committing. A process that dies loses it."""

    @abstractmethod
    def receipt(self, key: str) -> str | None: ...

    @abstractmethod
    def receipts(self) -> dict[str, str]:
        """Every reply that is still kept, by its key."""

    @abstractmethod
    def amend_receipts(self, replies: Mapping[str, str]) -> None:
        """Replaces replies that are kept. Their ages stay."""

    @abstractmethod
    def scrub(self) -> list[str]:
        """Rids the store's files of what was deleted. Returns a sentence on any that it cannot."""

    @abstractmethod
    def _control(self) -> str: ...

    @abstractmethod
    def swap_control(self, before: str, after: str) -> bool: ...

    @abstractmethod
    def note(self, name: str) -> str:
        """A short text beside the log, empty at first. A full store takes it too."""

    @abstractmethod
    def swap_note(self, name: str, before: str, after: str) -> bool: ...

    @abstractmethod
    def _wall_time(self) -> float: ...

    @abstractmethod
    def _close(self) -> None: ...

    def close(self) -> None:
        if not self.name:
            vars(self).pop("change_flag", None)  # which unmaps its file
            if graphs := vars(self).pop("graphs", None):
                graphs.close()
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def make_data_dir(self) -> None:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)  # facts are private
        mode = self.data_dir.stat().st_mode
        if mode & 0o077 and not mode & stat.S_ISVTX:  # a folder such as /tmp is everyone's
            with suppress(OSError):
                self.data_dir.chmod(mode & 0o700)


def check_format(found: int, description: str, newest: int = FORMAT) -> None:
    if found > newest:
        raise StoreError(
            f"{description} has format {found}, and this release reads up to {newest}: "
            "upgrade kgbrain"
        )


def missing(description: str) -> StoreError:
    return StoreError(
        f"there is no store at {description}: `kgbrain serve` or `kgbrain import` creates one"
    )
