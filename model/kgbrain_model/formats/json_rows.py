"""JSON Lines, one JSON list, or one object with lists of nodes and edges."""

import re
from collections.abc import Iterable
from functools import lru_cache
from operator import itemgetter

from kgbrain_model.errors import InputError
from kgbrain_model.formats.collector import Collector
from kgbrain_model.formats.columns import (
    TRIPLE_FIELDS,
    Columns,
    Fields,
    are_of_facts,
    check_distinct,
    field_names,
)
from kgbrain_model.formats.contents import LineError
from kgbrain_model.formats.export_format import VERSION_FIELD
from kgbrain_model.formats.json_stream import JsonStream, TooLongError
from kgbrain_model.formats.records import SharedDetails, add_record, record_of
from kgbrain_model.formats.text import TOO_LONG

_LIST_OF_ROWS = re.compile(rb"\s*\[\s*[\[\]{]")
_EXPECTED = "each line, or each item of one list, must be an object or [head, relation, tail]"
# The lists of node-link JSON, and of an MCP memory server's graph.
_NODE_LISTS, _EDGE_LISTS = ("nodes", "entities"), ("links", "edges", "relations")


def read_json(data: bytes, columns: Columns | None) -> Collector:
    stream, reader = JsonStream(data), _Reader(columns)
    try:
        if _is_graph(data):
            reader.add_graph(stream)
        while _LIST_OF_ROWS.match(data) and stream.peek() == "[":
            reader.add_list(stream.items())
        while stream.peek():
            reader.add(stream.value())
    except InputError as error:
        raise LineError(stream.line, error) from None
    return reader.collector


def _is_graph(data: bytes) -> bool:
    stream = JsonStream(data)
    if stream.peek() != "{":
        return False
    try:
        first = stream.value()
    except InputError as error:
        return isinstance(error, TooLongError)
    assert isinstance(first, dict)
    has_lists = any(isinstance(first.get(key), list) for key in (*_NODE_LISTS, *_EDGE_LISTS))
    return has_lists and not are_of_facts(field_names(list(first)))


class _Reader:
    def __init__(self, columns: Columns | None) -> None:
        self.collector = Collector()
        self._columns = columns
        in_order = columns.fields if columns and not columns.titles else TRIPLE_FIELDS
        self._list_shape = _Shape(self.collector, in_order)
        self._shape = lru_cache(32)(self._shape_of)

    def add_graph(self, stream: JsonStream) -> None:
        lists = 0
        for key in stream.keys():  # noqa: SIM118 (it is no dict)
            if key in (*_NODE_LISTS, *_EDGE_LISTS) and stream.peek() == "[":
                self.add_list(stream.items(), str(key))
                lists += 1
            else:
                stream.value()
        if not lists:
            raise InputError(TOO_LONG)

    def add_list(self, items: Iterable[object], name: str = "") -> None:
        for number, item in enumerate(items, 1):
            try:
                if name in _NODE_LISTS:
                    self._add_node(item)
                else:
                    self.add(_with_relation(item) if name else item)
            except InputError as error:
                raise InputError(f"item {number}{name and ' of ' + name}: {error}") from None

    def add(self, row: object) -> None:
        if isinstance(row, dict):
            self._shape(tuple(row)).add(list(row.values()))
        elif isinstance(row, list) and len(row) == len(self._list_shape.fields):
            self._list_shape.add(row)
        else:
            raise InputError(_EXPECTED)

    def _add_node(self, node: object) -> None:
        """Most nodes have only an id, which their edges give too."""
        if not isinstance(node, dict):
            raise InputError("a node must be an object")
        record = record_of(field_names(list(node)), node.values())
        if record.keys() != {"id"}:
            add_record(self.collector, record)
        if extra := len(node) - len(record):
            self.collector.left_out["attributes of nodes"] += extra

    def _shape_of(self, keys: tuple[str, ...]) -> "_Shape":
        return _Shape(self.collector, field_names(keys, self._columns))


class _Shape:
    """Reads the rows that have these fields, in this order."""

    def __init__(self, collector: Collector, fields: Fields) -> None:
        check_distinct(fields)
        self.fields = fields
        self._collector = collector
        self._number = collector.ids.exact if VERSION_FIELD in fields else collector.ids.__getitem__
        self._details = SharedDetails(collector, fields, lambda value: value)
        wanted = (*TRIPLE_FIELDS, *self._details.fields)
        self._pick = itemgetter(*map(fields.index, wanted)) if are_of_facts(fields) else None

    def add(self, values: list[object]) -> None:
        if self._pick:
            head, relation, tail, *qualifiers = self._pick(values)
            number = self._number
            try:
                details = self._details.number(*qualifiers)
                return self._collector.add(number(head), number(relation), number(tail), details)
            except (InputError, TypeError, AttributeError):
                pass  # no plain fact, or a value is no text: the slower way finds out
        return add_record(self._collector, record_of(self.fields, values))


def _with_relation(edge: object) -> object:
    """NetworkX has no word for the relation. People use the type, or a multigraph's key."""
    if not isinstance(edge, dict) or "relation" in field_names(list(edge)):
        return edge
    names = (edge.get("type"), edge.get("key"))
    relation = next((name for name in names if isinstance(name, str) and not name.isdigit()), None)
    return edge | {"relation": relation}
