"""The encoder interface, which is also the encoder `none`."""

from torch import Tensor, nn

from kgbrain_model.networks.architecture import Architecture
from kgbrain_model.networks.structures import Structures


class Encoder(nn.Module):
    """Passes the embeddings through unchanged."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()

    def forward(
        self, entities: Tensor, relations: Tensor, structures: Structures
    ) -> tuple[Tensor, Tensor]:
        """[rows, width], [relations, width] -> [centres, width], [relations, width]."""
        return entities.index_select(0, structures.centres), relations
