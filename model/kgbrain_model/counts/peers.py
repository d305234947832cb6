"""How well the peers that share one type of edge foretell each other's answers to a relation.

Peers' answers are taken to scatter around the relation's overall shares, as in a Dirichlet
distribution. Its weight says how many peers those shares are worth: few where peers agree, as
forks do on their place, and very many where they do not, as on their colour.
"""

from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Doubles, Ints, kernel
from kgbrain_model.counts.relations import Usage
from kgbrain_model.graph.index import NEIGHBOUR, Index, lower_bound, span, thinned

MOST_GROUPS, MOST_PEERS, MOST_ANSWERS = 128, 64, 16
WEIGHTS = np.array([0.25, 0.5, 1, 2, 4, 8, 16, 64, 1024])
# Before any case is seen, the odds are three to one that peers say nothing.
WEIGHT_PRIOR = np.array([1, 1, 1, 1, 1, 1, 1, 1, 24]) / 32
SILENCE_DOUBT = 2.0  # imagined entities that have an answer although none of their peers has


class Agreement(NamedTuple):
    posterior: Doubles  # of each of the WEIGHTS
    # How often an entity has an answer when none of its peers has, relative to when some have.
    despite_silence: float

    @classmethod
    def of(
        cls, index: Index, centres: Ints, edge: int, relation: int, usage: Usage, answers: int
    ) -> "Agreement":
        """Peers have `edge` to one of the `centres`. The relation has `answers` distinct ones."""
        fit, having = _leave_one_out(
            index, centres, edge, relation, usage.facts, usage.fan_out, answers, WEIGHTS
        )
        posterior = WEIGHT_PRIOR * np.exp(fit - fit.max())
        (silent_lacks, silent_has), (lacks, has) = having.tolist()
        expected = (silent_lacks + silent_has) * (has + 1) / (has + lacks + 2)
        despite_silence = (silent_has + SILENCE_DOUBT) / (expected + SILENCE_DOUBT)
        return cls(posterior / posterior.sum(), min(despite_silence, 1.0))

    def say_of(self, cases: int) -> float:
        """How much so many peers count, against the overall shares: from 0 to 1."""
        return float(self.posterior @ (cases / (cases + WEIGHTS)))


@kernel
def peer_answers(index: Index, centre: int, edge: int, relation: int) -> tuple[Ints, int, int]:
    """Rows of (answer, entity) for the entities that have `edge` to `centre`, entity by entity.

    Also how many such entities were read, and how many of them have an answer.
    """
    first, last = span(index, centre, edge ^ 1)
    peers = min(last - first, MOST_PEERS)
    rows, count, cases = np.empty((peers * MOST_ANSWERS, 2), np.int64), 0, 0
    for at in range(peers):
        peer = index.keys[thinned(first, last - first, peers, at)] & NEIGHBOUR
        low, high = span(index, peer, relation)
        taken = min(high - low, MOST_ANSWERS)
        cases += taken > 0
        for one in range(taken):
            rows[count, 0] = index.keys[thinned(low, high - low, taken, one)] & NEIGHBOUR
            rows[count, 1] = peer
            count += 1
    return rows[:count], peers, cases


@kernel
def _leave_one_out(
    index: Index,
    centres: Ints,
    edge: int,
    relation: int,
    facts: int,
    fan_out: float,
    answers: int,
    weights: Doubles,
) -> tuple[Doubles, Ints]:
    """The log-likelihood of each weight, and entities by [some peer has an answer, it has one]."""
    fit, having = np.zeros(len(weights)), np.zeros((2, 2), np.int64)
    groups, products = min(len(centres), MOST_GROUPS), np.ones(len(weights))
    for group in range(groups):
        centre = centres[thinned(0, len(centres), groups, group)]
        rows, peers, cases = peer_answers(index, centre, edge, relation)
        if peers < 2:
            continue
        having[int(cases > 0), 0] += peers - cases
        having[int(cases > 1), 1] += cases
        rising, own = rows[:, 0].copy(), 0
        rising.sort()
        for row in range(len(rows)):
            answer, own = rows[row, 0], own + 1
            first = lower_bound(rising, 0, len(rows), answer)
            held = lower_bound(rising, first, len(rows), answer + 1) - first - 1
            low, high = span(index, answer, relation ^ 1)
            overall = (high - low - 0.5) / (facts - 0.5 + answers / 2)
            for at, weight in enumerate(weights):
                products[at] *= held + weight * fan_out * overall
            if row + 1 == len(rows) or rows[row + 1, 1] != rows[row, 1]:  # the entity's last
                for at, weight in enumerate(weights):
                    others = len(rows) - own + weight * fan_out
                    fit[at] += np.log(products[at]) / own - np.log(others)
                    products[at] = 1
                own = 0
    return fit, having
