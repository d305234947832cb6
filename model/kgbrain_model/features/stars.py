"""Stars: entities that share an edge with the subject tend to share its answers."""

import math

from kgbrain_model.arrays import as_id, kernel
from kgbrain_model.features import columns as c
from kgbrain_model.features import workspace as w
from kgbrain_model.features.workspace import Workspace, arrive, row_for, take_arrivals
from kgbrain_model.graph.index import NEIGHBOUR, Index, span, thinned

MOST_EDGES = 48
MOST_PEERS = 1024  # over all edges
MOST_ANSWERS = 12_000  # over all peers
STAR_DOUBT = 1.5


@kernel
def follow_stars(index: Index, subject: int, relation: int, work: Workspace) -> float:
    """Count the peers' answers on demand. Returns the share of peers that have any answer."""
    keys, sums, notes = index.keys, work.sums, work.notes
    degree = index.degree[subject]
    edges = min(degree, MOST_EDGES)
    asked = 0.0
    for at in range(edges):
        edge = keys[thinned(index.start[subject], degree, edges, at)]
        low, high = span(index, edge & NEIGHBOUR, (edge >> 32) ^ 1)
        peers = min(high - low, MOST_PEERS // edges, 128)
        most_answers = max(16, MOST_ANSWERS // (edges * peers))
        reached, seen, cases = 0, 0, 0
        for step in range(peers):
            peer = keys[thinned(low, high - low, peers, step)] & NEIGHBOUR
            if peer == subject:
                continue
            begin, end = span(index, peer, relation)
            seen += 1
            cases += end > begin
            answers = min(end - begin, most_answers)
            for one in range(answers):
                answer = keys[thinned(begin, end - begin, answers, one)] & NEIGHBOUR
                row = row_for(work, index, subject, relation, answer)
                if row:
                    reached = arrive(work, row, reached, 0.0, peer)
        asked += cases / (seen + 1)
        rarity = 1 / math.sqrt(high - low)
        for step in range(reached):
            row = as_id(work.touched[step])
            held, _ = take_arrivals(work, row)
            confidence = held / (cases + STAR_DOUBT)
            if confidence > sums[row, c.STAR_BEST]:
                sums[row, c.STAR_BEST] = confidence
                notes[row, w.STAR_EDGE], notes[row, w.STAR_PEER] = edge, work.via[row]
                notes[row, w.STAR_HELD], notes[row, w.STAR_CASES] = held, cases
            sums[row, c.STAR_SUM] += confidence * confidence
            sums[row, c.STAR_RARE] += confidence * rarity
            sums[row, c.STAR_MEAN] += confidence / edges
            sums[row, c.STAR_OVERALL] = max(sums[row, c.STAR_OVERALL], held / (seen + STAR_DOUBT))
    return asked / max(edges, 1)
