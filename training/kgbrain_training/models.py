"""The two embedding models that a run trains side by side."""

import torch
from torch import Tensor, nn

from kgbrain_model.networks.bilinear import Bilinear
from kgbrain_model.networks.network import Network
from kgbrain_training.recipe import GraphSize, Recipe
from kgbrain_training.sampling import StructureSampler, compact

EDGES_AT_ONCE = 1 << 18


class Models(nn.Module):
    def __init__(self, recipe: Recipe, size: GraphSize) -> None:
        super().__init__()
        self.network = Network(recipe.architecture, size.entities, size.relations)
        self.bilinear = Bilinear(recipe.bilinear_width, size.entities, size.relations)


@torch.no_grad()
def encode_all(network: Network, sampler: StructureSampler, fan_out: int) -> tuple[Tensor, Tensor]:
    """The final embedding of every entity and relation."""
    everyone = torch.arange(len(network.entities), device=network.entities.device)
    parts = [
        network.encode(*compact(sampler.around(centres, fan_out)))
        for centres in everyone.split(EDGES_AT_ONCE // fan_out)
    ]
    return torch.cat([entities for entities, _ in parts]), parts[0][1]
