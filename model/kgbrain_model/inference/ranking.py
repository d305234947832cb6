"""The inferred answers to one question. A score is the log-odds of the answer's probability."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Doubles, Flags, Floats, Ints, kernel
from kgbrain_model.facts import CONFIDENT
from kgbrain_model.graph.index import Graph
from kgbrain_model.graph.vocabulary import Names

TAIL_GAP = 0.01
# The most that a fact can be believed once the graph has lost it and the network has not.
WITHDRAWN_CAP = math.log(CONFIDENT / 2 / (1 - CONFIDENT / 2))


class Guess(NamedTuple):
    entity: str
    score: float
    probability: float


def probability_of(log_odds: Doubles) -> Doubles:
    probabilities: Doubles = np.exp(-np.logaddexp(0, -log_odds))
    return probabilities


@kernel
def order_by_odds(candidates: Ints, log_odds: Doubles, withdrawn: Flags) -> Ints:
    """Cap the withdrawn, and sort each row in place: best first, then by id. Returns the sizes."""
    sizes = np.zeros(len(candidates), np.int64)
    for row in range(len(candidates)):
        entities, odds = candidates[row], log_odds[row]
        for place in range(len(entities)):
            entity, own, at = entities[place], odds[place], place
            if entity < 0:
                break
            if withdrawn[row, place]:
                own = -np.logaddexp(-own, -WITHDRAWN_CAP)
            while at > 0 and (
                odds[at - 1] < own or (odds[at - 1] == own and entities[at - 1] > entity)
            ):
                entities[at], odds[at] = entities[at - 1], odds[at - 1]
                at -= 1
            entities[at], odds[at] = entity, own
            sizes[row] += 1
    return sizes


@dataclass
class Ranking:
    """Valid until the graph changes."""

    names: Names
    graph: Graph
    subject: int
    relation: int
    shortlist: Ints  # best first
    log_odds: Doubles
    # Orders the other entities, and those past its end come last. None when they are no answers.
    base: Floats | None = None
    banned: int = -1

    def raise_to(self, entities: Ints, log_odds: Doubles) -> None:
        """Give these entities at least these scores."""
        entities = np.concatenate([self.shortlist, entities])
        log_odds = np.concatenate([self.log_odds, log_odds])
        order = np.lexsort((entities, -log_odds))
        order = order[np.sort(np.unique(entities[order], return_index=True)[1])]
        self.shortlist, self.log_odds = entities[order], log_odds[order]

    def scores(self) -> Doubles:
        """For every entity; -inf for those that are not inferred answers."""
        scores = np.full(self.graph.entities, -np.inf)
        if self.base is not None and len(self.shortlist):
            shift = self.log_odds[-1] - TAIL_GAP - float(self.base.max())
            np.add(self.base, shift, out=scores[: len(self.base)], dtype=np.float64)
            if len(self.base) < len(scores):
                scores[len(self.base) :] = float(self.base.min()) - 1 + shift
            scores[self.graph.degree == 0] = -np.inf
            scores[self.graph.answers(self.subject, self.relation)] = -np.inf
            if self.banned >= 0:
                scores[self.banned] = -np.inf
        scores[self.shortlist] = self.log_odds
        return scores

    def top(
        self, k: int, *, excluded: Collection[str] = (), candidates: Collection[str] | None = None
    ) -> list[Guess]:
        if k <= 0:
            return []
        most = k + len(excluded)
        if candidates is None and most <= len(self.shortlist):
            entities, scores = self.shortlist[:most], self.log_odds[:most]
        else:
            entities, scores = self._best(most, candidates)
        names = self.names.ordered
        rows = zip(entities.tolist(), scores.tolist(), probability_of(scores).tolist(), strict=True)
        return [
            Guess(names[entity], score, probability)
            for entity, score, probability in rows
            if names[entity] not in excluded
        ][:k]

    def _best(self, most: int, candidates: Collection[str] | None) -> tuple[Ints, Doubles]:
        scores = self.scores()
        if candidates is None:
            entities = np.arange(len(scores))
        else:
            found = {self.names[name] for name in candidates if name in self.names}
            entities = np.fromiter(found, np.int64, len(found))
            scores = scores[entities]
        if most < len(scores):
            kept = scores >= np.partition(scores, -most)[-most]
            entities, scores = entities[kept], scores[kept]
        order = np.lexsort((entities, -scores))[:most]
        order = order[scores[order] > -np.inf]
        return entities[order], scores[order]
