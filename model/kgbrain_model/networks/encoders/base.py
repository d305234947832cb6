"""The encoder interface, which is also the encoder `none`."""

from typing import ClassVar

from torch import Tensor, nn

from kgbrain_model.networks.architecture import Architecture
from kgbrain_model.networks.structures import Structures


def identity(width: int) -> nn.Linear:
    layer = nn.Linear(width, width, bias=False)
    nn.init.eye_(layer.weight)
    return layer


class Encoder(nn.Module):
    """Passes the embeddings through unchanged."""

    PARTS: ClassVar[tuple[str, ...]] = ()  # those that an ablation may leave out

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.parts = [part for part in self.PARTS if part not in shape.ablate]

    def forward(
        self, entities: Tensor, relations: Tensor, structures: Structures
    ) -> tuple[Tensor, Tensor]:
        """[rows, width], [relations, width] -> [centres, width], [relations, width]."""
        return entities.index_select(0, structures.centres), relations
