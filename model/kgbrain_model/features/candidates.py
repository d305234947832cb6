"""Evidence read from each candidate's side: shared edges, shared neighbours, type and degree."""

import math

import numpy as np

from kgbrain_model.arrays import Floats, Ints, inner_kernel, kernel
from kgbrain_model.features import columns as c
from kgbrain_model.features.statistics import Signatures
from kgbrain_model.features.workspace import EDGE_SLOTS, Workspace, find_slot
from kgbrain_model.graph.index import NEIGHBOUR, Index, span, thinned

MOST_KNOWN = 32
MOST_CANDIDATE_EDGES = 64
FILTER_WORDS = 512


@kernel
def _chances(signatures: Signatures, relation: int) -> Floats:
    chances = np.zeros(len(signatures.fan_out), np.float32)
    for at in range(signatures.first[relation], signatures.first[relation + 1]):
        chances[signatures.other[at]] = signatures.chance[at]
    return chances


@inner_kernel
def _log1p(value: float) -> float:
    return math.log(np.float32(1 + value))  # several times quicker than math.log1p


@inner_kernel
def _fit(index: Index, entity: int, relation: int, chances: Floats) -> tuple[float, float]:
    """How well the entity's other relations predict that it has this one: best and mean."""
    degree, best, total, kinds, last = index.degree[entity], np.float32(0), np.float32(0), 0, -1
    edges = min(degree, MOST_CANDIDATE_EDGES)
    for at in range(edges):
        other = index.keys[thinned(index.start[entity], degree, edges, at)] >> 32 & NEIGHBOUR
        counts = (other != last) & (other != relation) & (other < len(chances))
        chance = chances[other * counts] * np.float32(counts)
        best, total, kinds, last = max(best, chance), total + chance, kinds + counts, other
    return float(best), float(total) / max(kinds, 1)


@inner_kernel
def _filter_place(edge: int) -> tuple[int, int]:
    mixed = edge * 0x2545F4914F6CDD1D >> 40
    return mixed >> 6 & FILTER_WORDS - 1, 1 << (mixed & 63)


@kernel
def _tabulate_known_edges(
    index: Index, subject: int, low: int, high: int, slots: Ints
) -> tuple[int, Ints, Ints]:
    """Count the edges of the known answers in keys[low:high].

    Returns how many answers were read, the table, and a bit for each edge, which spares look-ups.
    """
    known = min(high - low, MOST_KNOWN)
    most = min(EDGE_SLOTS // 2 // max(known, 1), 512)
    total, size = 0, 1
    for step in range(known):
        answer = index.keys[thinned(low, high - low, known, step)] & NEIGHBOUR
        total += min(index.degree[answer], most)
    while size < 2 * total:
        size *= 2
    table, present = slots[:size], np.zeros(FILTER_WORDS, np.int64)
    for slot in range(size):
        table[slot, 0], table[slot, 1] = -1, 0
    for step in range(known):
        answer = index.keys[thinned(low, high - low, known, step)] & NEIGHBOUR
        degree = index.degree[answer]
        edges = min(degree, most)
        for at in range(edges):
            edge = index.keys[thinned(index.start[answer], degree, edges, at)]
            if edge & NEIGHBOUR != subject:
                slot, (word, bit) = find_slot(table, edge), _filter_place(edge)
                table[slot, 0] = edge
                table[slot, 1] += 1
                present[word] |= bit
    return known, table, present


@kernel
def describe_candidates(
    index: Index,
    signatures: Signatures,
    subject: int,
    relation: int,
    candidates: Ints,
    work: Workspace,
    out: Floats,
) -> None:
    """Fill the evidence columns of `out`, which starts as zeros: [candidates, FEATURES]."""
    keys, row_of = index.keys, work.row_of
    low, high = span(index, subject, relation)
    known, table, present = _tabulate_known_edges(index, subject, low, high, work.edges)
    subject_best, subject_mean = _fit(index, subject, relation, _chances(signatures, relation))
    chances = _chances(signatures, relation ^ 1)
    for at in range(len(candidates)):
        entity = candidates[at]
        degree = index.degree[entity]
        edges = min(degree, MOST_CANDIDATE_EDGES)
        like_best, like_sum, cover, common, rare = 0.0, 0.0, 0.0, 0.0, 0.0
        around, askers, best_asker = 0.0, 0.0, 0.0
        for step in range(edges):
            edge = keys[thinned(index.start[entity], degree, edges, step)]
            neighbour = edge & NEIGHBOUR
            row = row_of[neighbour]
            around += work.near[row]
            if edge >> 32 == relation ^ 1:
                askers, best_asker = askers + work.near[row], max(best_asker, work.near[row])
            if work.links[row] | work.is_known[row]:
                common, rare = common + 1, rare + 1 / math.sqrt(index.degree[neighbour])
            word, bit = _filter_place(edge)
            if not present[word] & bit:
                continue
            slot = find_slot(table, edge)
            if table[slot, 0] == edge:
                # The high half counts the entities that have the edge, once that is needed.
                if table[slot, 1] >> 32 == 0:
                    begin, end = span(index, neighbour, (edge >> 32) ^ 1)
                    table[slot, 1] |= end - begin << 32
                having, sharing = table[slot, 1] >> 32, (table[slot, 1] & NEIGHBOUR) / known
                confidence = min(sharing * (high - low) / (having + 1), 1.0)
                like_best, like_sum = max(like_best, confidence), like_sum + confidence
                cover += sharing

        each = 1 / max(edges, 1)
        cover, around = cover * each, around * each
        askers, common, rare = askers * degree * each, common * degree * each, rare * degree * each
        row = row_of[entity]
        for column in c.GATHERED:
            out[at, column] = work.sums[row, column]
        out[at, c.LIKE_BEST], out[at, c.LIKE_SUM] = like_best, like_sum
        out[at, c.LIKE_COVER], out[at, c.NEAR_AROUND] = cover, around
        out[at, c.NEAR_ASKERS], out[at, c.NEAR_ASKERS_BEST] = askers, best_asker
        for column in c.LOG_SCALED:
            if out[at, column] > 0:
                out[at, column] = 0.4 * _log1p(300 * out[at, column])
        begin, end = span(index, entity, relation ^ 1)
        out[at, c.LINKS] = min(work.links[row], 3)
        out[at, c.COMMON_NEIGHBOURS] = _log1p(common) / 2
        out[at, c.COMMON_RARE] = _log1p(10 * rare) / 2
        out[at, c.DEGREE] = _log1p(degree) / 2
        out[at, c.TIMES_ANSWER] = _log1p(end - begin) / 2
        out[at, c.IS_SUBJECT] = entity == subject
        out[at, c.FIT_BEST], out[at, c.FIT_MEAN] = _fit(index, entity, relation ^ 1, chances)
        out[at, c.SUBJECT_DEGREE] = _log1p(index.degree[subject]) / 2
        out[at, c.KNOWN], out[at, c.NONE_KNOWN] = _log1p(high - low) / 2, high == low
        out[at, c.SUBJECT_FIT_BEST], out[at, c.SUBJECT_FIT_MEAN] = subject_best, subject_mean
        out[at, c.PEERS_ASKED] = work.peers_asked[0]
        out[at, c.FAN_OUT] = _log1p(signatures.fan_out[relation]) / 2
        out[at, c.FAN_IN] = _log1p(signatures.fan_out[relation ^ 1]) / 2
