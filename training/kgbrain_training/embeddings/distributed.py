"""The processes that `torchrun` starts for one run.

Each takes its own batches, and their gradients are averaged. The main process alone validates,
watches the budget and writes files, so the machines need share no disk.
"""

import gc
import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from importlib import import_module
from typing import Any, NamedTuple

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from kgbrain_model.errors import TrainingError

LONGEST_WAIT = timedelta(hours=2)  # the others wait while the main one counts, fits and writes


class World(NamedTuple):
    """All the processes of a run, as one of them sees it."""

    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def broadcast(self, value: Any = None) -> Any:
        """The main process's `value`, which holds only tensors and plain data."""
        if self.size == 1:
            return value
        stream = io.BytesIO()
        torch.save(value, stream)
        message = torch.frombuffer(stream.getbuffer(), dtype=torch.uint8)
        length = self.broadcast_number(len(message))
        message = message if self.is_main else torch.empty(length, dtype=torch.uint8)
        _broadcast(message)
        return torch.load(io.BytesIO(message.numpy().tobytes()), "cpu", weights_only=True)

    def broadcast_number(self, number: int = 0) -> int:
        """The main process's `number`. It travels between CPUs, so no GPU waits for it."""
        if self.size == 1:
            return number
        _broadcast(message := torch.tensor(number, dtype=torch.int64))
        return int(message)

    def synchronised(
        self, loss: Callable[[Tensor], Tensor], weights: Sequence[Tensor], some_idle: bool
    ) -> Callable[[Tensor], Tensor]:
        """`loss`, whose backward pass now averages the processes' gradients of `weights`."""
        if self.size == 1:
            return loss
        return DistributedDataParallel(_Loss(loss, weights), find_unused_parameters=some_idle)

    def average_gradients(self, tables: Sequence[Tensor]) -> None:
        """For tables whose gradients may be sparse, which DistributedDataParallel cannot take."""
        for table in tables if self.size > 1 else ():
            if table.grad is not None:
                distributed.all_reduce(table.grad)
                table.grad.div_(self.size)


ALONE = World()


class _Loss(nn.Module):
    def __init__(self, loss: Callable[[Tensor], Tensor], weights: Sequence[Tensor]) -> None:
        super().__init__()
        self.loss, self.weights = loss, nn.ParameterList(weights)

    def forward(self, batch: Tensor) -> Tensor:
        return self.loss(batch)


@contextmanager
def joined_world(device: torch.device) -> Iterator[World]:
    if not (distributed.is_available() and distributed.is_torchelastic_launched()):
        yield ALONE
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    # A group must be freed before Python exits, or its threads can abort the process. This module
    # keeps any group that exists when it is first imported, which an optimiser does later.
    import_module("torch.distributed.nn")
    distributed.init_process_group(backend, timeout=LONGEST_WAIT)
    try:
        yield World(distributed.get_rank(), distributed.get_world_size())
    finally:
        gc.collect()  # DistributedDataParallel holds the group too
        distributed.destroy_process_group()


def _broadcast(tensor: Tensor) -> None:
    try:
        distributed.broadcast(tensor, 0)
    except RuntimeError as error:
        raise TrainingError(f"another process of this run has stopped: {error}") from None
