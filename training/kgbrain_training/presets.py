"""The papers' own settings. Where a paper borrows settings, they are those of its source.

Each paper gives one set for a dense graph and one for a sparse graph.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from kgbrain_model.networks.architecture import Architecture
from kgbrain_model.networks.decoders import DECODERS
from kgbrain_model.networks.decoders.base import TripleDecoder

DENSE_DEGREE = 12  # the mean number of facts that mention an entity
FAN_OUT = 32
HIDDEN_SHARE = 0.1  # the most of the graph that one step of an encoder predicts
MOST_JOINT_BATCH = 4096


@dataclass(frozen=True)
class Stage:
    loss: Literal["transe", "margin", "joint", "soft-margin", "cross-entropy"]
    steps: int
    batch: int  # questions
    negatives: int | None  # None: every entity
    rate: float
    margin: float = 0.0
    weight_decay: float = 0.0
    halvings: int = 0  # of the rate, evenly spaced over the stage


class Paper(NamedTuple):
    architecture: Architecture
    stages: tuple[Stage, ...]


def lsa_gat(facts: int, dense: bool, decoder: str | None) -> Paper:
    width, dropout, rate, margin = (100, 0.03, 1e-3, 1.0) if dense else (50, 0.01, 5e-4, 5.0)
    shape = Architecture(
        "lsa-gat",
        decoder or "lsa-conv",
        width=width,
        layers=2,
        channels=50,
        attention_dropout=dropout,
        input_dropout=dropout,
        feature_dropout=dropout,
        hidden_dropout=dropout,
    )
    batch = min(_share_of(facts), MOST_JOINT_BATCH)
    steps = max(_epochs(200, facts, batch), _encoder_steps(dense))
    return Paper(shape, (Stage("joint", steps, batch, 2, rate, margin),))


def gi_kbgat(facts: int, dense: bool, decoder: str | None) -> Paper:
    margin, decay = (1.0, 1e-5) if dense else (5.0, 5e-6)
    start = Stage("transe", _encoder_steps(dense), _share_of(facts), 2, 1e-3, margin)
    encoding = replace(start, loss="margin", weight_decay=decay, halvings=start.steps // 500)
    shape = Architecture(
        "gi-kbgat", decoder or "conv-transr", width=200, layers=2, attention_dropout=0.3
    )
    if issubclass(DECODERS[shape.decoder], TripleDecoder):  # ConvKB's settings
        channels, dropout = (50, 0.3) if dense else (500, 0.0)
        shape = replace(shape, channels=channels, feature_dropout=dropout)
        decoding = Stage("soft-margin", _epochs(200, facts, 128), 128, 40, 1e-3)
        return Paper(shape, (start, encoding, decoding))
    # InteractE's settings
    batch, negatives, rate = (128, 1000, 1e-4) if dense else (256, None, 1e-3)
    on_features, on_hidden = (0.5, 0.5) if dense else (0.2, 0.3)
    shape = replace(shape, input_dropout=0.2, feature_dropout=on_features, hidden_dropout=on_hidden)
    if shape.decoder == "interacte":
        kernel, permutations = (9, 1) if dense else (11, 4)
        shape = replace(shape, channels=96, kernel=kernel, permutations=permutations)
    else:
        shape = replace(shape, channels=200, kernel=9)
    decoding = Stage("cross-entropy", _epochs(500, facts, batch), batch, negatives, rate)
    return Paper(shape, (start, encoding, decoding))


PAPERS: dict[str, Callable[[int, bool, str | None], Paper]] = {
    "lsa-gat-paper": lsa_gat,
    "gi-kbgat-paper": gi_kbgat,
}


def _encoder_steps(dense: bool) -> int:
    return 3000 if dense else 3600


def _share_of(facts: int) -> int:
    return max(round(HIDDEN_SHARE * facts), 2)


def _epochs(count: int, facts: int, batch: int) -> int:
    """In steps. An epoch asks each fact both ways."""
    return count * math.ceil(2 * facts / batch)
