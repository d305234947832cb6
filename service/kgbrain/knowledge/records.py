"""The records of the log, which are JSON arrays.

    [revision, head, relation, tail, state]     all there is to say of one triple in one layer
    [revision, id, text, aliases]               a label

A state is [confidence, denied, expires_at, source, updated_at], as in a Statement. With an expiry
it belongs to the layer of sightings, else to the lasting one. With no confidence it is a
tombstone. In memory these are plain tuples, which the garbage collector does not follow.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

from kgbrain_model.facts import BELIEVED

Record: TypeAlias = Sequence[Any]
State: TypeAlias = tuple[Any, ...]
CONFIDENCE, IS_DENIED, EXPIRES_AT, SOURCE, UPDATED_AT = range(5)
LABEL_LENGTH = 4

LASTING, SIGHTING = 0, 1

# What a layer says of a triple. Of two layers, the greater standing prevails.
ABSENT, DOUBTED, HELD, DENIED = range(4)


def layer_of(state: State) -> int:
    return LASTING if state[EXPIRES_AT] is None else SIGHTING


def standing_of(state: State) -> int:
    if state[CONFIDENCE] is None:
        return ABSENT
    if state[IS_DENIED]:
        return DENIED
    return HELD if state[CONFIDENCE] >= BELIEVED else DOUBTED


def tombstone(layer: int, now: float) -> State:
    return None, False, now if layer == SIGHTING else None, None, now
