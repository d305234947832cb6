"""The decoder interfaces. A higher score is always better."""

from torch import Tensor, nn

from kgbrain_model.networks.architecture import Architecture


class Decoder(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()

    def forward(self, subjects: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        """[B, width], [B, width], [C, width] -> [B, C]."""
        raise NotImplementedError


class QueryDecoder(Decoder):
    """Turns a question into one vector, so that one product scores every entity."""

    def query(self, subjects: Tensor, relations: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, subjects: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        return self.query(subjects, relations) @ candidates.T
