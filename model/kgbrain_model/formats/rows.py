"""Delimited text to rows of cells."""

import csv
import io
import re
from collections.abc import Iterator

from kgbrain_model.formats.contents import LineError

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

# Tabs or line breaks may lie inside, but both at once mean two stray quotes in different rows.
_QUOTED = r'(?:"(?:[^"\t]|"")*+"|"(?:[^"\r\n]|"")*+")'
_CELL_START, _CELL_END = r"(?<![^\t\r\n]) *+", r" *+(?![^\t\r\n])"
_TWO_QUOTED_CELLS = re.compile(rf"{_CELL_START}{_QUOTED} *+\t *+{_QUOTED}{_CELL_END}")
_CELL_WITH_QUOTE = re.compile(rf'{_CELL_START}(?:({_QUOTED}){_CELL_END}|")')
_REASON_TO_QUOTE = re.compile(r'[",;\t\r\n]')


def lines_of(text: str) -> io.TextIOWrapper:
    """Lines end at LF, CRLF or CR, and nowhere else. (StringIO would take 4 bytes a character.)"""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def split_rows(text: str, delimiter: str, *, quoted: bool) -> Iterator[Row]:
    """Cells keep the spaces around them."""
    if quoted and '"' in text:
        return _quoted_rows(text, delimiter)
    return enumerate((line.rstrip("\r\n").split(delimiter) for line in lines_of(text)), 1)


def tabs_are_quoted(text: str) -> bool:
    """Whether the quotes in tab-separated text are a program's, and not part of the names.

    Programs quote either every cell or only the cells that need it. A lone "Beijing" is neither.
    """
    if '"' not in text:
        return False
    if _TWO_QUOTED_CELLS.search(text, 0, 4096):
        return True
    cells = _CELL_WITH_QUOTE.finditer(text)
    return all(cell[1] and _REASON_TO_QUOTE.search(cell[1][1:-1]) for cell in cells)


def _quoted_rows(text: str, delimiter: str) -> Iterator[Row]:
    # Only a strict reader notices an unclosed quote, but it allows no space after a closed one.
    if '" ' in text:
        text = re.sub(rf'(?<![^{delimiter}\r\n]) *+("(?:[^"]|"")*+") *', r"\1", text)
    reader = csv.reader(lines_of(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = f"a quoted cell is not closed properly ({error}); double any quote inside one"
        raise LineError(line, cause) from None
