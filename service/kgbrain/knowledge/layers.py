"""A triple's two layers, and how they meet in the graph index.

Each statement is a row of a table. The value of a triple's edges is its top row: its sighting if
it has one, with the lasting statement beneath. The edges of a triple that is not believed are
hidden.
"""

from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Codes, Doubles, Flags, Ints, as_id, inner_kernel, kernel
from kgbrain_model.facts import BELIEVED
from kgbrain_model.graph.index import (
    HIDDEN,
    NEIGHBOUR,
    REMOVED,
    Counts,
    Index,
    Slab,
    hidden_span,
    span,
    value_of,
)
from kgbrain_model.statements import Details

LASTING, SIGHTING = 0, 1
# What a layer says of a triple. Of two layers, the greater standing prevails.
ABSENT, DOUBTED, HELD, DENIED = range(4)

NO_ROW = REMOVED
IS_LASTING = -2  # in place of the row beneath
ANY_RELATION = -1


class Layered(NamedTuple):
    edges: Index  # of the believed edges
    slab: Slab
    standing: Codes  # [rows]
    beneath: Counts  # [rows]


class Folded(NamedTuple):
    """What folding a batch has done to the table, and what is left to do to the index."""

    rows: Ints  # [batch]: where its details go, or NO_ROW
    size: int  # of the table
    fact_gain: int
    statement_gain: int
    # Changes to edges:
    edited: Ints  # places in the batch
    hidden: Flags
    values: Counts


def layers_of(details: Details) -> Codes:
    return (~np.isnan(details.expires_at)).astype(np.int8)


def standings_of(details: Details) -> Codes:
    standings = np.full(len(details.denied), ABSENT, np.int8)
    standings[details.confidence < BELIEVED] = DOUBTED
    standings[details.confidence >= BELIEVED] = HELD
    standings[details.denied] = DENIED
    return standings


def triple_codes(facts: Ints) -> Ints:
    """A number for each triple, which no other triple among `facts` has."""
    heads, relations, tails = facts.T
    codes: Ints = heads * (relations.max(initial=0) + 1) + relations
    codes *= tails.max(initial=0) + 1
    codes += tails
    return codes


@inner_kernel
def _rows(table: Layered, top: int) -> tuple[int, int]:
    """The lasting row and the sighting."""
    if top == NO_ROW or table.beneath[top] == IS_LASTING:
        return top, NO_ROW
    return as_id(table.beneath[top]), top


@inner_kernel
def _standing(table: Layered, row: int) -> int:
    return ABSENT if row == NO_ROW else as_id(table.standing[row])


@inner_kernel
def _in_force(table: Layered, top: int) -> int:
    lasting, sighting = _rows(table, top)
    below = _standing(table, lasting)
    return lasting if below == DENIED or below > _standing(table, sighting) else sighting


@kernel
def row_in_force(table: Layered, head: int, relation: int, tail: int) -> int:
    return _in_force(table, value_of(table.edges, table.slab, head, relation, tail))


@kernel
def stored_rows(table: Layered, facts: Ints, entities: int) -> Ints:
    """[facts, 2]: each one's row in each layer. A head from `entities` on is new."""
    rows = np.full((len(facts), 2), NO_ROW)
    for at in range(len(facts)):
        if facts[at, 0] < entities:
            top = value_of(table.edges, table.slab, facts[at, 0], facts[at, 1], facts[at, 2])
            rows[at, LASTING], rows[at, SIGHTING] = _rows(table, top)
    return rows


@inner_kernel
def _spans(table: Layered, subject: int, relation: int) -> tuple[tuple[int, int], ...]:
    if relation == ANY_RELATION:
        start = table.edges.start[subject]
        return (start, start + table.slab.size[subject]), (0, 0)
    return span(table.edges, subject, relation), hidden_span(
        table.edges, table.slab, subject, relation
    )


@kernel
def edges_of(table: Layered, subjects: Ints, relation: int, inverse: bool) -> tuple[Ints, Ints]:
    """The subjects' edges of one directed relation, or of any in one direction.

    Returns them as [edges, 3], hidden or not, and the row in force for each.
    """
    most = 0
    for subject in subjects:
        for low, high in _spans(table, subject, relation):
            most += high - low
    edges, rows, count = np.empty((most, 3), np.int64), np.empty(most, np.int64), 0
    for subject in subjects:
        for low, high in _spans(table, subject, relation):
            for at in range(low, high):
                key = table.edges.keys[at]
                if key >> 32 & 1 == inverse:
                    edges[count, 0], edges[count, 1] = subject, key >> 32 & ~HIDDEN
                    edges[count, 2] = key & NEIGHBOUR
                    rows[count] = _in_force(table, as_id(table.slab.values[at]))
                    count += 1
    return edges[:count], rows[:count]


@kernel
def answers_in_force(
    table: Layered, confidence: Doubles, subject: int, relation: int
) -> tuple[Ints, Doubles]:
    """The stored answers, doubted ones too, and their confidences."""
    edges, rows = edges_of(table, np.array([subject]), relation, relation & 1 == 1)
    stated = table.standing[rows] != DENIED
    return edges[stated, 2], confidence[rows[stated]]


@kernel
def hidden_answers(table: Layered, subject: int, relation: int) -> Ints:
    low, high = hidden_span(table.edges, table.slab, subject, relation)
    return table.edges.keys[low:high] & NEIGHBOUR


@kernel
def relations_of(table: Layered, entity: int) -> Ints:
    """The directed relations of its edges. One that has hidden edges too may come twice."""
    keys, at = table.edges.keys, table.edges.start[entity]
    end, found = at + table.slab.size[entity], []
    while at < end:
        found.append(keys[at] >> 32 & ~HIDDEN)
        at += np.searchsorted(keys[at:end], keys[at] | NEIGHBOUR, side="right")
    return np.array(found, np.int64)


@kernel
def every_statement(table: Layered, entities: int, count: int) -> tuple[Ints, Ints]:
    """The facts and rows of all `count` statements."""
    facts, rows, found = np.empty((count, 3), np.int64), np.empty(count, np.int64), 0
    for head in range(entities):
        start = table.edges.start[head]
        for at in range(start, start + table.slab.size[head]):
            key = table.edges.keys[at]
            if key >> 32 & 1:
                continue
            for row in _rows(table, as_id(table.slab.values[at])):
                if row != NO_ROW:
                    facts[found, 0], facts[found, 1] = head, key >> 32 & ~HIDDEN
                    facts[found, 2], rows[found] = key & NEIGHBOUR, row
                    found += 1
    return facts, rows


@inner_kernel
def _is_fact(standing: int) -> int:
    return as_id(ABSENT < standing < DENIED)


@kernel
def fold(
    table: Layered,
    size: int,
    facts: Ints,
    codes: Ints,
    order: Ints,
    layers: Codes,
    standings: Codes,
    by_relation: Ints,
) -> Folded:
    """Give a batch's rows their places in the table, which has room for all of them.

    `order` sorts the `codes`. `by_relation` counts each relation's statements.
    """
    rows, most = np.full(len(facts), NO_ROW), 2 * len(facts)
    edited, hidden, values = (
        np.empty(most, np.int64),
        np.empty(most, np.bool_),
        np.empty(most, np.int32),
    )
    newest, stored = np.empty(2, np.int64), np.empty(2, np.int64)  # by layer
    at, edits, fact_gain, statement_gain = 0, 0, 0, 0
    while at < len(order):
        first = order[at]
        newest[:] = -1
        while at < len(order) and codes[order[at]] == codes[first]:
            newest[layers[order[at]]] = max(newest[layers[order[at]]], order[at])
            at += 1
        relation = facts[first, 1]
        old_top = value_of(table.edges, table.slab, facts[first, 0], relation, facts[first, 2])
        stored[LASTING], stored[SIGHTING] = _rows(table, old_top)
        before = max(_standing(table, stored[LASTING]), _standing(table, stored[SIGHTING]))

        for layer, place in enumerate(newest):
            if place < 0:
                continue
            gain = (standings[place] != ABSENT) - (stored[layer] != NO_ROW)
            statement_gain += gain
            by_relation[relation >> 1] += gain
            if standings[place] == ABSENT:
                stored[layer] = NO_ROW
                continue
            if stored[layer] == NO_ROW:
                stored[layer], size = size, size + 1
            rows[place] = stored[layer]
            table.standing[stored[layer]] = standings[place]
            table.beneath[stored[layer]] = IS_LASTING
        top = stored[LASTING]
        if stored[SIGHTING] != NO_ROW:
            top = stored[SIGHTING]
            table.beneath[top] = stored[LASTING]

        after = max(_standing(table, stored[LASTING]), _standing(table, stored[SIGHTING]))
        fact_gain += _is_fact(after) - _is_fact(before)
        moves = (before == HELD) != (after == HELD)  # into view, or out of it
        if old_top != NO_ROW and (top == NO_ROW or moves):
            edited[edits], hidden[edits], values[edits] = first, before != HELD, REMOVED
            edits += 1
        if top != NO_ROW and (top != old_top or moves):
            edited[edits], hidden[edits], values[edits] = first, after != HELD, top
            edits += 1
    return Folded(
        rows, size, fact_gain, statement_gain, edited[:edits], hidden[:edits], values[:edits]
    )
