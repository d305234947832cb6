"""A run's facts as ids: what trains, what is held out, and what is only stored."""

import hashlib
from dataclasses import dataclass

import numpy as np

from kgbrain_model.arrays import Flags, Ints
from kgbrain_model.errors import TrainingError
from kgbrain_model.facts import Triple
from kgbrain_model.folder import FactIds, Model, hashes_of
from kgbrain_model.graph.index import Graph
from kgbrain_model.graph.vocabulary import Vocabulary
from kgbrain_training.data.split import MIN_FACTS, is_validation, parted, validation_part
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.recipe import GraphSize

ENOUGH_HELD_OUT = 200


@dataclass(frozen=True)
class TrainingSet:
    vocabulary: Vocabulary
    size: GraphSize  # of the training facts; only ids below these have embeddings
    graph: Graph
    train: Ints
    valid: Ints  # may name entities beyond `size`
    denied: Ints  # trained as negatives
    false: Ints  # held-out negatives
    fact_ids: FactIds
    can_calibrate: bool  # false when a warm start has learnt most of the facts to hold out

    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.fact_ids.fitted.tobytes())
        for part in (self.train, self.valid, self.denied):
            digest.update(part.tobytes())
        return digest.hexdigest()


def prepare(data: TrainingData, parent: Model | None) -> TrainingSet:
    """The order in which facts were given makes no difference."""
    facts = list(dict.fromkeys(data.facts))
    if len(facts) < MIN_FACTS:
        raise TrainingError(f"training needs at least {MIN_FACTS} facts, and got {len(facts)}")
    remembered = parent.vocabulary.decode(parent.fact_ids.memorised) if parent else []
    hashes = hashes_of(facts)
    if data.valid:
        train, valid = facts, list(set(data.valid).difference(facts, remembered))
        unspoiled, hashes = len(data.valid), np.concatenate([hashes, hashes_of(valid)])
    else:
        chosen = is_validation(hashes)
        train, valid = parted(facts, chosen & ~_among(facts, remembered))
        unspoiled = int(chosen.sum())
        if len(train) < len(valid):
            train, valid = facts, []
    can_calibrate = not parent or len(valid) >= min(unspoiled / 2, ENOUGH_HELD_OUT)
    denied, false = validation_part(list(set(data.denied).difference(facts)))

    vocabulary = Vocabulary.of(train)
    size = GraphSize(len(vocabulary.entities), 2 * len(vocabulary.relations), len(train))

    def embedded(some: list[Triple]) -> Ints:
        return _in_order(vocabulary.encode_covered(some))

    trained, negatives = _in_order(vocabulary.encode(train)), embedded(denied)
    held_out_negatives = embedded(false + data.valid_negatives)
    memorised = _in_order(np.concatenate([trained, embedded(remembered)])) if parent else trained
    held_out = vocabulary.encode(sorted(valid))
    fact_ids = FactIds(
        facts=vocabulary.encode(facts + data.withheld),
        denied=vocabulary.encode(data.denied),
        memorised=memorised,
        fitted=np.union1d(hashes, parent.fact_ids.fitted) if parent else np.sort(hashes),
    )
    graph = Graph(trained, len(vocabulary.entities))
    held_out = held_out[held_out[:, 1] < size.relations]
    return TrainingSet(
        vocabulary,
        size,
        graph,
        trained,
        held_out,
        negatives,
        held_out_negatives,
        fact_ids,
        can_calibrate,
    )


def _among(facts: list[Triple], others: list[Triple]) -> Flags:
    return np.fromiter(map(set(others).__contains__, facts), np.bool_, len(facts))


def _in_order(facts: Ints) -> Ints:
    """Sorted, and each once."""
    facts = facts[np.lexsort((facts[:, 1] << 32 | facts[:, 2], facts[:, 0]))]
    distinct: Ints = facts[np.diff(facts, axis=0, prepend=-1).any(1)]
    return distinct
