"""The two embedding models that a run trains side by side."""

import torch
from torch import Tensor, nn

from kgbrain_model.networks.complex import ComplEx
from kgbrain_model.networks.network import Network
from kgbrain_training.embeddings.sampling import StructureSampler, compact
from kgbrain_training.recipe import GraphSize, Recipe

EDGES_AT_ONCE = 1 << 18


class Models(nn.Module):
    def __init__(self, recipe: Recipe, size: GraphSize) -> None:
        super().__init__()
        self.network = Network(recipe.architecture, size.entities, size.relations)
        self.complex = ComplEx(recipe.complex_width, size.entities, size.relations)


def encode(
    network: Network,
    sampler: StructureSampler,
    wanted: Tensor,
    fan_out: int,
    hidden: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The embeddings of the `wanted` entities and of every relation, without `hidden` facts."""
    if network.hops == 1:
        return network.encode(*compact(sampler.around(wanted, fan_out, hidden)))
    entities: Tensor = network.entities
    relations: Tensor = network.relations
    if network.hops:  # a few hops reach most of a graph, so every entity is a centre
        structures = sampler.around(sampler.all_entities, fan_out, hidden)
        entities, relations = network.encode(None, structures)
    return entities.index_select(0, wanted), relations


@torch.no_grad()
def encode_all(network: Network, sampler: StructureSampler, fan_out: int) -> tuple[Tensor, Tensor]:
    """The final embedding of every entity and relation."""
    edges = EDGES_AT_ONCE // (8 if sampler.triangles else 1)  # a triangle needs vectors of its own
    at_once = edges // fan_out if network.hops == 1 else len(network.entities)
    parts = [
        encode(network, sampler, centres, fan_out)
        for centres in sampler.all_entities.split(at_once)
    ]
    return torch.cat([entities for entities, _ in parts]), parts[0][1].detach()
