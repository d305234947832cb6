"""Judges one statement from what both of its questions say about it.

It is a logistic regression, plus a hidden layer where there were enough statements to fit one.
"""

from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Doubles, Floats, Ints
from kgbrain_model.features.columns import FEATURES, TRAINED, Selection

INPUTS = 2 * (FEATURES + 1)
_NO_LAYER: Floats = np.empty(0, np.float32)


class Checker(NamedTuple):
    """Row 0 serves statements that only the evidence speaks of, row 1 the rest."""

    weights: Floats  # [2, inputs]: of each question, the model's features and then the log-odds
    bias: Floats  # [2, directed relations]
    hidden_weights: Floats = _NO_LAYER  # [2, inputs, units]
    hidden_bias: Floats = _NO_LAYER  # [2, directed relations, units]
    out: Floats = _NO_LAYER  # [2, units]

    def log_odds(self, inputs: Floats, relations: Ints, columns: Selection) -> Floats:
        """`columns` are those that it was fitted on."""
        row, sides = inputs[:, TRAINED].astype(np.int64), inputs.reshape(len(inputs), 2, -1)
        read = np.dstack([columns.of(sides[:, :, :FEATURES]), sides[:, :, FEATURES:]])
        read = read.reshape(len(inputs), -1)
        odds: Floats = (read * self.weights[row]).sum(1) + self.bias[row, relations]
        if self.out.size:
            hidden = np.vecmat(read, self.hidden_weights[row]) + self.hidden_bias[row, relations]
            odds += (hidden.clip(0) * self.out[row]).sum(1)
        return odds


def checker_inputs(features: Floats, log_odds: Doubles) -> Floats:
    """From each statement's tail and head question: [2n, FEATURES] and [2n] -> [n, INPUTS]."""
    joined = np.column_stack([features, log_odds.clip(-15, 15)]).astype(np.float32)
    return joined.reshape(-1, INPUTS)
