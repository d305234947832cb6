"""Lists statements in the order of their names, so that a cursor outlives writes and restarts."""

import base64
from typing import NamedTuple

import numpy as np
import orjson

from kgbrain.knowledge import layers
from kgbrain.knowledge.layers import ANY_RELATION, DENIED
from kgbrain.knowledge.reading import Knowledge
from kgbrain_model.arrays import Flags, Ints
from kgbrain_model.errors import InputError
from kgbrain_model.facts import Statement, Triple

FIRST_SUBJECTS = 16  # read at first, and then twice as many each time


class Filter(NamedTuple):
    """Exact ids. Denials are listed in place of facts, if at all."""

    head: str | None = None
    relation: str | None = None
    tail: str | None = None
    source: str | None = None
    denied: bool = False


class Page(NamedTuple):
    statements: list[Statement]
    cursor: str | None  # None on the last page


def page_of(knowledge: Knowledge, wanted: Filter, limit: int, cursor: str | None = None) -> Page:
    after = _read_cursor(cursor)
    try:
        scan = _Scan(knowledge, wanted, after)
    except KeyError:  # a name that no statement has
        return Page([], None)
    statements, subjects, step = list[Statement](), scan.subjects(), FIRST_SUBJECTS
    while len(subjects) and len(statements) <= limit:
        statements += scan.statements(subjects[:step], limit + 1 - len(statements))
        subjects, step = subjects[step:], 2 * step
    if len(statements) <= limit:
        return Page(statements, None)
    last = orjson.dumps(statements[limit - 1].triple)
    return Page(statements[:limit], base64.urlsafe_b64encode(last).decode())


class _Scan:
    """Reads edges outward from subjects: from the tail if only that is given, else from heads."""

    def __init__(self, knowledge: Knowledge, wanted: Filter, after: Triple) -> None:
        self._knowledge, self._denied = knowledge, wanted.denied
        entities, relations = knowledge.vocabulary.entities, knowledge.vocabulary.relations
        head, tail = (None if name is None else entities[name] for name in wanted[:3:2])
        self._inverse = head is None and tail is not None
        self._subject, self._answer = (tail, None) if self._inverse else (head, tail)
        self._relation = ANY_RELATION
        if wanted.relation is not None:
            self._relation = 2 * relations[wanted.relation] + self._inverse
        self._source = None if wanted.source is None else knowledge.sources[wanted.source]
        subject, relation, answer = after[::-1] if self._inverse else after
        self._after = (
            knowledge.entities.place_of(subject),
            knowledge.relations.place_of(relation),
            knowledge.entities.place_of(answer),
        )

    def subjects(self) -> Ints:
        if self._subject is not None:
            return np.array([self._subject])
        return self._knowledge.entities.ordering.places()[max(int(self._after[0]), 0) :]

    def statements(self, subjects: Ints, most: int) -> list[Statement]:
        knowledge = self._knowledge
        edges, rows = layers.edges_of(knowledge.table, subjects, self._relation, self._inverse)
        matches = self._matches(edges, rows)
        edges, rows = edges[matches], rows[matches]
        by_name = knowledge.entities.places()
        subject, answer = by_name[edges[:, 0]], by_name[edges[:, 2]]
        relation = knowledge.relations.places()[edges[:, 1] >> 1]
        is_later = np.zeros(len(edges), np.bool_)
        for place, last in zip((answer, relation, subject), reversed(self._after), strict=True):
            is_later = (place > last) | ((place == last) & is_later)
        order = np.lexsort((answer, relation, subject))
        order = order[is_later[order]][:most]
        return knowledge.stated(knowledge.vocabulary.decode(edges[order]), rows[order])

    def _matches(self, edges: Ints, rows: Ints) -> Flags:
        matches: Flags = (self._knowledge.table.standing[rows] == DENIED) == self._denied
        if self._answer is not None:
            matches &= edges[:, 2] == self._answer
        if self._source is not None:
            matches &= self._knowledge.details.source[rows] == self._source
        return matches


def _read_cursor(cursor: str | None) -> Triple:
    if not cursor:
        return "", "", ""
    try:
        names = orjson.loads(base64.urlsafe_b64decode(cursor))
    except ValueError:
        names = None
    match names:
        case [str(head), str(relation), str(tail)]:
            return head, relation, tail
    raise InputError("the cursor is not one that this service gave")
