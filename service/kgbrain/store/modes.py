"""What each mode of writing does to a triple's two layers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kgbrain.knowledge import Knowledge, layers
from kgbrain.knowledge.batch import removals
from kgbrain.knowledge.layers import ABSENT, DENIED, DOUBTED, LASTING, SIGHTING
from kgbrain.schemas.replies import Mode
from kgbrain_model.arrays import Codes, Flags, Ints
from kgbrain_model.statements import Details, Selection

# For some facts, [facts, 2]: what each layer says of them now.
Standings = Callable[[Ints], Codes]


class Rows(NamedTuple):
    """Rows of a batch, by the store's ids."""

    facts: Ints
    details: Details

    @classmethod
    def removing(cls, facts: Ints, chosen: Flags) -> "Rows":
        """`chosen` is [facts, 2]: from which layers."""
        places, layer = np.nonzero(chosen)
        return cls(facts[places], removals(layer == SIGHTING))

    @property
    def is_lasting(self) -> Flags:
        return np.isnan(self.details.expires_at)

    def take(self, some: Selection) -> "Rows":
        return Rows(self.facts[some], self.details.take(some))

    def after(self, earlier: "Rows") -> "Rows":
        if not len(earlier.facts):
            return self
        facts = np.concatenate([earlier.facts, self.facts])
        return Rows(facts, Details.join([earlier.details, self.details]))

    def last_of_each(self) -> "Rows":
        """For each triple and layer, the last row."""
        codes = 2 * layers.triple_codes(self.facts) + self.is_lasting
        order = np.argsort(codes)
        firsts = np.flatnonzero(np.diff(codes[order], prepend=-1))
        if len(firsts) == len(codes):
            return self
        return self.take(np.sort(np.maximum.reduceat(order, firsts)))


def retractions(named: Rows, standings: Standings) -> Rows:
    """A lasting write forgets sightings too, but not the reverse. Denials stay."""
    stored = standings(named.facts)
    chosen = (stored != ABSENT) & (stored != DENIED)
    chosen[:, LASTING] &= named.is_lasting
    return Rows.removing(named.facts, chosen)


def rows_for(mode: Mode, stated: Rows, rivals: Rows, standings: Standings) -> Rows:
    """`rivals` are those of `other_tails`, where the mode is `replace`."""
    if mode == "retract":
        return retractions(stated, standings).last_of_each()
    if mode == "clear":
        return Rows.removing(stated.facts, standings(stated.facts) != ABSENT).last_of_each()
    # What the batch itself states comes last, and so stands.
    rows = stated.after(_lifted_passing_denials(stated, standings))
    return rows.after(retractions(rivals, standings)).last_of_each()


def other_tails(knowledge: Knowledge, stated: Rows) -> Rows:
    """The stored triples that share a head and a relation with a statement, in its layer."""
    stated = stated.take(~stated.details.denied & (stated.facts[:, 0] < knowledge.graph.entities))
    found = stated.take(slice(0))
    for is_lasting in (True, False):
        own = stated.facts[stated.is_lasting == is_lasting]
        for relation in np.unique(own[:, 1]).tolist():
            pairs = own[own[:, 1] == relation]
            stored, _ = layers.edges_of(knowledge.table, np.unique(pairs[:, 0]), relation, False)
            codes = layers.triple_codes(np.concatenate([stored, pairs]))
            others = stored[~np.isin(codes[: len(stored)], codes[len(stored) :])]
            found = Rows(others, removals(np.full(len(others), not is_lasting))).after(found)
    return found


def training_changes(rows: Rows, standings: Standings) -> int:
    """How many lasting facts become or stop being believed or denied."""
    old, new = standings(rows.facts)[:, LASTING], layers.standings_of(rows.details)
    return int(np.sum(rows.is_lasting & (old != new) & (np.maximum(old, new) > DOUBTED)))


def _lifted_passing_denials(stated: Rows, standings: Standings) -> Rows:
    chosen = standings(stated.facts) == DENIED
    chosen[:, LASTING] = False
    chosen[:, SIGHTING] &= stated.is_lasting & ~stated.details.denied
    return Rows.removing(stated.facts, chosen)
