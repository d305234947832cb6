"""Delimited text to rows of cells."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kgbrain_model.formats.contents import LineError
from kgbrain_model.formats.text import MAX_ROW_SIZE, TOO_LONG, blocks, lines_of

# Tabs or line breaks may lie inside, but both at once mean two stray quotes in different rows.
_QUOTED = r'(?:"(?:[^"\t]|"")*+"|"(?:[^"\r\n]|"")*+")'
_CELL_START, _CELL_END = r"(?<![^\t\r\n]) *+", r" *+(?![^\t\r\n])"
_TWO_QUOTED_CELLS = re.compile(rf"{_CELL_START}{_QUOTED} *+\t *+{_QUOTED}{_CELL_END}".encode())
_CELL_WITH_QUOTE = re.compile(rf'{_CELL_START}(?:({_QUOTED}){_CELL_END}|")'.encode())
_REASON_TO_QUOTE = re.compile(rb'[",;\t\r\n]')


class Row(NamedTuple):
    line: int  # on which it starts
    cells: list[str]


class Batch(NamedTuple):
    """Some rows that follow each other. Cells keep the spaces around them."""

    lines: Sequence[int]
    cells: list[list[str]]

    def rows(self) -> Iterator[Row]:
        return map(Row, self.lines, self.cells)


def split_rows(data: bytes, delimiter: str, *, quoted: bool) -> Iterator[Batch]:
    """A space as the delimiter stands for any run of spaces."""
    split = plain_rows if is_plain(data, delimiter, quoted=quoted) else _quoted_rows
    return split(data, delimiter)


def is_plain(data: bytes, delimiter: str, *, quoted: bool) -> bool:
    """Whether each delimiter ends a cell, and each line is a row."""
    return delimiter != " " and not (quoted and b'"' in data)


def tabs_are_quoted(data: bytes) -> bool:
    """Whether the quotes in tab-separated text are a program's, and not part of the names.

    Programs quote either every cell or only the cells that need it. A lone "Beijing" is neither.
    """
    if b'"' not in data:
        return False
    if _TWO_QUOTED_CELLS.search(data, 0, 4096):
        return True
    cells = _CELL_WITH_QUOTE.finditer(data)
    return all(cell[1] and _REASON_TO_QUOTE.search(cell[1][1:-1]) for cell in cells)


def plain_rows(data: bytes, delimiter: str, line: int = 1) -> Iterator[Batch]:
    for block in blocks(data):
        cells = [text.split(delimiter) for text in lines_of(block)]
        yield Batch(range(line, line + len(cells)), cells)
        line += len(cells)


def _quoted_rows(data: bytes, delimiter: str) -> Iterator[Batch]:
    lines: list[int] = []
    rows: list[list[str]] = []
    line = 1
    unbatched = 0  # characters that were read since the last batch

    def feed() -> Iterator[str]:
        nonlocal unbatched
        for block in blocks(_without_spaces_after_quotes(data, delimiter)):
            if unbatched > MAX_ROW_SIZE:
                raise LineError(line, TOO_LONG)
            unbatched += len(block)
            yield from io.StringIO(block, newline="")

    reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            lines.append(line)
            rows.append(cells)
            line = reader.line_num + 1
            if unbatched:
                yield Batch(lines, rows)
                lines, rows, unbatched = [], [], 0
    except csv.Error as error:
        yield Batch(lines, rows)
        cause = f"a quoted cell is not closed properly ({error}); double any quote inside one"
        raise LineError(line, cause) from None
    yield Batch(lines, rows)


def _without_spaces_after_quotes(data: bytes, delimiter: str) -> bytes:
    """Only a strict reader notices an unclosed quote, but it allows no space after a closed one."""
    if delimiter == " " or b'" ' not in data:
        return data
    kept, start = io.BytesIO(), 0
    for cell in re.finditer(rf'(?<![^{delimiter}\r\n]) *+"(?:[^"]|"")*+"( *)'.encode(), data):
        if cell[1]:
            kept.write(data[start : cell.start(1)])
            start = cell.end()
    kept.write(data[start:])
    return kept.getvalue()
