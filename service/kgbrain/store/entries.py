"""A batch as entries of the log, and back.

An entry is a JSON object with its `stamp`, the stamp that it `follows`, and any of these:

    entities, relations    names, which take the next ids
    rows                   columns of facts by id, with their details and revisions
    labels                 [name, [text, aliases, description] or null]
    definitions            [kind, id, JSON or null]

A column whose values are all the same is written as that one value.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from kgbrain.knowledge import Batch
from kgbrain.knowledge.labels import label_from_json
from kgbrain.store.log import Commit, Head, Store, new_stamp
from kgbrain_model.facts import Label
from kgbrain_model.graph.mapped import Column
from kgbrain_model.graph.names import MISSING, Names
from kgbrain_model.graph.strings import Strings, pack
from kgbrain_model.statements import Details

ITEMS_AN_ENTRY = 5_000
ENTRY_WEIGHT = 4  # an entry takes as much room and time as a few rows more

_TYPES: dict[str, Any] = {
    **dict.fromkeys(("head", "relation", "tail", "revision"), np.int64),
    **{name: plain.dtype for name, plain in Details.plain(0)._asdict().items()},
}


def commit_of(batch: Batch, before: Head, onto: Head) -> Commit:
    """Adds the batch to the log that `onto` describes, which has the revision to reach."""
    entries, stamp = [], onto.stamp
    for part in _parts(batch):
        follows, stamp = stamp, new_stamp()
        entry = {"follows": follows, "stamp": stamp, **part}
        entries.append(orjson.dumps(entry, option=orjson.OPT_SERIALIZE_NUMPY))
    after = onto._replace(
        stamp=stamp,
        entries=onto.entries + len(entries),
        weight=onto.weight + batch.size + ENTRY_WEIGHT * len(entries),
    )
    return Commit(before, after, entries)


def _parts(batch: Batch) -> Iterator[dict[str, Any]]:
    entities, relations = batch.new_entities, batch.new_relations
    labels = [(name, label and tuple(label)) for name, label in batch.labels.items()]
    definitions = [(*key, definition) for key, definition in batch.definitions.items()]
    longest = max(map(len, (entities, relations, batch.facts, labels, definitions)))
    for start in range(0, longest, ITEMS_AN_ENTRY):
        some = slice(start, start + ITEMS_AN_ENTRY)
        part = {
            "entities": entities[some],
            "relations": relations[some],
            "rows": _rows(batch, some) if start < len(batch.facts) else None,
            "labels": labels[some],
            "definitions": definitions[some],
        }
        yield {key: items for key, items in part.items() if items}


def _rows(batch: Batch, some: slice) -> dict[str, Any]:
    heads, relations, tails = batch.facts[some].T
    details, sources = batch.details.take(some), []
    if details.source.max() != MISSING:  # they are numbered afresh in each entry
        ids = np.unique(details.source[details.source != MISSING])
        numbers = np.where(details.source == MISSING, MISSING, np.searchsorted(ids, details.source))
        details, sources = details._replace(source=numbers), batch.sources.ordered.take(ids)
    columns = {
        "head": heads,
        "relation": relations >> 1,
        "tail": tails,
        "revision": batch.revisions[some] - np.arange(len(heads)),  # less the row's place
        **details._asdict(),
    }
    written = {name: _one_or_all(column) for name, column in columns.items()}
    return {"count": len(heads), "sources": sources, **written}


def _one_or_all(column: NDArray[Any]) -> object:
    """orjson writes NaN as null."""
    column = np.ascontiguousarray(column)
    return column.item(0) if column.tobytes() == column[:1].tobytes() * len(column) else column


class _Gathering:
    """Entries, joined into one batch."""

    def __init__(self) -> None:
        self._entities, self._relations, self._sources = Strings(), Strings(), Names()
        self._columns = {name: Column(np.empty(0, kind)) for name, kind in _TYPES.items()}
        self._labels: dict[str, Label | None] = {}
        self._definitions: dict[tuple[str, str], Any] = {}

    def add(self, entry: dict[str, Any]) -> None:
        for key, names in (("entities", self._entities), ("relations", self._relations)):
            if key in entry:
                names.extend(pack(entry[key]))
        if "rows" in entry:
            self._add_rows(entry["rows"])
        for name, fields in entry.get("labels", ()):
            self._labels[name] = label_from_json(fields)
        for kind, id, definition in entry.get("definitions", ()):
            self._definitions[kind, id] = definition

    def batch(self) -> Batch:
        values = {name: column.values for name, column in self._columns.items()}
        return Batch(
            new_entities=self._entities,
            new_relations=self._relations,
            facts=np.column_stack([values["head"], 2 * values["relation"], values["tail"]]),
            details=Details._make(values[name] for name in Details._fields),
            sources=self._sources,
            revisions=values["revision"],
            labels=self._labels,
            definitions=self._definitions,
        )

    def _add_rows(self, rows: dict[str, Any]) -> None:
        count = rows["count"]
        rows["revision"] = rows["revision"] + np.arange(count)
        if rows["sources"]:
            rows["source"] = np.append(self._sources.add(pack(rows["sources"])), MISSING)[
                rows["source"]
            ]
        for name, column in self._columns.items():
            column.resize(column.size + count)
            column.values[-count:] = rows[name]  # numpy reads None as NaN


def read_after(store: Store, since: Head) -> tuple[Batch, Head] | None:
    """All that follows, up to the head. None if the log is not the one that `since` was of."""
    gathered, place, stamp = _Gathering(), since.entries, since.stamp
    while True:
        head, entries = store.read(place)
        for text in entries:
            entry = orjson.loads(text)
            if entry["follows"] != stamp:
                return None
            gathered.add(entry)
            place, stamp = place + 1, entry["stamp"]
        if stamp == head.stamp:
            return gathered.batch(), head
        if not entries:
            return None
