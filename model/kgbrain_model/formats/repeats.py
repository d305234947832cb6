"""Facts that a file states twice, and names that it spells in two ways."""

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from kgbrain_model.names import fold

MAX_TWINS = 20  # groups that are pointed out

_NAMES_AT_ONCE = 10_000
_MIXER = 0x2545F4914F6CDD1D


def superseded(columns: Sequence[NDArray[np.int32]]) -> NDArray[np.intp]:
    """The rows that a later row equals."""
    keys = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        keys *= _MIXER
        keys += column
    suspects = _shared(keys)
    alike = np.stack([column[suspects] for column in columns])
    order = np.lexsort(alike)  # stable, so the last row of a run is the latest
    same_as_next = np.all(alike[:, order[:-1]] == alike[:, order[1:]], axis=0)
    rows: NDArray[np.intp] = suspects[order[:-1][same_as_next]]
    return rows


def near_twins(names: Sequence[str]) -> list[list[str]]:
    """Groups of names that a question could not tell apart but by their exact spelling."""
    # `fold` is slow, so it sees only the names that a rougher fold, made in bulk, finds alike.
    keys = np.empty(len(names), np.int64)
    for start in range(0, len(names), _NAMES_AT_ONCE):
        text = normalize("NFKC", "\n".join(names[start : start + _NAMES_AT_ONCE])).casefold()
        rough = text.replace(" ", "").replace("_", "").replace("-", "").split("\n")
        keys[start : start + len(rough)] = list(map(hash, rough))
    groups: dict[str, list[str]] = {}
    for place in _shared(keys).tolist():
        groups.setdefault(fold(names[place]), []).append(names[place])
    return [group[:MAX_TWINS] for group in groups.values() if len(group) > 1][:MAX_TWINS]


def _shared(keys: NDArray[np.integer[Any]]) -> NDArray[np.intp]:
    """The places of the keys that occur more than once."""
    ordered = np.sort(keys)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return np.empty(0, np.intp)
    nearest = np.searchsorted(repeated, keys).clip(max=len(repeated) - 1)
    return np.flatnonzero(repeated[nearest] == keys)
