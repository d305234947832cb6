"""JSON Lines: one object, or one [head, relation, tail] list, on each line."""

from collections.abc import Iterable

from kgbrain_model.errors import InputError
from kgbrain_training.readers.contents import Collector, FileContents, LineError
from kgbrain_training.readers.records import (
    TRIPLE_FIELDS,
    add_record,
    check_distinct,
    field_names,
    parse_json,
)


def read_json_lines(lines: Iterable[str]) -> FileContents:
    collector = Collector()
    keys: tuple[str, ...] = ()
    fields: list[str | None] = []
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            row = _object(line)
            if tuple(row) != keys:
                keys = tuple(row)
                fields = field_names(keys)
                check_distinct(fields)
            pairs = zip(fields, row.values(), strict=True)
            add_record(collector, {f: value for f, value in pairs if f and value not in (None, "")})
        except InputError as error:
            raise LineError(number, error) from None
    return collector.contents()


def _object(line: str) -> dict[str, object]:
    expected = "each line must hold one object, or one [head, relation, tail] list"
    try:
        row = parse_json(line)
    except InputError as error:
        raise InputError(f"{error}; {expected}") from None
    if isinstance(row, list) and len(row) == 3:
        return dict(zip(TRIPLE_FIELDS, row, strict=True))
    if not isinstance(row, dict):
        raise InputError(expected)
    return row
