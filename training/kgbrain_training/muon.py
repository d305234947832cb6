"""Muon (Jordan et al. 2024), an optimiser for the matrices of a network's layers.

torch's own Muon works in bfloat16, which most CPUs only emulate, and takes no stack of matrices.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
ITERATIONS, COEFFICIENTS = 5, (3.4445, -4.775, 2.0315)
LIKE_ADAM = 0.2  # the size of AdamW's usual step, so that the two rates can be compared


class Muon(torch.optim.Optimizer):
    """Steps equally far in every direction of a matrix's gradient, however faint it is."""

    def __init__(self, matrices: Iterable[Tensor], rate: float, decay: float) -> None:
        super().__init__([{"params": list(matrices)}], {"lr": rate, "decay": decay})
        for matrix in self.param_groups[0]["params"]:
            self.state[matrix]["momentum"] = torch.zeros_like(matrix)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        rate, decay = self.param_groups[0]["lr"], self.param_groups[0]["decay"]
        for matrix, state in self.state.items():
            if matrix.grad is not None:
                momentum = state["momentum"].lerp_(matrix.grad, 1 - MOMENTUM)
                direction = orthogonalised(matrix.grad.lerp(momentum, MOMENTUM))
                size = rate * LIKE_ADAM * max(matrix.shape[-2:]) ** 0.5
                matrix.mul_(1 - rate * decay).sub_(direction, alpha=size)


def orthogonalised(matrices: Tensor) -> Tensor:
    """With singular values near one, by Newton-Schulz iterations."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonalised(matrices.mT).mT
    result: Tensor = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-7)
    a, b, c = COEFFICIENTS
    for _ in range(ITERATIONS):
        gram = result @ result.mT
        polynomial = b * gram + c * gram @ gram
        polynomial.diagonal(0, -2, -1).add_(a)
        result = polynomial @ result
    return result
