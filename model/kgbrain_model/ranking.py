"""The inferred answers to one question. A score is the log-odds of the answer's probability."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Doubles, Floats, Ints
from kgbrain_model.graph import Graph
from kgbrain_model.vocabulary import Names

TAIL_GAP = 0.01


class Guess(NamedTuple):
    entity: str
    score: float
    probability: float


def probability_of(log_odds: Doubles) -> Doubles:
    probabilities: Doubles = np.exp(-np.logaddexp(0, -log_odds))
    return probabilities


@dataclass
class Ranking:
    """Valid until the graph changes."""

    names: Names
    graph: Graph
    subject: int
    relation: int
    shortlist: Ints
    log_odds: Doubles
    base: Floats | None = None  # orders the other entities; None when they are no answers
    banned: int = -1

    def raise_to(self, entities: Ints, log_odds: Doubles) -> None:
        """Give these entities at least these scores."""
        entities = np.concatenate([self.shortlist, entities])
        log_odds = np.concatenate([self.log_odds, log_odds])
        order = np.argsort(-log_odds, kind="stable")
        self.shortlist, first = np.unique(entities[order], return_index=True)
        self.log_odds = log_odds[order[first]]

    def scores(self) -> Doubles:
        """For every entity; -inf for those that are not inferred answers."""
        scores = np.full(self.graph.entities, -np.inf)
        if self.base is not None and len(self.shortlist):
            shift = self.log_odds.min() - TAIL_GAP - float(self.base.max())
            np.add(self.base, shift, out=scores, where=self.graph.degree > 0, dtype=np.float64)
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
        if candidates is not None:
            found = {self.names[name] for name in candidates if name in self.names}
            entities = np.fromiter(found, np.int64, len(found))
            scores = self.scores()[entities]
        elif most <= len(self.shortlist):
            entities, scores = self.shortlist, self.log_odds
        else:
            scores = self.scores()
            entities = np.arange(len(scores))
        if most < len(scores):
            kept = scores >= np.partition(scores, -most)[-most]
            entities, scores = entities[kept], scores[kept]
        order = np.lexsort((entities, -scores))[:most]
        order = order[scores[order] > -np.inf]
        names, scores = self.names.ordered, scores[order]
        rows = zip(
            entities[order].tolist(), scores.tolist(), probability_of(scores).tolist(), strict=True
        )
        return [
            Guess(names[entity], score, probability)
            for entity, score, probability in rows
            if names[entity] not in excluded
        ][:k]
