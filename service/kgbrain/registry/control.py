"""The store's control document: which model serves, who is training, and how it last went.

It changes as a whole by compare-and-swap, so a check of the lease and a promotion are one step.
"""

import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import filelock
from pydantic import BaseModel, Field

from kgbrain.store import Store

MODEL_ID = r"^\w[\w.+-]*$"  # it names a folder
LEASE_SECONDS = 30.0
FIRST_RETRY_SECONDS = 5.0
LAST_RETRY_SECONDS = 3600.0


class RunProgress(BaseModel):
    stage: str
    fraction: float = 0.0
    seconds_left: float = 0.0  # zero if unknown
    valid_mrr: float | None = None


class RunResult(BaseModel):
    outcome: Literal["promoted", "rejected", "unchanged", "busy", "failed"]
    reason: str
    model: str | None = None  # the candidate
    verified: bool | None = None  # was it compared with the serving model on unseen facts?
    mrr: float | None = None  # the candidate's, on the judged facts
    serving_mrr: float | None = None
    judged_facts: int = 0
    seconds: float = 0.0
    finished_at: float = Field(default_factory=time.time)


class Version(BaseModel):
    id: str = Field(pattern=MODEL_ID)
    created_at: float
    facts: int
    parent: str | None
    quality: dict[str, float]
    verified: bool | None  # None: trained elsewhere
    changes: int  # the log's count of changes that it was trained at
    stand_in: bool = False  # a copy without what has been forgotten, until a new one is trained


class Home(BaseModel):
    """The folder that holds the models of a shared store."""

    token: str  # also in a file there
    place: str


class GraphErasure(BaseModel):
    """An erasure among named graphs that has not ended. It knows graphs by their digests."""

    place: str  # of the process that is at work on it
    only: str | None = None  # the one graph that it is in; else it is in all, and ends in common
    # For all graphs. As they are, since a graph may mention an id that only an earlier one held.
    ids: list[str] = []
    done: str = ""  # the last graph, in the order of digests


class Erasure(BaseModel):
    """How far forgetting has come."""

    salt: str = ""
    digests: list[str] = []  # of the ids that the store may still hold
    place: str = ""  # of the process that is at work on it
    stamp: str = ""  # new whenever entities have left the store
    at: float = 0.0  # when they last did
    scrubbed: bool = True  # have the store's files been written anew since?
    remains: list[str] = []  # a sentence on each file that could not be
    in_graphs: dict[str, GraphErasure] = {}  # by a random token

    @property
    def is_done_in_common(self) -> bool:
        return self.scrubbed and not self.digests


class Lease(BaseModel):
    token: str
    place: str  # host and data folder
    renewed_at: float  # in the store's time
    requested: bool  # the run answers a request
    progress: RunProgress


class Control(BaseModel):
    versions: dict[str, Version] = {}  # in the order of arrival
    active: str | None = None
    pinned: bool = False
    champion: str | None = None  # the best model so far, which bounds any drift
    adopted: list[str] = []  # what `serve --model` has brought, or must never bring
    settled: int = 0  # the log's count of changes when a run last came to a verdict
    requested: bool = False
    lease: Lease | None = None
    last: RunResult | None = None
    ended_at: float = 0.0  # the last run, in the store's time
    failures: int = 0  # in a row
    outcomes: dict[str, int] = {}
    home: Home | None = None
    erasure: Erasure | None = None

    @property
    def is_erasing(self) -> bool:
        return bool(self.erasure and self.erasure.digests)

    @property
    def choices(self) -> list[str]:
        """The active model, and then those to fall back on, newest first."""
        return list(dict.fromkeys([self.active, *reversed(self.versions)])) if self.active else []

    @property
    def retry_at(self) -> float | None:
        """In the store's time."""
        if not self.failures:
            return None
        delay = FIRST_RETRY_SECONDS * 2.0 ** min(self.failures - 1, 20)
        return self.ended_at + min(delay, LAST_RETRY_SECONDS)

    def choose(self, model_id: str) -> None:
        """An operator's choice, which later candidates are measured against."""
        self.active = self.champion = model_id
        self.settled = self.versions[model_id].changes

    def end_run(self, result: RunResult) -> None:
        self.lease, self.last = None, result
        self.failures = self.failures + 1 if result.outcome == "failed" else 0
        self.outcomes[result.outcome] = self.outcomes.get(result.outcome, 0) + 1


def read_control(store: Store) -> Control:
    return _read(store, holder=None)[1]


def update_control[T](store: Store, edit: Callable[[Control], T], holder: str | None = None) -> T:
    """`edit` may run more than once. The `holder` of a lapsed lease keeps it if nobody took it."""
    while True:
        before, control = _read(store, holder)
        result = edit(control)
        after = control.model_dump_json()
        if after == before or store.swap_control(before, after):
            return result


def place_of(store: Store) -> str:
    return f"{socket.gethostname()}:{store.data_dir}"


def runs_folder(store: Store) -> Path:
    """Where runs work. Stores that share a data folder each have their own."""
    return store.data_dir / "runs" / store.head().epoch


def life_sign(store: Store, token: str) -> filelock.BaseFileLock:
    """A lock that a run holds, so that its own host sees its death without waiting."""
    return filelock.FileLock(runs_folder(store) / f"{token}.lock", blocking=False)


def _read(store: Store, holder: str | None) -> tuple[str, Control]:
    """The stored text, and its meaning: a run whose lease has lapsed has failed."""
    while True:
        text = store.control()
        control = Control.model_validate_json(text or "{}")
        lease = control.lease
        if lease is None or lease.token == holder or _is_alive(store, lease):
            return text, control
        if store.control() == text:  # else it may just have finished
            reason = f"the worker stopped responding; stage: {lease.progress.stage}"
            finished_at = store.clock.timeline.to_wall(lease.renewed_at)
            control.end_run(RunResult(outcome="failed", reason=reason, finished_at=finished_at))
            control.ended_at = lease.renewed_at
            return text, control


def _is_alive(store: Store, lease: Lease) -> bool:
    store.clock.sync()
    if abs(store.clock.now() - lease.renewed_at) > LEASE_SECONDS:
        return False
    if lease.place != place_of(store):
        return True
    try:
        with life_sign(store, lease.token):
            return False
    except OSError:  # held, or not ours to see
        return True
