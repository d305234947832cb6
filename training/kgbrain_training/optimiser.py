"""Adagrad with one accumulator a row, so a step costs only the rows that it touched."""

from typing import Any

import torch
from torch import Tensor


class RowAdagrad(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {})
        for group in self.param_groups:
            for table in group["params"]:
                self.state[table]["squares"] = torch.full_like(table[:, :1], 1e-20)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for table in group["params"]:
                if table.grad is not None:
                    _update(table, table.grad, self.state[table]["squares"], group["lr"])


def _update(table: Tensor, gradient: Tensor, squares: Tensor, rate: float) -> None:
    if gradient.is_sparse:
        rows, values = gradient._indices()[0], gradient._values()
        squares.index_add_(0, rows, _mean_square(values))
        table.index_add_(0, rows, values.mul_(squares[rows].rsqrt().mul_(-rate)))
    else:
        squares.add_(_mean_square(gradient))
        table.addcmul_(gradient, squares.rsqrt(), value=-rate)


def _mean_square(rows: Tensor) -> Tensor:
    norms: Tensor = torch.linalg.vector_norm(rows, dim=1, keepdim=True)
    return norms.square() / rows.shape[1]
