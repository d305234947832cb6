"""Turns the user's few options and the graph's size into every setting of a run.

Nothing here depends on the clock, so the step count and the seed reproduce a run.
"""

import json
import math
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from kgbrain_model.errors import InputError
from kgbrain_model.networks.architecture import NETWORK, Architecture
from kgbrain_model.networks.decoders import DECODERS
from kgbrain_model.networks.decoders.base import TripleDecoder
from kgbrain_model.networks.encoders import ENCODERS
from kgbrain_model.words.table import Words
from kgbrain_training.options import TrainOptions
from kgbrain_training.presets import DENSE_DEGREE, FAN_OUT, PAPERS, Stage

PRESETS = ("fast", *PAPERS)
MOSTLY_WORDED = 0.8  # the share of the entities
LARGE = 20_000  # facts
STEPS_FOR_FULL_EFFORT = 1000  # at most: by then the fuser gains more from time than the network
COMPLEX_EPOCHS, MOST_COMPLEX_BATCHES = 10, 6  # that ComplEx should see by then, and in one step


class GraphSize(NamedTuple):
    entities: int
    relations: int  # directed
    facts: int

    @property
    def degree(self) -> float:
        return 2 * self.facts / self.entities

    @property
    def large(self) -> bool:
        return self.facts >= LARGE

    @property
    def dense(self) -> bool:
        return self.degree >= DENSE_DEGREE


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture
    batch: int  # facts, each asked both ways
    negatives: int  # drawn uniformly, beside the batch's own entities
    fan_out: int  # edges sampled around an entity in a step
    full_fan_out: int  # and when it is encoded for use
    rate: float
    matrix_rate: float  # Muon's, for the layers' matrices; at 0 they go with the other weights
    weight_decay: float
    distil: float  # the share of the network's target that is ComplEx's softmax
    complex_width: int
    complex_rate: float
    complex_batches: int  # that it takes in a step, of which the network shares one
    n3: float  # on a small graph, short trials choose another
    validate_every: int
    fewest_steps: int  # a time budget stretches to take these
    full_steps: int  # before these, a run does not stop for want of gain
    stages: tuple[Stage, ...] = ()  # a paper's, which then train the network

    def effort(self, steps: int) -> float:
        """From 0 to 1: a short run also spends less on the fuser."""
        return min(steps / min(self.full_steps, STEPS_FOR_FULL_EFFORT), 1.0)

    def as_json(self) -> dict[str, Any]:
        """As a manifest holds it."""
        settings: dict[str, Any] = json.loads(json.dumps(asdict(self)))
        return settings


def fast(size: GraphSize) -> Recipe:
    width = 96 if size.facts < 3000 else 192 if size.entities < 300_000 else 96
    batch = 512 if size.large else _clamp(size.facts // 12, 4, 128)
    epoch = math.ceil(size.facts / batch)
    # A large, dense graph has the facts to fill a wider ComplEx model. A narrow network then learns
    # as much from it, and answers sooner.
    wide, complex_batches = None, 1
    if size.dense and size.large and size.entities < 50_000:
        wide, width = 2 * width, 128
        wanted = math.ceil(COMPLEX_EPOCHS * epoch / STEPS_FOR_FULL_EFFORT)
        complex_batches = min(wanted, MOST_COMPLEX_BATCHES)
    shape = Architecture(
        width=width, table_width=wide, channels=8, input_dropout=0.0, hidden_dropout=0.0
    )
    complex_leads = complex_batches > 1  # and so the network has more to learn from it
    return Recipe(
        replace(shape, table_dropout=0.2) if complex_leads else shape,
        batch=batch,
        negatives=min(batch, size.entities),
        fan_out=_clamp(round(size.degree), 4, 8),
        full_fan_out=_clamp(round(4 * size.degree), 16, 64),
        rate=2e-3,
        matrix_rate=4e-3 if size.large else 0.0,  # it costs too much beside a small batch
        weight_decay=0.05,
        distil=0.8 if complex_leads else 0.5,
        complex_width=wide or width,
        complex_rate=0.15 if size.dense else 0.3,
        complex_batches=complex_batches,
        n3=0.05 if size.dense else 0.08,
        validate_every=_clamp(2 * epoch, 100, 1000),
        fewest_steps=300 if size.facts < 3000 else 100,
        full_steps=_clamp(6 * epoch, 500, 4000),
    )


def default_minutes(facts: int) -> float:
    return min(max(math.sqrt(facts) / 35, 0.5), 60)


def check_names(options: TrainOptions) -> None:
    choices = [
        ("preset", options.preset, PRESETS),
        ("encoder", options.encoder, ENCODERS),
        ("decoder", options.decoder, DECODERS),
    ]
    for kind, name, known in choices:
        if name is not None and name not in known:
            raise InputError(f"unknown {kind} {name!r}: choose from {', '.join(known)}")
    # A preset's encoder is the same for every graph.
    encoder = recipe_for(options, GraphSize(1, 2, 1)).architecture.encoder
    if NETWORK in options.ablate:
        if options.preset in PAPERS or len(options.ablate) > 1:
            raise InputError("without the network there is no preset, and no other part to ablate")
        return
    parts = ENCODERS[encoder].PARTS
    for part in options.ablate:
        if part not in parts:
            choice = f"choose from {', '.join(parts)}" if parts else "it has none"
            raise InputError(f"the encoder {encoder} has no part {part!r} to ablate: {choice}")
    if {"cycles", "triangles", "stars"} <= set(options.ablate):
        raise InputError("without any structure there is no encoder: use --encoder none")


def recipe_for(options: TrainOptions, size: GraphSize, words: Words | None = None) -> Recipe:
    """The papers' networks, and those that score whole triples, read no `words`."""
    recipe = fast(size)
    shape = replace(recipe.architecture, decoder=options.decoder or recipe.architecture.decoder)
    if options.preset in PAPERS:
        shape, stages = PAPERS[options.preset](size.facts, size.dense, options.decoder)
        fan_out = FAN_OUT if size.dense else FAN_OUT // 2
        recipe = replace(
            recipe,
            stages=stages,
            matrix_rate=0.0,
            fan_out=fan_out,
            full_fan_out=fan_out,
            distil=0.0,
            fewest_steps=64,
            validate_every=_clamp(2 * size.facts // stages[-1].batch, 100, 5000),
        )
    elif issubclass(DECODERS[shape.decoder], TripleDecoder):
        # It scores too few of a step's candidates to match ComplEx's softmax over all.
        recipe = replace(recipe, distil=0.0)
    elif words and NETWORK not in options.ablate:
        shape, recipe = replace(shape, words=words.width), replace(recipe, rate=3e-3)
        shape = replace(shape, channels=4) if size.large else shape
        is_worded = np.mean(words.scales[: size.entities] > 0) >= MOSTLY_WORDED
        if is_worded and size.large and not size.dense:
            # With so few facts an entity, ComplEx mostly memorises, and the network would copy it.
            # On a small graph it would memorise the words instead, and ignore the neighbours.
            shape, recipe = replace(shape, table_dropout=1.0), replace(recipe, distil=0.0)
    if recipe.stages or NETWORK in options.ablate:  # then the network does not wait for ComplEx
        recipe = replace(recipe, complex_batches=1)
    ablate = tuple(sorted(set(options.ablate)))
    shape = replace(shape, encoder=options.encoder or shape.encoder, ablate=ablate)
    return replace(recipe, architecture=shape)


def _clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
