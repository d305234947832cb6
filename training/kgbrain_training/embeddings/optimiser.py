"""Adagrad whose step costs only the rows that it touched, and can be recorded in a CUDA graph."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class RowAdagrad(torch.optim.Optimizer):
    def __init__(self, tables: Iterable[Tensor], rate: float) -> None:
        super().__init__(tables, {"lr": rate})
        for table in self.param_groups[0]["params"]:
            self.state[table]["squares"] = torch.full_like(table, 1e-20)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for table, state in self.state.items():
            if table.grad is not None:
                _update(table, table.grad, state["squares"], self.defaults["lr"])


def _update(table: Tensor, gradient: Tensor, squares: Tensor, rate: float) -> None:
    if gradient.is_sparse:
        merged = gradient.coalesce()  # a repeated row's parts are summed, as in a dense gradient
        rows, values = merged.indices()[0], merged.values()
        squares.index_add_(0, rows, values * values)
        table.index_add_(0, rows, squares.index_select(0, rows).rsqrt_().mul_(values).mul_(-rate))
    else:
        squares.addcmul_(gradient, gradient)
        table.addcmul_(gradient, squares.rsqrt(), value=-rate)
