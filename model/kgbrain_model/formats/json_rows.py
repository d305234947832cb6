"""JSON Lines, or one JSON list. A row is an object, or a [head, relation, tail] list."""

import re
from collections.abc import Iterator
from typing import cast

from kgbrain_model.errors import InputError
from kgbrain_model.formats.contents import Collector, FileContents, LineError
from kgbrain_model.formats.records import (
    TRIPLE_FIELDS,
    add_record,
    check_distinct,
    field_names,
    parse_json,
)
from kgbrain_model.formats.rows import lines_of

_LIST_OF_ROWS = re.compile(r"\s*\[\s*[\[\]{]")
_EXPECTED = "each line, or each item of one list, must be an object or [head, relation, tail]"


def read_json(text: str) -> FileContents:
    collector = Collector()
    in_list = bool(_LIST_OF_ROWS.match(text))
    keys: tuple[str, ...] = ()
    fields: list[str | None] = []
    for number, value in _items(text) if in_list else _lines(text):
        try:
            row = _object(value)
            if tuple(row) != keys:
                keys = tuple(row)
                fields = field_names(keys)
                check_distinct(fields)
            pairs = zip(fields, row.values(), strict=True)
            add_record(collector, {f: value for f, value in pairs if f and value not in (None, "")})
        except InputError as error:
            if in_list:
                raise InputError(f"item {number}: {error}") from None
            raise LineError(number, error) from None
    return collector.contents()


def _items(text: str) -> Iterator[tuple[int, object]]:
    return enumerate(cast(list[object], parse_json(text)), 1)


def _lines(text: str) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(lines_of(text), 1):
        try:
            if not line.isspace():
                yield number, parse_json(line.rstrip())
        except InputError as error:
            raise LineError(number, f"{error}; {_EXPECTED}") from None


def _object(row: object) -> dict[str, object]:
    if isinstance(row, list) and len(row) == 3:
        return dict(zip(TRIPLE_FIELDS, row, strict=True))
    if not isinstance(row, dict):
        raise InputError(_EXPECTED)
    return row
