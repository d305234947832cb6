"""Samples the structures around entities, on the training device and with fixed shapes."""

import torch
from torch import Tensor

from kgbrain_model.networks.structures import Pairs, Stars, Structures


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


class StructureSampler:
    def __init__(self, edges: Tensor, entities: int, relations: int) -> None:
        """`edges` holds each fact, then each fact's inverse."""
        self.source, self.relation, self.target = edges.T.contiguous()
        self.facts = len(edges) // 2
        self.by_source = Groups(self.source, entities)
        self.by_relation = Groups(self.relation, relations)
        self.all_relations = torch.arange(relations, device=edges.device)

    def around(self, centres: Tensor, fan_out: int, hidden: Tensor | None = None) -> Structures:
        """Without `hidden` facts, the choice is the same every time.

        A step hides the facts that it predicts, or the encoder would learn to copy them.
        """
        training = hidden is not None
        star, in_star = self.by_source.draw(centres, fan_out, training)
        pair, in_pair = self.by_relation.draw(self.all_relations, 2 * fan_out, training)
        if hidden is not None:
            visible = torch.ones(self.facts, dtype=torch.bool, device=hidden.device)
            visible.index_fill_(0, hidden, False)
            in_star, in_pair = (
                in_star & visible[star % self.facts],
                in_pair & visible[pair % self.facts],
            )
        return Structures(
            centres,
            Stars(self.relation[star], self.target[star], in_star),
            Pairs(self.source[pair], self.target[pair], in_pair),
        )


def compact(structures: Structures) -> tuple[Tensor | None, Structures]:
    """The entities that `structures` mentions, and the same structures numbered by those.

    A GPU takes the whole table instead, since a varying shape would make it wait for the host.
    """
    if not structures.centres.is_cpu:
        return None, structures
    centres, stars, pairs = structures
    parts = [centres, stars.neighbour, pairs.head, pairs.tail]
    rows, places = torch.cat([part.flatten() for part in parts]).unique(return_inverse=True)
    pieces = places.split([part.numel() for part in parts])
    centres, neighbour, head, tail = (
        piece.view_as(part) for piece, part in zip(pieces, parts, strict=True)
    )
    return rows, Structures(
        centres, stars._replace(neighbour=neighbour), pairs._replace(head=head, tail=tail)
    )
