"""The small network that weighs the counts. It is the same in every home, and is never retrained.

`python -m benchmarks.habits.fit` makes its weights.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson

from kgbrain_model.arrays import Doubles

WEIGHTS_FILE = Path(__file__).with_name("weights.json")


class Weights(NamedTuple):
    direct: Doubles  # [features]
    hidden: Doubles  # [features, units]
    bias: Doubles  # [units]
    output: Doubles  # [units]


@cache
def _weights() -> Weights:
    stored = orjson.loads(WEIGHTS_FILE.read_bytes())
    return Weights._make(np.array(stored[name]) for name in Weights._fields)


def probabilities(features: Doubles) -> Doubles:
    """Of each place: the softmax of its score."""
    direct, hidden, bias, output = _weights()
    scores = features @ direct + np.tanh(features @ hidden + bias) @ output
    odds: Doubles = np.exp(scores - scores.max())
    odds /= odds.sum()
    return odds
