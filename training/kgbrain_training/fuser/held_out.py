"""How the finished model did on each held-out question."""

from typing import NamedTuple

from kgbrain_model.arrays import Flags, Floats, Ints


class HeldOut(NamedTuple):
    relation: Ints  # directed
    answers: Ints
    reciprocal_ranks: Floats  # summed over those answers
    probability: Floats  # of the first guess
    right: Flags  # that guess
