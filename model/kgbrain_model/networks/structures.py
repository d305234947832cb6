"""What an encoder sees of the graph. Entities are row numbers in the table that it is given."""

from typing import NamedTuple

from torch import Tensor


class Stars(NamedTuple):
    """The edges that leave each centre, padded to one length: all [centres, K]."""

    relation: Tensor
    neighbour: Tensor
    present: Tensor


class Pairs(NamedTuple):
    """The (head, tail) pairs of each directed relation, padded: all [relations, P]."""

    head: Tensor
    tail: Tensor
    present: Tensor


class Structures(NamedTuple):
    centres: Tensor  # [centres]; every row, in order, when the encoder has several layers
    stars: Stars
    pairs: Pairs
