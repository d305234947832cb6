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


class Cycles(NamedTuple):
    """Two relations from a centre to one neighbour: all [centres, K]."""

    first: Tensor
    second: Tensor
    neighbour: Tensor
    present: Tensor


class Triangles(NamedTuple):
    """A `direct` relation to a neighbour, and the path first, middle, second: all [centres, K]."""

    direct: Tensor
    first: Tensor
    middle: Tensor
    second: Tensor
    neighbour: Tensor
    present: Tensor


class Structures(NamedTuple):
    centres: Tensor  # [centres]; every row, in order, when the encoder has several layers
    stars: Stars
    pairs: Pairs
    cycles: Cycles | None = None  # for an encoder with that part
    triangles: Triangles | None = None
