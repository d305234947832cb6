"""Filtered ranks, and the figures made from them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgbrain_model.arrays import Doubles, Flags, Ints

Scores = NDArray[np.floating[Any]]


def ranks_among(scores: Scores, targets: Ints, true: Ints, unscored: int = 0) -> Doubles:
    """Each target's rank with every `true` entity taken out, and ties at their mean rank.

    `true` includes the targets. Entities past the end of `scores`, `unscored` of them in all,
    tie for last place, as do scores that are not numbers.
    """
    if np.isnan(scores.max(initial=0)):
        scores = np.where(np.isnan(scores), -np.inf, scores)
    size = len(scores)
    others = scores[true[true < size]]
    ranks = np.empty(len(targets))
    for at, target in enumerate(targets.tolist()):
        own = scores[target] if target < size else -np.inf
        above = np.count_nonzero(scores > own) - np.count_nonzero(others > own)
        level = np.count_nonzero(scores == own) - np.count_nonzero(others == own)
        if own == -np.inf:
            level += unscored - (len(true) - len(others))
        ranks[at] = 1 + above + level / 2
    return ranks


def summarise(ranks: Doubles) -> dict[str, float]:
    hits = {f"hits@{n}": float(np.mean(ranks <= n)) for n in (1, 3, 10)}
    return {"mrr": float(np.mean(1 / ranks)), "mr": float(np.mean(ranks)), **hits}


def reliability(probabilities: Doubles, right: Flags) -> Doubles:
    """For each of ten bins: its count, the sum of its probabilities, and how many were right."""
    bins = np.minimum((probabilities * 10).astype(np.int64), 9)
    return np.stack([np.bincount(bins, weights, 10) for weights in (None, probabilities, right)], 1)


def calibration_error(probabilities: Doubles, right: Flags) -> float:
    _, expected, found = reliability(probabilities, right).T
    return float(np.abs(expected - found).sum() / len(right))


def average_precision(probabilities: Doubles, right: Flags, true: int) -> float:
    """Of all guesses in one list, when `true` answers exist. In a tie the wrong ones go first."""
    places = 1 + np.flatnonzero(right[np.lexsort((right, -probabilities))])
    return float((np.arange(1, len(places) + 1) / places).sum() / true)
