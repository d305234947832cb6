"""What listeners are told of a write.

The writer works it out and puts it in the log, so every replica tells the same. Each replica ends
sightings by the clock, but the next write, on whichever replica, gives each end its revision.
"""

import numpy as np

from kgbrain.knowledge import Batch, Knowledge, feed, layers
from kgbrain.knowledge.batch import removals
from kgbrain.knowledge.records import CHANGE, records
from kgbrain.store.writing.modes import Rows
from kgbrain_model.arrays import Codes
from kgbrain_model.statements import Details

_NO_CHANGE = -1
# By the standing that a triple has come to.
_KINDS = np.array([feed.REMOVED, feed.ADDED_IN_DOUBT, feed.ADDED, feed.DENIED], np.int8)
_NO_ROWS = Rows(np.empty((0, 3), np.int64), Details.plain(0))


def announced(knowledge: Knowledge, now: float, written: Rows = _NO_ROWS) -> Batch:
    """The expiries that are due and then these rows, with their revisions and their changes."""
    ended = Rows(knowledge.lapsed.facts, removals(np.ones(len(knowledge.lapsed), np.bool_)))
    rows = written.after(ended)
    revisions = knowledge.revision + 1 + np.arange(len(rows.facts))
    if len(revisions) > feed.KEPT_CHANGES:
        return Batch(
            facts=rows.facts,
            details=rows.details,
            revisions=revisions,
            feed_start=revisions.item(-1),
        )
    stored = knowledge.standings(knowledge.stored_rows(rows.facts))
    kinds = _kinds_of(written, stored[len(ended.facts) :])
    if len(ended.facts):
        lasting = stored[: len(ended.facts), layers.LASTING]
        ends = _kinds(np.maximum(lasting, knowledge.lapsed.standings), lasting)
        kinds = np.concatenate([np.where(ends == feed.REMOVED, feed.EXPIRED, ends), kinds])
    told = kinds != _NO_CHANGE
    changes = records(CHANGE, rows.facts[told], kind=kinds[told], revision=revisions[told], at=now)
    return Batch(facts=rows.facts, details=rows.details, revisions=revisions, changes=changes)


def _kinds_of(rows: Rows, stored: Codes) -> Codes:
    """A triple may have a row in each layer. The later one tells of both."""
    codes = layers.triple_codes(rows.facts)
    order = np.argsort(codes, kind="stable")
    last = order[np.searchsorted(codes[order], codes, "right") - 1]
    after = stored.copy()
    after[last, layers.layers_of(rows.details)] = layers.standings_of(rows.details)
    return _kinds(stored.max(axis=1), after.max(axis=1))


def _kinds(before: Codes, after: Codes) -> Codes:
    return np.where(before == after, np.int8(_NO_CHANGE), _KINDS[after])
