"""Gathers the contents of one file. A statement takes four numbers."""

import math
from array import array
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgbrain_model.facts import Interval
from kgbrain_model.formats.contents import FileContents, Numbered
from kgbrain_model.formats.ids import Ids
from kgbrain_model.formats.labels import Labels
from kgbrain_model.formats.repeats import near_twins, superseded

PLAIN = 0  # the number of the default details

_NO_SOURCE = -1
_FIRST_SWEEP = 1 << 19  # statements; repeats go on the way too, so that they cannot pile up


class RowDetails(NamedTuple):
    """The fields of a `Statement` after its triple."""

    confidence: float = 1.0
    denied: bool = False
    expires_at: float | None = None
    source: str | None = None
    updated_at: float | None = None


class Collector:
    def __init__(self) -> None:
        self.ids = Ids()
        self.labels = Labels()
        self.definitions: dict[tuple[str, str], Any] = {}
        self.history: list[Interval] = []
        self.left_out: Counter[str] = Counter()
        self.order_by_date = True  # but an export keeps the order of its writes
        self._rows = [array("i") for _ in range(4)]  # heads, relations, tails and details
        self._details: list[array[Any]] = [array(code) for code in "dbdid"]
        self._last_details: RowDetails | None = None
        self._sources: dict[str, int] = {}
        self._repeats = 0
        self._next_sweep = _FIRST_SWEEP
        self.add_details(RowDetails())

    def is_empty(self) -> bool:
        left_out = self.left_out.keys() - {"comment lines"}
        return not (self._rows[0] or self.labels or self.definitions or self.history or left_out)

    def add_details(self, details: RowDetails) -> int:
        """Their number."""
        if details != self._last_details:
            self._last_details = confidence, denied, expires_at, source, updated_at = details
            sources = self._sources
            values = (
                confidence,
                denied,
                math.nan if expires_at is None else expires_at,
                _NO_SOURCE if source is None else sources.setdefault(source, len(sources)),
                math.nan if updated_at is None else updated_at,
            )
            for column, value in zip(self._details, values, strict=True):
                column.append(value)
        return len(self._details[0]) - 1

    def add(self, head: int, relation: int, tail: int, details: int = PLAIN) -> None:
        heads, relations, tails, all_details = self._rows
        heads.append(head)
        relations.append(relation)
        tails.append(tail)
        all_details.append(details)
        if len(heads) >= self._next_sweep:
            self._sweep()

    def add_columns(self, *columns: Sequence[int]) -> None:
        """The heads, relations, tails and details of some statements."""
        for kept, column in zip(self._rows, columns, strict=True):
            kept.extend(column)
        if len(self._rows[0]) >= self._next_sweep:
            self._sweep()

    def names_used(self) -> list[NDArray[np.bool_]]:
        """Which of the ids are heads, which are relations and which are tails."""
        used = [np.zeros(len(self.ids.names), np.bool_) for _ in range(3)]
        for flags, column in zip(used, self._rows, strict=False):
            flags[np.asarray(column)] = True
        return used

    def contents(self) -> FileContents:
        self._sweep()
        numbered = self._numbered()
        twins = near_twins(numbered.entities) + near_twins(numbered.relations)
        labels, left_out = self.labels.all(), dict(self.left_out)
        return FileContents(
            numbered, labels, left_out, self._repeats, twins, self.definitions, self.history
        )

    def _sweep(self) -> None:
        """Puts the statements in order, and keeps the last word on each fact."""
        _, _, expires_at, _, updated_at = map(np.asarray, self._details)
        if self.order_by_date and not np.isnan(updated_at).all():
            self._keep(np.argsort(updated_at[self._rows[3]], kind="stable"))  # undated ones last
        *triples, details = map(np.asarray, self._rows)
        if not np.isnan(expires_at).all():  # each sighting is an event of its own
            places = np.arange(len(details), dtype=np.int32)
            triples.append(np.where(np.isnan(expires_at)[details], np.int32(-1), places))
        if len(repeats := superseded(triples)):
            self._repeats += len(repeats)
            self._keep(np.delete(np.arange(len(details)), repeats))
        self._next_sweep = max(_FIRST_SWEEP, 4 * len(self._rows[0]))

    def _keep(self, rows: NDArray[np.intp]) -> None:
        self._rows = [array("i", np.asarray(column)[rows].tobytes()) for column in self._rows]

    def _numbered(self) -> Numbered:
        is_head, is_relation, is_tail = self.names_used()
        is_entity = is_head | is_tail
        entity_ids, relation_ids = np.cumsum(is_entity) - 1, 2 * (np.cumsum(is_relation) - 1)
        heads, relations, tails, details = map(np.asarray, self._rows)
        facts = np.empty((len(heads), 3), np.int64)
        facts[:, 0] = entity_ids[heads]
        facts[:, 1] = relation_ids[relations]
        facts[:, 2] = entity_ids[tails]
        columns = None
        if details.any():
            columns = [np.asarray(column)[details] for column in self._details]
            columns[1] = columns[1].astype(np.bool_)
        names = np.array(self.ids.names, object)
        entities, relation_names = names[is_entity].tolist(), names[is_relation].tolist()
        return Numbered(entities, relation_names, list(self._sources), facts, columns)
