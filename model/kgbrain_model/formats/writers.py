"""Exports that the readers read back without loss."""

import codecs
import csv
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import PurePath
from typing import BinaryIO, Literal, get_args

import orjson

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label, Statement
from kgbrain_model.formats.export_format import VERSION, VERSION_FIELD, guard_cell

Format = Literal["jsonl", "csv", "tsv"]
FORMATS: tuple[Format, ...] = get_args(Format)

_COLUMNS = (*Statement._fields, "inferred", "id", "label", "aliases", VERSION_FIELD)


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
) -> None:
    """Each of `inferred` has its probability as its confidence, and is never read as a fact."""
    records = _records(statements, labels, inferred)
    if format == "jsonl":
        stream.writelines(orjson.dumps(r, option=orjson.OPT_APPEND_NEWLINE) for r in records)
        return
    # Without the byte-order mark, Excel takes a CSV file for the local code page.
    encoding, dialect = ("utf-8-sig", "excel") if format == "csv" else ("utf-8", "excel-tab")
    table = csv.writer(codecs.getwriter(encoding)(stream), dialect)
    table.writerow(_COLUMNS)
    table.writerows(map(_cell, map(record.get, _COLUMNS)) for record in records)


def _records(
    statements: Iterable[Statement], labels: Mapping[str, Label], inferred: Iterable[Statement]
) -> Iterator[dict[str, object]]:
    version = {VERSION_FIELD: VERSION}
    for statement in statements:
        yield _stated_fields(statement) | version
    for statement in inferred:
        yield _stated_fields(statement) | {"inferred": True} | version
    for id, label in labels.items():
        aliases = {"aliases": label.aliases} if label.aliases else {}
        yield {"id": id, "label": label.text, **aliases, **version}


def _stated_fields(statement: Statement) -> dict[str, object]:
    pairs = zip(Statement._fields, statement, strict=True)
    return {name: value for name, value in pairs if value is not None and value is not False}


@lru_cache(maxsize=1 << 16, typed=True)  # names and times repeat
def _cell(value: object) -> str:
    if value is None:
        return ""
    return guard_cell(value if isinstance(value, str) else orjson.dumps(value).decode())
