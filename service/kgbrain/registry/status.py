"""What retraining is doing, and asking for a run."""

from typing import Literal

from pydantic import BaseModel

from kgbrain.registry.control import (
    Control,
    RunProgress,
    RunResult,
    read_control,
    update_control,
)
from kgbrain.store import Store


class RetrainStatus(BaseModel):
    state: Literal["idle", "queued", "running"]
    progress: RunProgress | None
    pending_changes: int
    last: RunResult | None
    retry_at: float | None  # when a worker tries again after a failure
    outcomes: dict[str, int]  # how many runs have ended each way


def retrain_status(store: Store) -> RetrainStatus:
    return _status(store, read_control(store))


def request_retrain(store: Store) -> RetrainStatus:
    """Queue one run for a worker. During a run, it follows that run."""

    def request(control: Control) -> Control:
        control.requested = True
        return control

    return _status(store, update_control(store, request))


def pending_changes(store: Store, control: Control) -> int:
    return max(store.head().changes - control.settled, 0)


def _status(store: Store, control: Control) -> RetrainStatus:
    store.clock.sync()
    return RetrainStatus(
        state="running" if control.lease else "queued" if control.requested else "idle",
        progress=control.lease.progress if control.lease else None,
        pending_changes=pending_changes(store, control),
        last=control.last,
        retry_at=control.retry_at and store.clock.timeline.to_wall(control.retry_at),
        outcomes=control.outcomes,
    )
