"""Evidence read from each candidate's side: shared edges, shared neighbours, type and degree."""

import math

import numpy as np

from kgbrain_model.arrays import Floats, Ints, kernel
from kgbrain_model.evidence import columns as c
from kgbrain_model.evidence.statistics import Signatures
from kgbrain_model.evidence.workspace import EDGE_SLOTS, IS_KNOWN, LINKS, Workspace, find_slot
from kgbrain_model.graph import NEIGHBOUR, Index, span, thinned

MOST_KNOWN = 32
MOST_CANDIDATE_EDGES = 96


@kernel
def _chances(signatures: Signatures, relation: int) -> Floats:
    chances = np.zeros(len(signatures.fan_out), np.float32)
    for at in range(signatures.first[relation], signatures.first[relation + 1]):
        chances[signatures.other[at]] = signatures.chance[at]
    return chances


@kernel
def _fit(index: Index, entity: int, relation: int, chances: Floats) -> tuple[float, float]:
    """How well the entity's other relations predict that it has this one: best and mean."""
    degree, best, total, kinds, last = index.degree[entity], 0.0, 0.0, 0, -1
    edges = min(degree, MOST_CANDIDATE_EDGES)
    for at in range(edges):
        other = index.keys[thinned(index.start[entity], degree, edges, at)] >> 32
        if other != last and other != relation and other < len(chances):
            best, total, kinds, last = (
                max(best, chances[other]),
                total + chances[other],
                kinds + 1,
                other,
            )
    return best, total / max(kinds, 1)


@kernel
def _tabulate_known_edges(index: Index, subject: int, low: int, high: int, table: Ints) -> int:
    """Count the edges of the known answers in keys[low:high]. Returns how many were read."""
    for slot in range(EDGE_SLOTS):
        table[slot, 0] = -1
    known = min(high - low, MOST_KNOWN)
    for step in range(known):
        answer = index.keys[thinned(low, high - low, known, step)] & NEIGHBOUR
        degree = index.degree[answer]
        edges = min(degree, EDGE_SLOTS // 2 // known, 512)
        for at in range(edges):
            edge = index.keys[thinned(index.start[answer], degree, edges, at)]
            if edge & NEIGHBOUR != subject:
                slot = find_slot(table, edge)
                if table[slot, 0] < 0:
                    table[slot, 0], table[slot, 1], table[slot, 2] = edge, 0, 0
                table[slot, 1] += 1
    return known


@kernel
def describe_candidates(
    index: Index,
    signatures: Signatures,
    subject: int,
    relation: int,
    peers_asked: float,
    candidates: Ints,
    work: Workspace,
    out: Floats,
) -> None:
    """Fill the evidence columns of `out`, which starts as zeros: [candidates, FEATURES]."""
    keys, row_of, notes, table = index.keys, work.row_of, work.notes, work.edges
    sums = work.sums
    low, high = span(index, subject, relation)
    known = _tabulate_known_edges(index, subject, low, high, table)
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
            near = sums[row, c.NEAR]
            around += near / edges
            if edge >> 32 == relation ^ 1:
                askers, best_asker = askers + near * degree / edges, max(best_asker, near)
            if notes[row, LINKS] or notes[row, IS_KNOWN]:
                common += degree / edges
                rare += degree / edges / math.sqrt(index.degree[neighbour])
            slot = find_slot(table, edge) if known else 0
            if table[slot, 0] == edge:
                if table[slot, 2] == 0:
                    begin, end = span(index, neighbour, (edge >> 32) ^ 1)
                    table[slot, 2] = end - begin
                confidence = min(table[slot, 1] * (high - low) / known / (table[slot, 2] + 1), 1.0)
                like_best, like_sum = max(like_best, confidence), like_sum + confidence
                cover += table[slot, 1] / known / edges

        row = row_of[entity]
        for column in range(c.REACHED):
            out[at, column] = work.sums[row, column]
        out[at, c.LIKE_BEST], out[at, c.LIKE_SUM] = like_best, like_sum
        out[at, c.LIKE_COVER], out[at, c.NEAR_AROUND] = cover, around
        out[at, c.NEAR_ASKERS], out[at, c.NEAR_ASKERS_BEST] = askers, best_asker
        for column in range(c.LINKS):
            if out[at, column] > 0:
                out[at, column] = 0.4 * math.log1p(300 * out[at, column])
        begin, end = span(index, entity, relation ^ 1)
        out[at, c.LINKS] = min(notes[row, LINKS], 3)
        out[at, c.COMMON_NEIGHBOURS] = math.log1p(common) / 2
        out[at, c.COMMON_RARE] = math.log1p(10 * rare) / 2
        out[at, c.DEGREE] = math.log1p(degree) / 2
        out[at, c.TIMES_ANSWER] = math.log1p(end - begin) / 2
        out[at, c.IS_SUBJECT] = entity == subject
        out[at, c.FIT_BEST], out[at, c.FIT_MEAN] = _fit(index, entity, relation ^ 1, chances)
        out[at, c.SUBJECT_DEGREE] = math.log1p(index.degree[subject]) / 2
        out[at, c.KNOWN], out[at, c.NONE_KNOWN] = math.log1p(high - low) / 2, high == low
        out[at, c.SUBJECT_FIT_BEST], out[at, c.SUBJECT_FIT_MEAN] = subject_best, subject_mean
        out[at, c.PEERS_ASKED] = peers_asked
        out[at, c.FAN_OUT] = math.log1p(signatures.fan_out[relation]) / 2
        out[at, c.FAN_IN] = math.log1p(signatures.fan_out[relation ^ 1]) / 2
