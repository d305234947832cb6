"""A file's bytes as text, a little at a time: whole, it could take four bytes a character."""

import codecs
import re
from collections.abc import Iterator

from kgbrain_model.formats.contents import LineError

# Parsed, a row takes up to 30 times its size, so this bounds what a file can cost beyond its facts.
MAX_ROW_SIZE = 1 << 20
TOO_LONG = f"one row or item is longer than the limit of {MAX_ROW_SIZE:,} characters"

_BLOCK_BYTES = 1 << 13  # so few rows stay in the cache, and are gone before Python collects garbage
_CHECKED_BYTES = 1 << 20
_LINE_END = re.compile(rb"\r\n?|\n")


def check_utf8(data: bytes) -> None:
    start = 0
    while start < len(data):
        end = start + _CHECKED_BYTES
        try:
            start += codecs.utf_8_decode(data[start:end], "strict", end >= len(data))[1]
        except UnicodeDecodeError as error:
            position = start + error.start
            cause = f"byte 0x{data[position]:02x} is not UTF-8; save the file as UTF-8 text"
            raise LineError(_line_at(data, position), cause) from None


def blocks(data: bytes) -> Iterator[str]:
    return map(bytes.decode, byte_blocks(data, _BLOCK_BYTES))


def byte_blocks(data: bytes, size: int) -> Iterator[bytes]:
    """Runs of whole lines. A line ends at LF, CRLF or CR, and nowhere else."""
    start = 0
    while start < len(data):
        line_end = _LINE_END.search(data, start + size)
        end = line_end.end() if line_end else len(data)
        if end - start > size + MAX_ROW_SIZE:
            raise LineError(_line_at(data, start + size), TOO_LONG)
        yield data[start:end]
        start = end


def lines_of(block: str) -> list[str]:
    if "\r" in block:
        block = block.replace("\r\n", "\n").replace("\r", "\n")
    return block.removesuffix("\n").split("\n")


def _line_at(data: bytes, position: int) -> int:
    return data.count(b"\n", 0, position) + 1
