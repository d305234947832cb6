"""InteractE (Vashishth et al. 2020)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgbrain_model.networks.architecture import Architecture
from kgbrain_model.networks.decoders.base import QueryDecoder


def chequered(width: int, margin: int) -> Tensor:
    """Places in [subject ‖ relation], shuffled and laid out as a chequerboard that wraps round."""
    rows = max(n for n in range(1, math.isqrt(2 * width) + 1) if 2 * width % n == 0)
    columns = 2 * width // rows
    of_subject = (torch.arange(rows)[:, None] + torch.arange(columns)) % 2 == 0
    board = torch.empty(rows, columns, dtype=torch.long)
    board[of_subject], board[~of_subject] = torch.randperm(width), width + torch.randperm(width)
    down, across = (torch.arange(-margin, size + margin) % size for size in (rows, columns))
    return board[down][:, across]


class InteractE(QueryDecoder):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        boards = [chequered(shape.width, shape.kernel // 2) for _ in range(shape.permutations)]
        maps = shape.permutations * shape.channels
        self.boards = nn.Buffer(torch.stack(boards))
        self.norm_input = nn.BatchNorm1d(1)
        self.drop_input = nn.Dropout(shape.input_dropout)
        self.filters = nn.Conv2d(1, shape.channels, shape.kernel, bias=False)
        self.norm_features = nn.BatchNorm2d(maps)
        self.drop_features = nn.Dropout2d(shape.feature_dropout)
        self.dense = nn.Linear(maps * 2 * shape.width, shape.width)
        self.drop_hidden = nn.Dropout(shape.hidden_dropout)
        self.norm_hidden = nn.BatchNorm1d(shape.width)

    def query(self, subjects: Tensor, relations: Tensor) -> Tensor:
        joined = self.norm_input(torch.cat([subjects, relations], dim=1).unsqueeze(1)).squeeze(1)
        laid_out = self.drop_input(joined).index_select(1, self.boards.flatten())
        maps = self.filters(laid_out.view(-1, 1, *self.boards.shape[1:]))  # [B·boards, channels, …]
        maps = maps.reshape(-1, self.norm_features.num_features, *maps.shape[2:])
        hidden = self.dense(self.drop_features(self.norm_features(maps).relu()).flatten(1))
        return functional.relu(self.norm_hidden(self.drop_hidden(hidden.float())))
