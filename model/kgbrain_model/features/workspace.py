"""Scratch memory for one question, reused for the next. Its size bounds the work."""

from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Flags, Floats, Ints, Places, Rows, as_id, inner_kernel, kernel
from kgbrain_model.features.columns import GATHERED
from kgbrain_model.graph.index import NEIGHBOUR, Index, has_edge, thinned

MOST_REACHED = 12_288
MOST_LINKS = 4096  # of the subject's edges
MOST_WALKS = 14_000
MOST_NODES = 2048  # tree nodes of one relation
EDGE_SLOTS = 8192

# Columns of `Workspace.notes`.
BEST_WALK, BEST_TYPE, STAR_EDGE, STAR_PEER, STAR_HELD, STAR_CASES = range(6)
# Columns of `Workspace.tally`: entities reached, known answers among them, and the walks' chances.
CASES, HELD, MASS, MASS_HELD = range(4)


class Workspace(NamedTuple):
    """Each entity that the evidence reaches gets a row. Row 0 stands for the rest, and is blank."""

    row_of: Rows  # [entities]
    rows: Ints  # [1]: how many are in use
    entity: Places  # [rows]
    is_known: Flags  # [rows]: a stored answer
    links: Rows  # [rows]: edges of other relations from the subject
    near: Floats  # [rows]: the column NEAR again, where it is quicker to read
    sums: Floats  # [rows, GATHERED]
    notes: Ints  # [rows, 6]: what the reasons cite
    peers_asked: Floats  # [1]: the share of the subject's peers that have any answer
    # How the current pattern reaches a row. It leaves the first two at zero.
    arrivals: Rows
    mass: Floats
    via: Places
    touched: Rows  # the rows that it reaches
    walk_end: Places  # [walks]
    walk_before: Places  # [walks]: the one that this one extends. Walk 0 is the subject alone
    chance: Floats  # [walks]
    walks_of: Ints  # [nodes + 1]: node n owns walks_of[n]:walks_of[n + 1]
    tally: Floats  # [nodes, 2, 4]: for entities with no other edge from the subject, and with one
    edges: Ints  # [EDGE_SLOTS, 2]: hash table of the known answers' edges

    @classmethod
    def sized(cls, entities: int) -> "Workspace":
        return cls(
            row_of=np.zeros(entities, np.uint16),
            rows=np.ones(1, np.int64),
            entity=np.zeros(MOST_REACHED, np.uint32),
            is_known=np.zeros(MOST_REACHED, np.bool_),
            links=np.zeros(MOST_REACHED, np.uint16),
            near=np.zeros(MOST_REACHED, np.float32),
            sums=np.zeros((MOST_REACHED, len(GATHERED)), np.float32),
            notes=np.zeros((MOST_REACHED, 6), np.int64),
            peers_asked=np.zeros(1, np.float32),
            arrivals=np.zeros(MOST_REACHED, np.uint16),
            mass=np.zeros(MOST_REACHED, np.float32),
            via=np.zeros(MOST_REACHED, np.uint32),
            touched=np.zeros(MOST_REACHED, np.uint16),
            walk_end=np.zeros(MOST_WALKS, np.uint32),
            walk_before=np.zeros(MOST_WALKS, np.uint32),
            chance=np.zeros(MOST_WALKS, np.float32),
            walks_of=np.zeros(MOST_NODES + 1, np.int64),
            tally=np.zeros((MOST_NODES, 2, 4), np.float32),
            edges=np.zeros((EDGE_SLOTS, 2), np.int64),
        )


@inner_kernel
def row_for(work: Workspace, index: Index, subject: int, relation: int, entity: int) -> int:
    """The entity's row, which is opened if need be; 0 when none is left."""
    row = as_id(work.row_of[entity])
    if row == 0 and work.rows[0] < MOST_REACHED:
        row = work.rows[0] & NEIGHBOUR
        work.rows[0] += 1
        work.row_of[entity], work.entity[row] = row, entity
        # `begin` has seen every known answer, unless the subject is a hub.
        is_hub = index.degree[subject] > MOST_LINKS
        work.is_known[row] = is_hub and has_edge(index, subject, relation, entity)
    return row


@inner_kernel
def arrive(work: Workspace, row: int, reached: int, mass: float, via: int) -> int:
    """Note one arrival of the current pattern. Returns how many rows it has then reached."""
    work.touched[reached & NEIGHBOUR] = row
    reached += as_id(work.arrivals[row] == 0)
    work.arrivals[row] += 1
    work.mass[row] += np.float32(mass)
    work.via[row] = via
    return reached


@inner_kernel
def take_arrivals(work: Workspace, row: int) -> tuple[int, float]:
    """Their number and mass, which are then zero for the next pattern."""
    arrivals, mass = as_id(work.arrivals[row]), work.mass[row]
    work.arrivals[row], work.mass[row] = 0, 0
    return arrivals, mass


@kernel
def begin(index: Index, subject: int, relation: int, work: Workspace) -> None:
    """Forget the last question, and give the subject's neighbours their rows."""
    for row in range(1, work.rows[0]):
        work.row_of[work.entity[row]], work.links[row], work.near[row] = 0, 0, 0
    sums = work.sums.reshape(-1)
    for at in range(work.rows[0] * len(GATHERED)):
        sums[at] = 0
    work.rows[0] = 1
    degree = index.degree[subject]
    edges = min(degree, MOST_LINKS)
    for at in range(edges):
        edge = index.keys[thinned(index.start[subject], degree, edges, at)]
        row = row_for(work, index, subject, relation, edge & NEIGHBOUR)
        work.is_known[row] |= edge >> 32 == relation
        work.links[row] += edge >> 32 != relation


@inner_kernel
def find_slot(table: Ints, key: int) -> int:
    """The row of an open-addressed table whose first column holds `key`, or else -1 (free)."""
    last = len(table) - 1
    slot = (key * 0x2545F4914F6CDD1D >> 40) & last
    while table[slot, 0] != key and table[slot, 0] != -1:
        slot = (slot + 1) & last
    return slot
