"""Fits a small model by minibatch descent."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

WARM_UP = 0.05


def descend(
    parameters: Iterable[Tensor],
    loss: Callable[[Tensor], Tensor],
    items: Tensor,
    *,
    steps: int,
    batch: int,
    rate: float,
    decay: float = 0.0,
) -> None:
    """AdamW on `loss(some of items)`, its rate falling to zero."""
    if not len(items):
        return
    optimiser = torch.optim.AdamW(parameters, rate, (0.9, 0.98), weight_decay=decay, fused=True)
    waiting = items[:0]
    for step in range(steps):
        if len(waiting) < batch:
            waiting = items[torch.randperm(len(items), device=items.device)]
        chosen, waiting = waiting[:batch], waiting[batch:]
        done = (step + 0.5) / steps
        optimiser.param_groups[0]["lr"] = rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        optimiser.zero_grad()
        loss(chosen).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
