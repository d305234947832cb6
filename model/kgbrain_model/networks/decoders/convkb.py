"""ConvKB (Nguyen et al. 2018)."""

import torch
from torch import Tensor, nn

from kgbrain_model.networks.architecture import Architecture
from kgbrain_model.networks.decoders.base import TripleDecoder

NOISE = 0.3


class Filters(nn.Module):
    """Filters of `rows` × 3 that slide down the matrix [subject, relation, candidate]."""

    def __init__(self, rows: int, channels: int) -> None:
        super().__init__()
        self.rows = rows
        # They start near ±(s + r − c) on one row, so the score starts near TransE's.
        signs = 1 - 2 * (torch.arange(channels) % 2)
        start = torch.randn(3, rows, channels) * NOISE / rows**0.5
        start[:, rows // 2] += torch.tensor([[1], [1], [-1]]) * signs
        self.weight = nn.Parameter(start)
        self.bias = nn.Parameter(torch.zeros(channels))

    def of_question(self, subjects: Tensor, relations: Tensor) -> Tensor:
        windows = torch.cat([self._windows(subjects), self._windows(relations)], dim=-1)
        return (windows @ self.weight[:2].flatten(0, 1) + self.bias).flatten(-2)

    def of_candidates(self, candidates: Tensor) -> Tensor:
        return (self._windows(candidates) @ self.weight[2]).flatten(-2)

    def _windows(self, vectors: Tensor) -> Tensor:
        """[..., width] -> [..., width − rows + 1, rows]."""
        rows = self.rows
        return torch.stack([vectors[..., at : at - rows + 1 or None] for at in range(rows)], dim=-1)


class ConvKB(TripleDecoder):
    HEIGHTS: tuple[int, ...] = (1,)

    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.banks = nn.ModuleList(Filters(rows, shape.channels) for rows in self.HEIGHTS)
        features = shape.channels * sum(shape.width - rows + 1 for rows in self.HEIGHTS)
        self.out = nn.Parameter((torch.randn(features) * NOISE - 1) * shape.width / features)

    def of_question(self, subjects: Tensor, relations: Tensor) -> Tensor:
        return torch.cat([bank.of_question(subjects, relations) for bank in self._banks()], dim=-1)

    def of_candidates(self, candidates: Tensor) -> Tensor:
        return torch.cat([bank.of_candidates(candidates) for bank in self._banks()], dim=-1)

    def _banks(self) -> list[Filters]:
        return [bank for bank in self.banks if isinstance(bank, Filters)]
