"""ComplEx (Trouillon et al. 2016): quick to train, and a second score for the fuser."""

import torch
from torch import Tensor, nn


def rotate(subjects: Tensor, relations: Tensor) -> Tensor:
    """The complex product of vectors laid out as [real ‖ imaginary]."""
    (a, b), (c, d) = subjects.chunk(2, dim=-1), relations.chunk(2, dim=-1)
    return torch.cat([a * c - b * d, a * d + b * c], dim=-1)


def conjugate(vectors: Tensor) -> Tensor:
    real, imaginary = vectors.chunk(2, dim=-1)
    return torch.cat([real, -imaginary], dim=-1)


def cubed_moduli(vectors: Tensor) -> Tensor:
    """The N3 penalty of each row (Lacroix et al. 2018)."""
    real, imaginary = vectors.chunk(2, dim=-1)
    squared = real * real + imaginary * imaginary + 1e-12
    return (squared * squared.sqrt()).sum(-1)


class ComplEx(nn.Module):
    def __init__(self, width: int, entities: int, relations: int) -> None:
        super().__init__()
        self.entities = nn.Parameter(torch.randn(entities, width) * 1e-3)
        self.relations = nn.Parameter(torch.randn(relations, width) * 1e-3)

    def forward(self, subject: Tensor, relation: Tensor) -> Tensor:
        """[B], [B] -> [B, entities]."""
        return rotate(self.entities[subject], self.relations[relation]) @ self.entities.T
