"""Samples the structures around entities, on the training device and with fixed shapes."""

from collections.abc import Collection

import torch
from torch import Tensor

from kgbrain_model.arrays import Ints
from kgbrain_model.networks.structures import Cycles, Pairs, Stars, Structures, Triangles
from kgbrain_training.embeddings.local_structures import LocalStructures

MOST_STRUCTURES = 64  # 2-cycles kept for an entity, and triangles
ENTITY_FIELDS = ("neighbour", "middle", "head", "tail")


class Groups:
    """Items grouped by a key, to draw at most a fixed number from each group."""

    def __init__(self, keys: Tensor, groups: int) -> None:
        self.order = keys.argsort(stable=True)
        self.size = keys.bincount(minlength=groups)
        self.start = self.size.cumsum(0) - self.size

    def draw(self, groups: Tensor, most: int, at_random: bool) -> tuple[Tensor, Tensor]:
        """Items, and which of them are real: [groups, most]. A large group is evenly thinned."""
        size = self.size[groups].unsqueeze(1)
        slots = torch.arange(most, device=size.device)
        phase = (torch.rand_like(size, dtype=torch.float32) * size).long() if at_random else 0
        offset = torch.where(size > most, (slots * size + phase) // most, slots)
        places = self.start[groups].unsqueeze(1) + torch.minimum(offset, size - 1)
        return self.order[places.clamp(min=0)], slots < size


class Found:
    """Structures of several edges, grouped by the entity that their first edge leaves."""

    def __init__(self, structures: Ints, source: Tensor, entities: int) -> None:
        edges = torch.from_numpy(structures).to(source.device)
        # A spare row that no entity owns gives padding something to point at.
        self.edges = torch.cat([edges, edges.new_zeros(1, edges.shape[1])])
        owners = torch.cat([source[edges[:, 0]], edges.new_full((1,), entities)])
        self.groups = Groups(owners, entities)

    def draw(self, centres: Tensor, most: int, visible: Tensor | None) -> tuple[Tensor, Tensor]:
        """[edges of a structure, centres, most], and which structures are real and in view."""
        chosen, present = self.groups.draw(centres, most, visible is not None)
        edges = self.edges[chosen].movedim(2, 0)
        return edges, present if visible is None else present & visible[edges].all(0)


class StructureSampler:
    def __init__(
        self, edges: Tensor, entities: int, relations: int, parts: Collection[str] = ()
    ) -> None:
        """`edges` holds each fact, then each fact's inverse. `parts` are the encoder's."""
        self.source, self.relation, self.target = edges.T.contiguous()
        self.facts = len(edges) // 2
        self.by_source = Groups(self.source, entities)
        self.by_relation = Groups(self.relation, relations)
        self.all_entities = torch.arange(entities, device=edges.device)
        self.all_relations = torch.arange(relations, device=edges.device)
        self.cycles = self.triangles = None
        if "cycles" in parts or "triangles" in parts:
            finder = LocalStructures(edges.cpu().numpy(), entities)
            if "cycles" in parts:
                self.cycles = Found(finder.cycles(MOST_STRUCTURES), self.source, entities)
            if "triangles" in parts:
                self.triangles = Found(finder.triangles(MOST_STRUCTURES), self.source, entities)

    def around(self, centres: Tensor, fan_out: int, hidden: Tensor | None = None) -> Structures:
        """Without `hidden` facts, the choice is the same every time.

        A step hides the facts that it predicts, or the encoder would learn to copy them.
        """
        relation, target, training = self.relation, self.target, hidden is not None
        star, in_star = self.by_source.draw(centres, fan_out, training)
        pair, in_pair = self.by_relation.draw(self.all_relations, 2 * fan_out, training)
        visible = cycles = triangles = None
        if hidden is not None:
            visible = torch.ones(2, self.facts, dtype=torch.bool, device=hidden.device)
            visible = visible.index_fill_(1, hidden, False).flatten()
            in_star, in_pair = in_star & visible[star], in_pair & visible[pair]
        if self.cycles:
            (first, second), present = self.cycles.draw(centres, fan_out // 2, visible)
            cycles = Cycles(relation[first], relation[second], target[first], present)
        if self.triangles:
            (direct, first, second), present = self.triangles.draw(centres, fan_out // 2, visible)
            path = relation[first], target[first], relation[second]
            triangles = Triangles(relation[direct], *path, target[direct], present)
        return Structures(
            centres,
            Stars(relation[star], target[star], in_star),
            Pairs(self.source[pair], target[pair], in_pair),
            cycles,
            triangles,
        )


def compact(structures: Structures) -> tuple[Tensor | None, Structures]:
    """The entities that `structures` mentions, and the same structures numbered by those.

    A GPU takes the whole table instead, since a varying shape would make it wait for the host.
    """
    if not structures.centres.is_cpu:
        return None, structures
    kinds = structures._asdict()
    fields = [
        (kind, name)
        for kind, found in kinds.items()
        for name in ENTITY_FIELDS
        if hasattr(found, name)
    ]
    parts = [structures.centres, *(getattr(kinds[kind], name) for kind, name in fields)]
    rows, places = torch.cat([part.flatten() for part in parts]).unique(return_inverse=True)
    kinds["centres"], *pieces = places.split([part.numel() for part in parts])
    for (kind, name), piece, part in zip(fields, pieces, parts[1:], strict=True):
        kinds[kind] = kinds[kind]._replace(**{name: piece.view(part.shape)})
    return rows, Structures(**kinds)
