"""Conv-TransE (Shang et al. 2019) and Conv-TransR (Song et al. 2021, eq. 8)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgbrain_model.networks.architecture import EMBEDDING_SCALE, Architecture
from kgbrain_model.networks.decoders.base import QueryDecoder
from kgbrain_model.networks.dropout import kept_among
from kgbrain_model.networks.encoders.base import identity


class ConvTransE(QueryDecoder):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        width, self.kernel = shape.width, shape.kernel
        self.norm_subjects = nn.BatchNorm1d(width)
        self.drop_input = nn.Dropout(shape.input_dropout)
        self.filters = nn.Linear(2 * shape.kernel, shape.channels)
        self.feature_dropout = shape.feature_dropout
        self.dense = nn.Linear(width * shape.channels, width, bias=False)
        self.drop_hidden = nn.Dropout(shape.hidden_dropout)
        self.norm_hidden = nn.BatchNorm1d(width)
        # The last ReLU starts almost always open, so that a query can match signed embeddings.
        nn.init.constant_(self.norm_hidden.weight, 0.5)
        nn.init.ones_(self.norm_hidden.bias)

    def query(self, subjects: Tensor, relations: Tensor) -> Tensor:
        stacked = self.drop_input(
            torch.stack([self.norm_subjects(subjects), relations / EMBEDDING_SCALE], dim=2)
        )
        width, margin = stacked.shape[1], self.kernel // 2
        padded = functional.pad(stacked, (0, 0, margin, margin))
        windows = torch.cat([padded[:, at : at + width] for at in range(self.kernel)], dim=2)
        features = self.filters(windows.flatten(0, 1))  # no view, which would slow `relu_`
        dropped = self.feature_dropout if self.training else 0.0
        if dropped:  # a ReLU passes no gradient to a zero, so the mask needs no backward pass
            features.detach().mul_(kept_among(features, dropped))
        hidden = self.dense(features.relu_().view(-1, self.dense.in_features))
        if dropped:
            hidden = hidden / (1 - dropped)
        return functional.relu(self.norm_hidden(self.drop_hidden(hidden.float())))


class ConvTransR(ConvTransE):
    """Projects the subject first."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.project = identity(shape.width)

    def query(self, subjects: Tensor, relations: Tensor) -> Tensor:
        return super().query(self.project(subjects).float(), relations)
