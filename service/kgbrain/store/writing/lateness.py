"""Statements that come with their own times: a late one never displaces a newer one."""

from collections.abc import Callable

import numpy as np

from kgbrain.knowledge import Knowledge, layers
from kgbrain.knowledge.layers import NO_ROW
from kgbrain.knowledge.records import details_of, facts_of, joined
from kgbrain.store.writing.modes import Rows
from kgbrain.store.writing.recording import RECENT_INTERVALS
from kgbrain_model.arrays import Doubles, Flags, Ints
from kgbrain_model.facts import BELIEVED

_ANY_TAIL = np.array([1, 1, 0])


def is_dated(stated: Rows, now: float, lasting_too: bool) -> bool:
    return bool(np.any((stated.details.updated_at < now) & (~stated.is_lasting | lasting_too)))


def are_late(knowledge: Knowledge, stated: Rows, has_one_tail: Callable[[int], bool]) -> Flags:
    """Where something newer is known in the same layer: of that triple, or of a rival tail."""
    others = stated.after(_stored_beside(knowledge, stated)).after(_seen_since(knowledge, stated))
    times = stated.details.updated_at
    late: Flags = _newest(stated, others) > times
    rivals = others.take(~others.details.denied & (others.details.confidence >= BELIEVED))
    outdated = (
        _newest(_of_any_tail(stated), _of_any_tail(rivals)) > times
    ) & ~stated.details.denied
    for relation in np.unique(stated.facts[outdated, 1]).tolist():
        if has_one_tail(relation):
            late |= outdated & (stated.facts[:, 1] == relation)
    return late


def sparing_newer(knowledge: Knowledge, rows: Rows, stated: Rows) -> Rows:
    """But for the removals of what is newer than all that is stated of its head and relation."""
    places = np.flatnonzero(np.isnan(rows.details.confidence))
    if not len(places):
        return rows
    removed, spared = rows.take(places), np.zeros(len(rows.facts), np.bool_)
    stored = knowledge.stored_rows(removed.facts)
    stored = stored[np.arange(len(stored)), layers.layers_of(removed.details)]
    codes = layers.triple_codes(np.concatenate([removed.facts, stated.facts]) * _ANY_TAIL)
    newest = _newest_by_code(codes, stated.details.updated_at)
    spared[places] = (stored != NO_ROW) & (knowledge.details.updated_at[stored] > newest)
    return rows.take(~spared)


def but_for_ended(knowledge: Knowledge, rows: Rows, now: float) -> Rows:
    """A sighting that is over when it comes only ends the earlier one of its triple."""
    is_over = (rows.details.expires_at <= now) & ~np.isnan(rows.details.confidence)
    if not is_over.any():
        return rows
    ended = knowledge.stored_rows(rows.facts[is_over]) != NO_ROW
    ended[:, layers.LASTING] = False
    return rows.take(~is_over).after(Rows.removing(rows.facts[is_over], ended))


def _stored_beside(knowledge: Knowledge, stated: Rows) -> Rows:
    """What either layer holds of the same heads and relations."""
    known, found = stated.facts[stated.facts[:, 0] < knowledge.graph.entities], []
    for relation in np.unique(known[:, 1]).tolist():
        heads = np.unique(known[known[:, 1] == relation, 0])
        found.append(layers.edges_of(knowledge.table, heads, relation, False)[0])
    facts = np.concatenate([known[:0], *found])
    rows = knowledge.stored_rows(facts)
    places, layer = np.nonzero(rows != NO_ROW)
    return Rows(facts[places], knowledge.details.take(rows[places, layer]))


def _seen_since(knowledge: Knowledge, stated: Rows) -> Rows:
    """The newer sightings of the same heads and relations, which may have expired."""
    history, times = knowledge.history, stated.details.updated_at
    behind = history.latest(stated.facts[:, 0]) > times
    pairs = np.unique(stated.facts[behind, :2], axis=0).tolist() if behind.any() else []
    since = times[behind].min(initial=np.inf)
    newer = [history.of(head, relation, since, RECENT_INTERVALS) for head, relation in pairs]
    seen = joined([history.rows[:0], *newer])
    return Rows(facts_of(seen), details_of(seen))


def _of_any_tail(rows: Rows) -> Rows:
    return rows._replace(facts=rows.facts * _ANY_TAIL)


def _newest(asked: Rows, given: Rows) -> Doubles:
    """For each asked row, the newest time among the given rows of its triple and layer."""
    both = given.after(asked)
    codes = 2 * layers.triple_codes(both.facts) + both.is_lasting
    return _newest_by_code(codes, given.details.updated_at)


def _newest_by_code(codes: Ints, times: Doubles) -> Doubles:
    """The last codes have these times. For each earlier one, the newest of its kind, or 0."""
    distinct, groups = np.unique(codes, return_inverse=True)
    newest, asked = np.zeros(len(distinct)), len(codes) - len(times)
    np.fmax.at(newest, groups[asked:], times)
    return newest[groups[:asked]]
