"""Embeddings, an encoder and a decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgbrain_model.networks.architecture import EMBEDDING_SCALE, Architecture
from kgbrain_model.networks.decoders import DECODERS
from kgbrain_model.networks.encoders import ENCODERS
from kgbrain_model.networks.structures import Structures


def look_up(table: Tensor, rows: Tensor | None) -> Tensor:
    """Rows of a table, or all of it. On a CPU the gradient holds those rows alone."""
    return table if rows is None else functional.embedding(rows, table, sparse=table.is_cpu)


class Network(nn.Module):
    def __init__(self, shape: Architecture, entities: int, relations: int) -> None:
        super().__init__()
        stored = shape.table_width or shape.width
        self.entities = nn.Parameter(torch.randn(entities, stored) * EMBEDDING_SCALE * 0.3)
        self.narrow = nn.Linear(stored, shape.width, bias=False) if shape.table_width else None
        if self.narrow is not None:
            nn.init.orthogonal_(self.narrow.weight)
        self.relations = nn.Parameter(torch.randn(relations, shape.width) * EMBEDDING_SCALE)
        self.encoder = ENCODERS[shape.encoder](shape)
        self.decoder = DECODERS[shape.decoder](shape)
        self.hops = shape.layers  # 0 once the tables hold the encoder's output

    def encode(self, rows: Tensor | None, structures: Structures) -> tuple[Tensor, Tensor]:
        """`structures` numbers entities by their place in `rows`."""
        entities = look_up(self.entities, rows)
        if self.narrow is not None:
            entities = self.narrow(entities).float()
        encoded: tuple[Tensor, Tensor] = self.encoder(entities, self.relations, structures)
        return encoded
