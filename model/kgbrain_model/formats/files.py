"""From a file's name and bytes to the reader for its format."""

import gzip
import io
import sys
import zlib
from pathlib import Path, PurePath

from kgbrain_model.errors import InputError
from kgbrain_model.formats.contents import FileContents, LineError
from kgbrain_model.formats.json_rows import read_json
from kgbrain_model.formats.rdf import read_rdf
from kgbrain_model.formats.records import LABEL_FIELDS, TRIPLE_FIELDS
from kgbrain_model.formats.table import read_table

LABEL_FILES = ("labels", "relation_labels")  # as tables, these have the columns id and label

_FORMATS = {
    **dict.fromkeys(("", ".tsv", ".tab", ".txt"), "tsv"),
    ".csv": "csv",
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    ".nt": "nt",
    ".ttl": "ttl",
    **dict.fromkeys((".rdf", ".owl", ".xml"), "rdf"),
}
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_BASE_BYTES, _GZIP_RATIO = 16 << 20, 200  # real graphs shrink by a factor of 5 to 50


def read_file(path: Path) -> FileContents:
    """Everything in the file, or an InputError that gives file, line and cause."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    return read_bytes(data, str(path))


def read_bytes(data: bytes, filename: str, *, max_bytes: int = sys.maxsize) -> FileContents:
    """`filename` tells the format and is never opened. `max_bytes` counts unpacked bytes."""
    try:
        return _read(data, PurePath(filename).name, max_bytes)
    except InputError as error:
        separator = "," if isinstance(error, LineError) else ":"
        raise InputError(f"{filename}{separator} {error}") from None


def stem_and_format(filename: str) -> tuple[str, str | None]:
    """("train", "tsv") for train.TXT.gz. The format is None where no reader fits."""
    name = PurePath(filename.lower().removesuffix(".gz"))
    return name.stem, _FORMATS.get(name.suffix)


def _read(data: bytes, filename: str, max_bytes: int) -> FileContents:
    stem, format = stem_and_format(filename)
    if format is None:
        suffixes = " ".join(filter(None, _FORMATS))
        raise InputError(f"unknown format; the name must end in one of {suffixes}, or that and .gz")
    if data.startswith(_GZIP_MAGIC):
        max_bytes = min(max_bytes, _GZIP_BASE_BYTES + _GZIP_RATIO * len(data))
        data = _unpack(data, max_bytes)
    if len(data) > max_bytes:
        raise InputError(f"holds more than the limit of {max_bytes:,} bytes")
    text = _decode(data)
    if format in ("tsv", "csv"):
        fields = LABEL_FIELDS if stem in LABEL_FILES else TRIPLE_FIELDS
        return read_table(text, csv_quoting=format == "csv", default_fields=fields)
    if format == "json":
        return read_json(text)
    if format == "rdf" and not text.lstrip().startswith("<"):  # .owl is used for Turtle too
        format = "ttl"
    return read_rdf(text, filename, format)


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


def _decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"byte 0x{error.object[error.start]:02x} is not UTF-8; save the file as UTF-8 text"
        raise LineError(line, cause) from None
