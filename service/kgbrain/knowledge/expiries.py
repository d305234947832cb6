"""When sightings end, in order."""

import math

import numpy as np

from kgbrain.knowledge.layers import triple_codes
from kgbrain_model.arrays import Codes, Doubles, Ints
from kgbrain_model.graph.mapped import Columns


class Expiries:
    """A sighting that is repeated or removed keeps its earlier place in the queue too."""

    def __init__(self, columns: Columns) -> None:
        self._times = columns.column("times", np.float64)
        self._facts = columns.column("facts", np.int32, 3)
        self._taken = columns.column("taken", np.int64)  # one number
        self._taken.resize(1)
        self._look_ahead()

    def add(self, facts: Ints, times: Doubles) -> None:
        first = self._taken.array.item(0)
        first += int(np.searchsorted(self._times.values[first:], times.min(), "right"))
        self._times.extend(times)
        self._facts.extend(facts)
        order = np.argsort(self._times.values[first:], kind="stable")
        self._times.values[first:] = self._times.values[first:][order]
        self._facts.values[first:] = self._facts.values[first:][order]
        self._look_ahead()

    def take(self, now: float) -> Ints:
        """The facts that had a sighting end by then."""
        first = self._taken.array.item(0)
        end = self._taken.array[0] = first + np.searchsorted(
            self._times.values[first:], now, "right"
        )
        self._look_ahead()
        return self._facts.values[first:end].astype(np.int64)

    def _look_ahead(self) -> None:
        first = self._taken.array.item(0)
        self.next: float = self._times.array.item(first) if first < self._times.size else math.inf


class Lapsed:
    """The sightings that have ended by the clock, of which the log has yet to say so."""

    def __init__(self) -> None:
        self.facts: Ints = np.empty((0, 3), np.int64)
        self.standings: Codes = np.empty(0, np.int8)  # as they were

    def __len__(self) -> int:
        return len(self.facts)

    def add(self, facts: Ints, standings: Codes) -> None:
        _, firsts = np.unique(triple_codes(facts), return_index=True)
        self.facts = np.concatenate([self.facts, facts[firsts]])
        self.standings = np.concatenate([self.standings, standings[firsts]])

    def drop(self, facts: Ints) -> None:
        codes = triple_codes(np.concatenate([self.facts, facts]))
        left = ~np.isin(codes[: len(self)], codes[len(self) :])
        self.facts, self.standings = self.facts[left], self.standings[left]
