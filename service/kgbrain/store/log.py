"""What an adapter provides: a log and a control document, each changed by compare-and-swap."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Self

import orjson

from kgbrain.knowledge.records import Record
from kgbrain.store.errors import StoreError

FORMAT = 1  # of the records, the head, the receipts and the control document
PAGE_RECORDS = 5_000
RECEIPT_SECONDS = 24 * 3600
MAX_RECEIPTS = 100_000
TURN_WAIT_SECONDS = 10.0
SECONDS_PER_RECORD = 1e-4  # ample for any one pass over records


class Head(NamedTuple):
    """Where the log stands."""

    epoch: str  # changes when the log is replaced
    revision: int = 0  # of the newest record
    horizon: int = 0  # the newest purged record: a reader behind it may have missed a removal
    changes: int = 0  # how often the training data has changed

    @classmethod
    def fresh(cls) -> Self:
        return cls(uuid.uuid4().hex)

    @classmethod
    def decode(cls, text: str | bytes) -> Self:
        return cls(*orjson.loads(text))

    def encode(self) -> str:
        return orjson.dumps(tuple(self)).decode()


class Page(NamedTuple):
    """Up to PAGE_RECORDS records in order, and the head at the moment they were read."""

    head: Head
    records: list[Record]

    @classmethod
    def decode(cls, head: str | bytes, records: str | bytes) -> Self:
        return cls(Head.decode(head), sorted(orjson.loads(records)))


class Commit(NamedTuple):
    """One atomic step of the log. A new epoch first empties the log and its receipts."""

    before: Head
    after: Head
    records: Sequence[Record] = ()  # numbered on from `before.revision`
    obsolete: Sequence[int] = ()  # revisions to delete
    receipt: tuple[str, str] | None = None  # idempotency key, reply


class Store(ABC):
    """Thread-safe. Any call may raise StoreUnavailableError."""

    def __init__(self, data_dir: Path, description: str) -> None:
        self.data_dir = data_dir
        self.description = description

    @abstractmethod
    def head(self) -> Head: ...

    @abstractmethod
    def read(self, after: int) -> Page:
        """The records that follow a revision."""

    @abstractmethod
    def commit(self, commit: Commit) -> bool:
        """Make it durable, unless the head has moved or it is another writer's turn."""

    @abstractmethod
    def turn(self) -> AbstractContextManager[None]:
        """Keep other threads and processes from committing. A process that dies loses it."""

    @abstractmethod
    def receipt(self, key: str) -> str | None: ...

    @abstractmethod
    def control(self) -> str:
        """The document that holds models, lease and status; empty in a new store."""

    @abstractmethod
    def swap_control(self, before: str, after: str) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _make_data_dir(self) -> None:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)  # facts are private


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
