"""Fits a small model by descent."""

from collections.abc import Callable, Collection, Iterable, Iterator

import torch
from torch import Tensor

from kgbrain_training.muon import Muon

WARM_UP = 0.05
MUON_PACE = 3.5  # its rate, as a multiple of AdamW's


def shuffled(items: Tensor, batch: int, steps: int) -> Iterator[Tensor]:
    """Batches from one random order after another."""
    waiting = items[:0]
    for _ in range(steps):
        if len(waiting) < batch:
            waiting = items[torch.randperm(len(items), device=items.device)]
        yield waiting[:batch]
        waiting = waiting[batch:]


def descend(
    parameters: Iterable[Tensor],
    loss: Callable[[Tensor], Tensor],
    items: Tensor,
    *,
    steps: int,
    batch: int,
    rate: float,
    decay: float = 0.0,
    matrices: Collection[Tensor] = (),
) -> None:
    """AdamW on `loss(some of items)`, its rate falling to zero. Muon takes the `matrices`."""
    if not len(items):
        return
    others = [one for one in parameters if one not in set(matrices)]
    paces = {
        torch.optim.AdamW(others, rate, (0.9, 0.98), weight_decay=decay, fused=True): 1.0,
        Muon(matrices, rate, decay): MUON_PACE,
    }
    for step, chosen in enumerate(shuffled(items, batch, steps)):
        done = (step + 0.5) / steps
        share = min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        for optimiser in paces:
            optimiser.zero_grad()
        loss(chosen).backward()
        for optimiser, pace in paces.items():
            optimiser.param_groups[0]["lr"] = rate * share * pace
            optimiser.step()


def minimise(parameters: Iterable[Tensor], loss: Callable[[], Tensor], *, steps: int) -> None:
    """L-BFGS, for a few parameters whose loss is cheap to take over all the data."""
    optimiser = torch.optim.LBFGS(parameters, max_iter=steps, line_search_fn="strong_wolfe")

    def differentiated() -> Tensor:
        optimiser.zero_grad()
        total = loss()
        total.backward()
        return total

    optimiser.step(differentiated)
