"""KBGAT (Nathani et al. 2019): the baseline of both papers."""

from torch import Tensor, nn
from torch.nn import functional

from kgbrain_model.networks.architecture import Architecture
from kgbrain_model.networks.attention import TripleAttention, merge_heads
from kgbrain_model.networks.encoders.base import Encoder, identity
from kgbrain_model.networks.structures import Structures


class Kbgat(Encoder):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.attentions = nn.ModuleList(
            TripleAttention(shape, averaged=depth == shape.layers - 1)
            for depth in range(shape.layers)
        )
        self.relation_transforms = nn.ModuleList(identity(shape.width) for _ in self.attentions)
        self.residual = identity(shape.width)

    def forward(
        self, entities: Tensor, relations: Tensor, structures: Structures
    ) -> tuple[Tensor, Tensor]:
        entities = functional.normalize(entities)
        initial = entities.index_select(0, structures.centres)
        for attention, transform in zip(self.attentions, self.relation_transforms, strict=True):
            own = entities.index_select(0, structures.centres)
            heads = attention(own, entities, relations, structures.stars)
            entities = functional.elu(merge_heads(heads, bool(attention.averaged))).float()
            relations = transform(relations).float()
        return functional.normalize(self.residual(initial) + entities), relations
