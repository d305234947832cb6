"""What the embeddings say about each candidate: the network, the bilinear model and cosines."""

import math
from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Floats, Ints, kernel, vector_kernel
from kgbrain_model.evidence import columns as c
from kgbrain_model.graph import NEIGHBOUR, Index, span, thinned

MOST_KNOWN = 12
MOST_PEERS = 6
SCALE = 0.25  # brings logits near the size of the other columns


class Embeddings(NamedTuple):
    """The bilinear model's tables, as [real ‖ imaginary]."""

    entities: Floats
    relations: Floats
    lengths: Floats

    @classmethod
    def of(cls, entities: Floats, relations: Floats) -> "Embeddings":
        return cls(entities, relations, np.linalg.norm(entities, axis=1) + np.float32(1e-6))


@vector_kernel
def _dot(left: Floats, i: int, right: Floats, j: int) -> float:
    total = np.float32(0)
    for at in range(left.shape[1]):
        total += left[i, at] * right[j, at]
    return float(total)


@vector_kernel
def _rotate(table: Floats, i: int, relations: Floats, j: int, out: Floats) -> None:
    """The complex product."""
    half = table.shape[1] // 2
    for at in range(half):
        real, imaginary = relations[j, at], relations[j, half + at]
        out[0, at] = table[i, at] * real - table[i, half + at] * imaginary
        out[0, half + at] = table[i, at] * imaginary + table[i, half + at] * real


@kernel
def _likeness(
    index: Index, table: Floats, lengths: Floats, entity: int, low: int, high: int, most: int
) -> tuple[float, float]:
    """The best and the mean cosine between an entity and those in keys[low:high]."""
    taken, best, total = min(high - low, most), 0.0, 0.0
    for step in range(taken):
        other = index.keys[thinned(low, high - low, taken, step)] & NEIGHBOUR
        if other < len(table):
            cosine = _dot(table, entity, table, other) / (lengths[entity] * lengths[other])
            best, total = max(best, cosine), total + cosine
    return 2 * best, 2 * total / max(taken, 1)


@kernel
def _mean_score(
    index: Index, table: Floats, query: Floats, low: int, high: int, most: int
) -> float:
    taken, total = min(high - low, most), 0.0
    for step in range(taken):
        other = index.keys[thinned(low, high - low, taken, step)] & NEIGHBOUR
        if other < len(table):
            total += _dot(query, 0, table, other)
    return total / taken


@kernel
def add_opinions(
    index: Index,
    embeddings: Embeddings,
    subject: int,
    relation: int,
    candidates: Ints,
    network: Floats,
    out: Floats,
) -> None:
    """Fill the embedding columns. `network` is each candidate's score, or NaN to leave it out."""
    table, relations, lengths = embeddings
    forward = np.empty((1, table.shape[1]), np.float32)
    backward = np.empty((1, table.shape[1]), np.float32)
    _rotate(table, subject, relations, relation, forward)
    low, high = span(index, subject, relation)
    usual = _mean_score(index, table, forward, low, high, MOST_KNOWN) if high > low else 0.0
    best_network = best_forward = best_reverse = -np.inf
    for at in range(len(candidates)):
        if math.isnan(network[at]):
            continue
        entity = candidates[at]
        _rotate(table, entity, relations, relation ^ 1, backward)
        score, reverse = _dot(forward, 0, table, entity), _dot(backward, 0, table, subject)
        best_network = max(best_network, network[at])
        best_forward, best_reverse = max(best_forward, score), max(best_reverse, reverse)
        out[at, c.TRAINED] = 1
        out[at, c.BILINEAR_RAW], out[at, c.REVERSE_RAW] = SCALE * score, SCALE * reverse
        out[at, c.COSINE] = (
            2 * _dot(table, subject, table, entity) / (lengths[subject] * lengths[entity])
        )
        out[at, c.COSINE_KNOWN_BEST], out[at, c.COSINE_KNOWN_MEAN] = _likeness(
            index, table, lengths, entity, low, high, MOST_KNOWN
        )
        if high > low:
            out[at, c.BILINEAR_MARGIN] = SCALE * (score - usual)
        begin, end = span(index, entity, relation ^ 1)
        if end > begin:
            out[at, c.COSINE_PEER_BEST], out[at, c.COSINE_PEER_MEAN] = _likeness(
                index, table, lengths, subject, begin, end, MOST_PEERS
            )
            peers = _mean_score(index, table, backward, begin, end, MOST_PEERS)
            out[at, c.REVERSE_MARGIN] = SCALE * (reverse - peers)

    total = 0.0
    for score in network:
        if not math.isnan(score):
            total += math.exp(score - best_network)
    for at in range(len(candidates)):
        if out[at, c.TRAINED]:
            ahead = 0
            for score in network:
                ahead += score > network[at]
            out[at, c.NETWORK] = SCALE * (network[at] - best_network)
            out[at, c.NETWORK_RANK] = -math.log1p(ahead) / 2
            out[at, c.NETWORK_SHARE] = SCALE * (network[at] - best_network - math.log(total))
            out[at, c.BILINEAR] = out[at, c.BILINEAR_RAW] - SCALE * best_forward
            out[at, c.REVERSE] = out[at, c.REVERSE_RAW] - SCALE * best_reverse
