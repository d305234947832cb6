"""Scratch memory for one question, reused for the next. Its size bounds the work."""

from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Floats, Ints, SmallInts, kernel
from kgbrain_model.evidence.columns import REACHED

MOST_REACHED = 12_288
MOST_WALKS = 24_000
MOST_RULES = 2048  # tree nodes of one relation
EDGE_SLOTS = 8192
# A row's stamp says which path type, star or step of nearness last reached it.
STAR_STAMPS, NEAR_STAMPS = MOST_RULES, 2 * MOST_RULES

# Columns of `Workspace.notes`.
ENTITY, IS_KNOWN, STAMP, ARRIVALS, LAST_WALK, BEST_WALK, BEST_RULE = range(7)
STAR_EDGE, STAR_PEER, STAR_HELD, STAR_CASES, LINKS = range(7, 12)
# Columns of `Workspace.tally`: entities reached, known answers among them, and the walks' chances.
CASES, HELD, MASS, MASS_HELD = range(4)


class Workspace(NamedTuple):
    row_of: SmallInts  # [entities]: 0 until the entity is reached
    rows: Ints  # [1]: rows in use. Row 0 stays zero
    sums: Floats  # [rows, REACHED]
    notes: Ints  # [rows, 12]
    mass: Floats  # [rows]
    touched: Ints  # [rows]: those that the current pattern reaches
    walks: SmallInts  # [walks, 2]: the last entity, and the walk that this one extends
    chance: Floats  # [walks]
    walks_of: Ints  # [rules + 1]: node n owns walks_of[n]:walks_of[n + 1]
    tally: Floats  # [rules, 2, 4]: for entities with no other edge from the subject, and with one
    edges: Ints  # [EDGE_SLOTS, 3]: hash table of the known answers' edges

    @classmethod
    def sized(cls, entities: int) -> "Workspace":
        return cls(
            row_of=np.zeros(entities, np.int32),
            rows=np.ones(1, np.int64),
            sums=np.zeros((MOST_REACHED, REACHED), np.float32),
            notes=np.zeros((MOST_REACHED, 12), np.int64),
            mass=np.zeros(MOST_REACHED, np.float32),
            touched=np.zeros(MOST_REACHED, np.int64),
            walks=np.zeros((MOST_WALKS, 2), np.int32),
            chance=np.zeros(MOST_WALKS, np.float32),
            walks_of=np.zeros(MOST_RULES + 1, np.int64),
            tally=np.zeros((MOST_RULES, 2, 4), np.float32),
            edges=np.zeros((EDGE_SLOTS, 3), np.int64),
        )


@kernel
def clear(work: Workspace) -> None:
    for row in range(1, work.rows[0]):
        work.row_of[work.notes[row, ENTITY]] = 0
    work.rows[0] = 1


@kernel
def open_row(row_of: SmallInts, rows: Ints, sums: Floats, notes: Ints, entity: int) -> int:
    """A blank row for an entity that has none; 0 when no row is left."""
    row: int = rows[0]
    if row == MOST_REACHED:
        return 0
    rows[0] += 1
    row_of[entity] = row
    for column in range(REACHED):
        sums[row, column] = 0
    notes[row, ENTITY] = entity
    notes[row, STAMP], notes[row, LINKS] = -1, 0
    return row


@kernel
def find_slot(table: Ints, key: int) -> int:
    """The row of an open-addressed table whose first column holds `key`, or else -1 (free)."""
    last = len(table) - 1
    slot = (key * 0x2545F4914F6CDD1D >> 40) & last
    while table[slot, 0] != key and table[slot, 0] != -1:
        slot = (slot + 1) & last
    return slot
