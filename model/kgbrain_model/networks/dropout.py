"""Dropout for a decoder's many features. On a CPU, torch's costs as much as the decoder does."""

import math

import torch
from torch import Tensor

LEVELS = 1 << 16  # so one random number of 64 bits decides four features


def kept_among(features: Tensor, dropped: float) -> Tensor:
    """In the shape of `features`: 0 with the chance `dropped`, and otherwise 1."""
    count = features.numel()
    numbers = torch.empty(math.ceil(count / 4), dtype=torch.int64, device=features.device)
    levels = numbers.random_(-(1 << 63), None).view(torch.int16)[:count]
    return levels.view_as(features).float().ge_((dropped - 0.5) * LEVELS)
