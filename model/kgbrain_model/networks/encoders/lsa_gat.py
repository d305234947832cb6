"""LSA-GAT (Ji et al. 2020). A 2-cycle or a triangle is an edge with a composed relation."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgbrain_model.networks.architecture import Architecture
from kgbrain_model.networks.attention import TripleAttention
from kgbrain_model.networks.encoders.base import Encoder, identity
from kgbrain_model.networks.structures import Stars, Structures, Triangles

PATHS_AT_ONCE = 1024  # in training on a CPU, so that their gates stay in its cache


class PathLstm(nn.LSTMCell):
    """Eq. 12. What depends on a relation alone is computed once for each relation."""

    def read(self, entities: Tensor, relations: Tensor, triangles: Triangles) -> Tensor:
        """-> [centres, K, width]."""
        bias = self.bias_ih + self.bias_hh
        of_relation = functional.linear(relations, self.weight_ih, bias)
        hidden, cell = _advance(of_relation, None)
        carried = functional.linear(hidden, self.weight_hh, bias)

        def along(first: Tensor, middles: Tensor, second: Tensor) -> Tensor:
            gates = functional.linear(middles, self.weight_ih) + _rows(carried, first)
            hidden, cells = _advance(gates, _rows(cell, first))
            gates = functional.linear(hidden, self.weight_hh) + _rows(of_relation, second)
            return _advance(gates, cells)[0]

        paths = triangles.first, _rows(entities, triangles.middle), triangles.second
        if not (self.training and entities.is_cpu):
            return along(*paths)
        centres = max(PATHS_AT_ONCE // triangles.first.shape[1], 1)
        return torch.cat(list(map(along, *(part.split(centres) for part in paths))))


def _advance(gates: Tensor, cell: Tensor | None) -> tuple[Tensor, Tensor]:
    enter, keep, content, leave = gates.chunk(4, dim=-1)
    written = enter.sigmoid() * content.tanh()
    cell = written if cell is None else written + keep.sigmoid() * cell
    return leave.sigmoid() * cell.tanh(), cell


def _rows(table: Tensor, rows: Tensor) -> Tensor:
    return torch.unflatten(table.index_select(0, rows.flatten()), 0, rows.shape)


class Layer(nn.Module):
    def __init__(self, shape: Architecture, kinds: list[str]) -> None:
        super().__init__()
        self.cells = nn.ModuleDict({kind: TripleAttention(shape, averaged=True) for kind in kinds})
        self.importance = nn.Parameter(torch.zeros(len(kinds)))
        self.path = PathLstm(shape.width, shape.width) if "triangles" in kinds else None

    def forward(self, entities: Tensor, relations: Tensor, structures: Structures) -> Tensor:
        own = entities.index_select(0, structures.centres)
        fused = torch.zeros_like(own)
        for share, (kind, cell) in zip(self.importance.softmax(0), self.cells.items(), strict=True):
            heads = cell(own, entities, *self._edges(kind, entities, relations, structures))
            fused = fused + share * heads.tanh().mean(0)  # eqs. 7 and 18
        return fused

    def _edges(
        self, kind: str, entities: Tensor, relations: Tensor, structures: Structures
    ) -> tuple[Tensor, Stars]:
        """The structures of one kind as edges, and the table of relations that those index."""
        if kind == "stars":
            return relations, structures.stars
        if kind == "cycles":
            cycles = structures.cycles
            assert cycles is not None
            composed = _rows(relations, cycles.first) + _rows(relations, cycles.second)  # eq. 10
            return _as_edges(composed, cycles.neighbour, cycles.present)
        triangles = structures.triangles
        assert triangles is not None
        assert self.path is not None
        path = self.path.read(entities, relations, triangles)
        composed = _rows(relations, triangles.direct) + path  # eq. 13
        return _as_edges(composed, triangles.neighbour, triangles.present)


def _as_edges(composed: Tensor, neighbour: Tensor, present: Tensor) -> tuple[Tensor, Stars]:
    places = torch.arange(neighbour.numel(), device=neighbour.device).view_as(neighbour)
    return composed.flatten(0, 1), Stars(places, neighbour, present)


class LsaGat(Encoder):
    PARTS = ("cycles", "triangles", "stars")

    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.layers = nn.ModuleList(Layer(shape, self.parts) for _ in range(shape.layers))
        self.transform_entities = identity(shape.width)
        self.transform_relations = identity(shape.width)

    def forward(
        self, entities: Tensor, relations: Tensor, structures: Structures
    ) -> tuple[Tensor, Tensor]:
        initial = entities.index_select(0, structures.centres)
        for layer in self.layers:
            entities = layer(entities, relations, structures)
        return (
            self.transform_entities(entities) + initial,  # eq. 19
            self.transform_relations(relations).float(),  # eq. 20
        )
