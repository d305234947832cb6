"""Exports that the readers read back without loss."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import PurePath
from typing import Any, BinaryIO, Literal, Protocol, get_args

import numpy as np
import orjson
from numpy.typing import NDArray

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Interval, Label, Statement
from kgbrain_model.formats.export_format import (
    DEFINITION_FIELDS,
    INTERVAL_KIND,
    VERSION,
    VERSION_FIELD,
    guard_cell,
)
from kgbrain_model.graph.names import Names
from kgbrain_model.statements import Details, Statements

Format = Literal["jsonl", "csv", "tsv"]
FORMATS: tuple[Format, ...] = get_args(Format)

Record = dict[str, object]  # holds only the fields that have a value

_TRIPLE = Statement._fields[:3]
# Columns join at the end, since programs may read the earlier ones by their places.
_COLUMNS = (
    *Statement._fields,
    "inferred",
    "id",
    "label",
    "aliases",
    VERSION_FIELD,
    "description",
    *DEFINITION_FIELDS,
)
_ROWS_AT_ONCE = 20_000


class _Syntax(Protocol):
    """A fact's row is its three names, each as `name` gives it, and then the rest."""

    header: bytes
    before: tuple[str, str, str]  # what stands before each of the three names

    def name(self, name: str) -> str: ...
    def rest(self, record: Record) -> str: ...
    def row(self, record: Record) -> str: ...


class _JsonLines:
    header = b""
    before = '{"head":', ',"relation":', ',"tail":'

    def name(self, name: str) -> str:
        return orjson.dumps(name).decode()

    def rest(self, record: Record) -> str:
        return "," + self.row(record)[1:]

    def row(self, record: Record) -> str:
        return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE).decode()


class _Table:
    def __init__(self, delimiter: str, opening: bytes = b"") -> None:
        self.header = opening + f"{delimiter.join(_COLUMNS)}\r\n".encode()
        self.before = "", delimiter, delimiter
        self._delimiter = delimiter
        self._needs_quotes = re.compile(rf'["\r\n{delimiter}]').search

    def name(self, name: str) -> str:
        cell = guard_cell(name)
        return '"{}"'.format(cell.replace('"', '""')) if self._needs_quotes(cell) else cell

    def rest(self, record: Record) -> str:
        return self.row(record)[len(_TRIPLE) - 1 :]  # its first cells are empty

    def row(self, record: Record) -> str:
        cells = [self._cell(record[column]) if column in record else "" for column in _COLUMNS]
        return self._delimiter.join(cells) + "\r\n"

    def _cell(self, value: object) -> str:
        return self.name(value if isinstance(value, str) else orjson.dumps(value).decode())


_SYNTAXES: dict[Format, _Syntax] = {
    "jsonl": _JsonLines(),
    # Without the byte-order mark, Excel takes a CSV file for the local code page.
    "csv": _Table(",", codecs.BOM_UTF8),
    "tsv": _Table("\t"),
}


def format_of(filename: str) -> Format:
    """The format that a name such as facts.csv or facts.jsonl.gz asks for."""
    suffix = PurePath(filename.lower().removesuffix(".gz")).suffix[1:]
    if suffix not in FORMATS:
        raise InputError(f"{filename}: an export's name must end in .jsonl, .csv or .tsv")
    return suffix


def write_facts(
    statements: Iterable[Statement],
    labels: Mapping[str, Label],
    stream: BinaryIO,
    format: Format = "jsonl",
    inferred: Iterable[Statement] = (),
    definitions: Mapping[str, Mapping[str, object]] | None = None,  # by kind, then by id
    history: Iterable[Interval] = (),
) -> None:
    """Each of `inferred` has its probability as its confidence, and is never read as a fact."""
    syntax = _SYNTAXES[format]
    stream.write(syntax.header)
    for rows in _fact_rows(Statements.of(statements), syntax):
        stream.write(rows.encode())
    records = _other_records(labels, inferred), _defined(definitions or {}), map(_past, history)
    others = map(syntax.row, chain(*records))
    while rows := "".join(islice(others, _ROWS_AT_ONCE)):
        stream.write(rows.encode())


def _fact_rows(statements: Statements, syntax: _Syntax) -> Iterator[str]:
    """Many rows at a time. Each name is escaped once, and so are the details that rows share."""
    entities = _escaped(statements.vocabulary.entities, syntax.name)
    before_head, before_relation, before_tail = syntax.before
    relations = _escaped(
        statements.vocabulary.relations,
        lambda name: before_relation + syntax.name(name) + before_tail,
    )
    for start in range(0, len(statements), _ROWS_AT_ONCE):
        some = statements[start : start + _ROWS_AT_ONCE]
        starts_run = _starts_run(some.details)
        runs = zip(*some.details.take(starts_run).as_lists(some.sources), strict=True)
        rests = [syntax.rest(_record(Statement._fields[3:], details)) for details in runs]
        pieces = np.empty((len(some), 5), object)
        pieces[:, 0] = before_head
        pieces[:, 1] = entities[some.facts[:, 0]]
        pieces[:, 2] = relations[some.facts[:, 1] >> 1]
        pieces[:, 3] = entities[some.facts[:, 2]]
        pieces[:, 4] = np.array(rests, object)[np.cumsum(starts_run) - 1]
        yield "".join(pieces.ravel().tolist())


def _escaped(names: Names, escape: Callable[[str], str]) -> NDArray[np.object_]:
    return np.fromiter(map(escape, names), object, len(names))


def _starts_run(details: Details) -> NDArray[np.bool_]:
    """Whether each row's details differ from those of the row before."""
    starts: NDArray[np.bool_] = np.arange(len(details.denied)) == 0
    columns: tuple[NDArray[Any], ...] = details
    for column in columns:
        bits = column.view(f"u{column.itemsize}")  # so that NaN equals NaN
        starts[1:] |= bits[1:] != bits[:-1]
    return starts


def _other_records(labels: Mapping[str, Label], inferred: Iterable[Statement]) -> Iterator[Record]:
    for statement in inferred:
        yield _record((*Statement._fields, "inferred"), (*statement, True))
    for id, (text, aliases, description) in labels.items():
        fields = "id", "label", "aliases", "description"
        yield _record(fields, (id, text, aliases or None, description))


def _defined(definitions: Mapping[str, Mapping[str, object]]) -> Iterator[Record]:
    for kind, of_kind in sorted(definitions.items()):
        for id, definition in sorted(of_kind.items()):
            yield _record(("id", *DEFINITION_FIELDS), (id, kind, definition))


def _past(interval: Interval) -> Record:
    fields = *Statement._fields[1:-1], "last_seen", "first_seen"
    head, *values = interval.latest
    rest = _stated(fields, (*values, interval.first_seen))
    return _record(("id", *DEFINITION_FIELDS), (head, INTERVAL_KIND, rest))


def _record(fields: Iterable[str], values: Iterable[object]) -> Record:
    return _stated(fields, values) | {VERSION_FIELD: VERSION}


def _stated(fields: Iterable[str], values: Iterable[object]) -> Record:
    pairs = zip(fields, values, strict=True)
    return {field: value for field, value in pairs if value is not None and value is not False}
