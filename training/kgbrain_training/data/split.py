"""Holds facts out by a hash of the triple, so that the choice survives every retraining.

Validation takes the low end of the hash range and judging the high end. Both shares shrink as the
graph grows, so a held-out fact may become a training fact, but not the reverse.
"""

from collections.abc import Sequence
from itertools import compress

from kgbrain_model.arrays import Flags, Hashes
from kgbrain_model.facts import Triple
from kgbrain_model.folder import hashes_of

MIN_FACTS = 10


def _share(facts: int, at_most: float, enough: int) -> float:
    return min(at_most, enough / max(facts, 1))


def parted(facts: Sequence[Triple], chosen: Flags) -> tuple[list[Triple], list[Triple]]:
    return list(compress(facts, ~chosen)), list(compress(facts, chosen))


def validation_share(facts: int) -> float:
    return _share(facts, 0.1, 15_000)


def is_validation(hashes: Hashes) -> Flags:
    return hashes / 2.0**64 < validation_share(len(hashes))


def validation_part(facts: Sequence[Triple]) -> tuple[list[Triple], list[Triple]]:
    """(rest, validation)."""
    return parted(facts, is_validation(hashes_of(facts)))


def judging_part(facts: Sequence[Triple]) -> tuple[list[Triple], list[Triple]]:
    """(rest, judging)."""
    return parted(facts, hashes_of(facts) / 2.0**64 > 1 - _share(len(facts), 0.04, 3000))
