"""From a file's name and bytes to the reader for its format."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from kgbrain_model.errors import InputError
from kgbrain_model.formats import openke
from kgbrain_model.formats.columns import TRIPLE_FIELDS, Columns
from kgbrain_model.formats.contents import FileContents, LineError
from kgbrain_model.formats.isolation import cap_resources, read_in_child
from kgbrain_model.formats.json_rows import read_json
from kgbrain_model.formats.layout import Table
from kgbrain_model.formats.table import read_table
from kgbrain_model.formats.text import check_utf8

# What the tables of these names hold, if they have no header.
LABEL_FILES = {
    "labels": ("id", "label"),
    "relation_labels": ("id", "label"),
    "descriptions": ("id", "description"),
}

_RDF_SYNTAXES = {
    **{f".{syntax}": syntax for syntax in ("nt", "nq", "ttl", "trig", "jsonld")},
    **dict.fromkeys((".rdf", ".owl", ".xml"), "rdf"),
}
_FORMATS = {
    **dict.fromkeys(("", ".tsv", ".tab", ".txt"), "tsv"),
    ".csv": "csv",
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    ".json": "json",
    **_RDF_SYNTAXES,
}
_JSON_LD_KEY = re.compile(rb'"@(context|graph|id)"\s*:')
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_BASE_BYTES, _GZIP_RATIO = 16 << 20, 200  # real graphs shrink by a factor of 5 to 50
_SMALL_UPLOAD = 1 << 17  # bytes; no step in reading one holds the GIL for long


class _File(NamedTuple):
    data: bytes
    name: str
    columns: Columns | None
    max_bytes: int  # once unpacked


def read_file(path: Path, columns: Columns | None = None) -> FileContents:
    """Everything in the file, or an InputError that gives file, line and cause."""
    if openke.is_split(path.name):
        return _read_openke(path, columns)
    return read_bytes(_bytes_of(path), str(path), columns)


def read_bytes(
    data: bytes, filename: str, columns: Columns | None = None, *, max_bytes: int = sys.maxsize
) -> FileContents:
    """`filename` tells the format and is never opened. `max_bytes` counts unpacked bytes."""
    with _blaming(filename):
        return _read(_File(data, PurePath(filename).name, columns, max_bytes), in_child=False)


def read_upload(
    data: bytes, filename: str, columns: Columns | None = None, *, max_bytes: int = sys.maxsize
) -> FileContents:
    """As `read_bytes`, for a process whose other threads must go on answering."""
    file = _File(data, PurePath(filename).name, columns, max_bytes)
    is_small = len(data) <= _SMALL_UPLOAD and not data.startswith(_GZIP_MAGIC)
    with _blaming(filename):
        contents = _read(file, in_child=False) if is_small else _read_in_child(file)
    _ = contents.statements  # made here, and not in the thread that answers
    return contents


def stem_and_format(filename: str) -> tuple[str, str | None]:
    """("train", "tsv") for train.TXT.gz. The format is None where no reader fits."""
    name = PurePath(filename.lower().removesuffix(".gz"))
    return name.stem, _FORMATS.get(name.suffix)


@contextmanager
def _blaming(filename: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        separator = "," if isinstance(error, LineError) else ":"
        raise InputError(f"{filename}{separator} {error}") from None


def _bytes_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _read_in_child(file: _File) -> FileContents:
    return read_in_child(partial(_read, file, in_child=True))


def _read(file: _File, *, in_child: bool) -> FileContents:
    stem, format = stem_and_format(file.name)
    if format is None:
        suffixes = " ".join(filter(None, _FORMATS))
        raise InputError(f"unknown format; the name must end in one of {suffixes}, or that and .gz")
    if openke.is_part(file.name):
        raise InputError("is one part of an OpenKE folder; give the folder to `kgbrain import`")
    data = _text_bytes(file.data, file.max_bytes)
    if format in ("tsv", "csv"):
        fields = LABEL_FILES.get(stem, TRIPLE_FIELDS)
        return read_table(Table(data, format == "csv", fields, file.columns)).contents()
    if format == "json" and _JSON_LD_KEY.search(data, 0, 1 << 12):
        format = "jsonld"
    if format in ("json", "jsonl"):
        return read_json(data, file.columns).contents()
    if file.columns:
        raise InputError("is RDF, which has no columns; leave out --columns")
    if not in_child:
        return _read_in_child(file)
    from kgbrain_model.formats.rdf import read_rdf

    cap_resources(len(data))
    return read_rdf(data, file.name, format).contents()


def _read_openke(split: Path, columns: Columns | None) -> FileContents:
    names = []
    for path in map(split.with_name, openke.NAME_FILES):
        data = _bytes_of(path)
        with _blaming(path):
            names.append(openke.read_names(_text_bytes(data)))
    data = _bytes_of(split)
    with _blaming(split):
        return openke.read_split(_text_bytes(data), names[0], names[1], columns).contents()


def _text_bytes(data: bytes, max_bytes: int = sys.maxsize) -> bytes:
    """Unpacked, and valid UTF-8 with no byte-order mark."""
    if data.startswith(_GZIP_MAGIC):
        max_bytes = min(max_bytes, _GZIP_BASE_BYTES + _GZIP_RATIO * len(data))
        data = _unpack(data, max_bytes)
    if len(data) > max_bytes:
        raise InputError(f"holds more than the limit of {max_bytes:,} bytes")
    check_utf8(data)
    return data.removeprefix(codecs.BOM_UTF8)


def _unpack(data: bytes, max_bytes: int) -> bytes:
    """Stops soon after `max_bytes`."""
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            while unpacked.tell() <= max_bytes and (chunk := stream.read(1 << 20)):
                unpacked.write(chunk)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the gzip data is damaged: {error}") from None
    return unpacked.getvalue()
