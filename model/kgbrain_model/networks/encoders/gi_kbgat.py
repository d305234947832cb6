"""GI-KBGAT (Song et al. 2021)."""

import torch
from torch import Tensor, nn

from kgbrain_model.networks.architecture import Architecture
from kgbrain_model.networks.attention import (
    TripleAttention,
    mean_weights,
    merge_heads,
    weighted_sum,
)
from kgbrain_model.networks.encoders.base import Encoder, identity
from kgbrain_model.networks.structures import Structures


class Layer(nn.Module):
    def __init__(self, shape: Architecture, last: bool) -> None:
        super().__init__()
        width = shape.width
        self.attention = TripleAttention(shape, averaged=last)
        self.gate = None if "gate" in shape.ablate else nn.Linear(2 * width, shape.heads)
        self.project = None if "relation-update" in shape.ablate else identity(width)

    def forward(
        self, entities: Tensor, relations: Tensor, structures: Structures
    ) -> tuple[Tensor, Tensor]:
        stars, pairs = structures.stars, structures.pairs
        own = entities.index_select(0, structures.centres)
        heads = self.attention(own, entities, relations, stars).tanh()  # eq. 3
        if self.gate is not None:
            pooled = weighted_sum(entities, stars.neighbour, mean_weights(stars.present))
            heads = heads * self.gate(torch.cat([own, pooled], dim=1)).sigmoid().T.unsqueeze(2)
        merged = merge_heads(heads, self.attention.averaged)
        if self.project is not None:
            share = mean_weights(pairs.present)
            ends = torch.cat([pairs.tail, pairs.head], dim=1)
            offsets = weighted_sum(entities, ends, torch.cat([share, -share], dim=1))
            relations = self.project(offsets)  # eq. 5
        return merged.tanh().float(), relations.float()  # eq. 4


class GatedMix(nn.Module):
    """Eq. 6, with one learned gate for each dimension."""

    def __init__(self, width: int, update: float) -> None:
        super().__init__()
        self.transform = identity(width)
        self.memory_gate = nn.Parameter(torch.full((width,), 2.0))
        self.update_gate = nn.Parameter(torch.full((width,), update))

    def forward(self, initial: Tensor, updated: Tensor) -> Tensor:
        remembered: Tensor = self.memory_gate.sigmoid() * self.transform(initial)
        return remembered + self.update_gate.sigmoid() * updated


class GiKbgat(Encoder):
    PARTS = ("gate", "relation-update")

    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.layers = nn.ModuleList(
            Layer(shape, last=depth == shape.layers - 1) for depth in range(shape.layers)
        )
        self.mix_entities = GatedMix(shape.width, -1.0)
        self.mix_relations = GatedMix(shape.width, -2.0)

    def forward(
        self, entities: Tensor, relations: Tensor, structures: Structures
    ) -> tuple[Tensor, Tensor]:
        updated = entities, relations
        for layer in self.layers:
            updated = layer(*updated, structures)
        own = entities.index_select(0, structures.centres)
        return self.mix_entities(own, updated[0]), self.mix_relations(relations, updated[1])
