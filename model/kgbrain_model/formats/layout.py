"""How a table is laid out: its separator, its header and what its columns mean."""

import re
from contextlib import suppress
from typing import NamedTuple

from kgbrain_model.errors import InputError
from kgbrain_model.formats.contents import LineError
from kgbrain_model.formats.export_format import VERSION_FIELD
from kgbrain_model.formats.records import (
    LABEL_FIELDS,
    TRIPLE_FIELDS,
    check_distinct,
    field_names,
)
from kgbrain_model.formats.rows import Row, split_rows, tabs_are_quoted

_DELIMITERS = "\t;,"  # the least likely inside a name comes first
_SAMPLE_ROWS = 50
_SAMPLE_CHARACTERS = 1 << 18
_PADDING = "\ufeff\u200b"  # invisible, but no white space to str.strip
_RELATION_TITLE = re.compile(r"(rel(ation(ship)?)?|predicate|edge)([ _]?(id|name|type))?", re.I)
_INITIALS = ({"h", "r", "t"}, {"s", "p", "o"})


class Layout(NamedTuple):
    delimiter: str
    quoted: bool
    fields: list[str | None]  # of each column; None for an extra one
    header: Row | None


def trim(cell: str) -> str:
    return cell.strip().strip(_PADDING).strip()


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and (cells[0].startswith("# ") or not any(cells[1:]))


def find_layout(text: str, *, csv_quoting: bool, default_fields: tuple[str, ...]) -> Layout:
    """`default_fields` are the columns of a table that has no header."""
    start = text[:_SAMPLE_CHARACTERS]
    samples = {delimiter: _sample(start, delimiter) for delimiter in _DELIMITERS}

    def is_quoted(delimiter: str) -> bool:
        return csv_quoting or delimiter != "\t" or tabs_are_quoted(text)

    for delimiter, rows in samples.items():
        if header := _find_header(rows):
            fields = field_names(header[1])
            return Layout(
                delimiter, VERSION_FIELD in fields or is_quoted(delimiter), fields, header
            )

    needed = len(default_fields)
    data = {d: [row for row in rows if not is_comment(row[1])] for d, rows in samples.items()}

    def fit(delimiter: str) -> list[int]:
        return [sum(len(cells) >= least for _, cells in data[delimiter]) for least in (needed, 2)]

    # A tab is never part of a name, so one in the first row outweighs any number of commas.
    opens_with_tabs = any(sum(map(bool, cells)) > 1 for _, cells in data["\t"][:1])
    delimiter = "\t" if opens_with_tabs else max(data, key=fit)
    rows = data[delimiter]
    width = max(needed, min((len(cells) for _, cells in rows), default=0))
    if rows and (doubt := _doubt(rows, default_fields, width)):
        raise LineError(rows[0][0], f"{doubt}; a header must name {', '.join(default_fields)}")
    extra = [None] * (width - needed)
    return Layout(delimiter, is_quoted(delimiter), [*default_fields, *extra], None)


def _sample(text: str, delimiter: str) -> list[Row]:
    """The first rows that hold anything. Comments come on top of their number."""
    # A stray quote in tab-separated text must not hide the rows after it.
    quoted = delimiter != "\t" or tabs_are_quoted(text)
    rows = ((n, list(map(trim, cells))) for n, cells in split_rows(text, delimiter, quoted=quoted))
    sample: list[Row] = []
    wanted = _SAMPLE_ROWS
    with suppress(LineError):  # the wrong delimiter, or an error that the full read reports
        for line, cells in rows:
            if any(cells):
                sample.append((line, cells))
                wanted -= not is_comment(cells)
            if not wanted:
                break
    return sample


def _find_header(rows: list[Row]) -> Row | None:
    for position, (line, cells) in enumerate(rows):
        titles = [cells[0].lstrip("# "), *cells[1:]]
        fields = field_names(titles)
        of_facts = set(TRIPLE_FIELDS) <= set(fields)
        if not of_facts and not set(LABEL_FIELDS) <= set(fields):
            continue
        data_above = [n for n, above in rows[:position] if _is_data(above, len(cells))]
        if data_above and not of_facts:
            continue  # a fact about "id" and "name"
        if data_above:
            cause = f"this row stands above the header on line {line}; move or remove it"
            raise LineError(data_above[0], cause)
        try:
            check_distinct(fields)
        except InputError as error:
            raise LineError(line, error) from None
        return line, titles
    return None


def _is_data(cells: list[str], width: int) -> bool:
    """As opposed to a title, which has fewer cells, or is a sentence that commas cut up."""
    is_sentence = all(" " in cell for cell in cells[:2])
    return len(cells) == width and all(cells) and not is_sentence and not is_comment(cells)


def _doubt(rows: list[Row], fields: tuple[str, ...], width: int) -> str | None:
    """Why a table without a header that we know probably does not hold `fields` in that order."""
    first, *others = (cells for _, cells in rows)
    named = set(field_names(first)).intersection(fields)
    if len(named) == len(fields) - 1:
        return f"the header has no {set(fields).difference(named).pop()} column"
    if fields == TRIPLE_FIELDS and others:
        initials = {cell.lower() for cell in first[:3]} in _INITIALS
        titles = set(first[:3] if initials else filter(_RELATION_TITLE.fullmatch, first))
        if titles and all(map(titles.isdisjoint, others)):  # as names, they would recur
            return "this row looks like a header, but its titles are unknown"
    if width > len(fields) and others:
        counts = ([str(start + n) for n in range(len(rows))] for start in (0, 1))
        if [cells[0] for _, cells in rows] in counts:
            return "the first column looks like row numbers"
    return None
