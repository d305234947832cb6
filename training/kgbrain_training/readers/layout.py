"""How a table is laid out: its separator, its header and what its columns mean."""

from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from kgbrain_model.errors import InputError
from kgbrain_training.export_format import VERSION_FIELD
from kgbrain_training.readers.contents import LineError
from kgbrain_training.readers.records import (
    LABEL_FIELDS,
    TRIPLE_FIELDS,
    check_distinct,
    field_names,
)
from kgbrain_training.readers.rows import Row, split_rows, tabs_are_quoted

_DELIMITERS = "\t;,"  # the least likely inside a name comes first
_SAMPLE_ROWS = 50
_SAMPLE_CHARACTERS = 1 << 18
_PADDING = "\ufeff\u200b"  # invisible, but no white space to str.strip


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
    # A tab is never part of a name, so one tab outweighs any number of commas.
    if any(sum(map(bool, cells)) > 1 for _, cells in samples["\t"]):
        delimiter = "\t"
    else:
        delimiter = max(samples, key=lambda d: sum(len(row) >= needed for _, row in samples[d]))
    rows = [row for row in samples[delimiter] if not is_comment(row[1])]
    width = max(needed, min((len(cells) for _, cells in rows), default=0))
    _check_columns_are_evident(rows, needed, width)
    extra = [None] * (width - needed)
    return Layout(delimiter, is_quoted(delimiter), [*default_fields, *extra], None)


def _sample(text: str, delimiter: str) -> list[Row]:
    """The first rows that hold anything."""
    # A stray quote in tab-separated text must not hide the rows after it.
    quoted = delimiter != "\t" or tabs_are_quoted(text)
    rows = ((n, list(map(trim, cells))) for n, cells in split_rows(text, delimiter, quoted=quoted))
    sample: list[Row] = []
    with suppress(LineError):  # the wrong delimiter, or an error that the full read reports
        sample.extend(islice((row for row in rows if any(row[1])), _SAMPLE_ROWS))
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


def _check_columns_are_evident(rows: list[Row], needed: int, width: int) -> None:
    """Refuse a table without a header whose first columns are probably not the fact."""
    if not rows:
        return
    line, cells = rows[0]
    advice = "name the columns head, relation and tail"
    named = set(field_names(cells)).intersection(TRIPLE_FIELDS)
    if "relation" in named and len(named) > 1:
        missing = set(TRIPLE_FIELDS).difference(named).pop()
        raise LineError(line, f"the header has no {missing} column; {advice}")
    first_column = [cells[0] for _, cells in rows]
    counts = ([str(start + n) for n in range(len(rows))] for start in (0, 1))
    if width > needed and len(rows) > 1 and first_column in counts:
        raise LineError(line, f"the first column looks like row numbers; {advice} in a header")
