"""TSV and CSV."""

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Statement
from kgbrain_model.formats.contents import Collector, FileContents, Ids, LineError
from kgbrain_model.formats.export_format import VERSION_FIELD, unguard_cell
from kgbrain_model.formats.layout import Layout, find_layout, is_comment, trim
from kgbrain_model.formats.records import FALSE_MARKS, LABEL_FIELDS, TRIPLE_FIELDS, add_record
from kgbrain_model.formats.rows import split_rows

_MARKS = {*FALSE_MARKS, "1", "1.0", "+1", "true", ""}


class _CellIds(dict[str, str]):
    """A cell as it stands in the file, to its id."""

    def __init__(self, ids: Ids) -> None:
        self._ids = ids

    def __missing__(self, cell: str) -> str:
        name = self[cell] = self._ids[trim(cell)]
        return name


def read_table(text: str, *, csv_quoting: bool, default_fields: tuple[str, ...]) -> FileContents:
    layout = find_layout(text, csv_quoting=csv_quoting, default_fields=default_fields)
    collector = Collector()
    rows = split_rows(text, layout.delimiter, quoted=layout.quoted)
    header_line, header = layout.header or (0, [""])
    if layout.header:
        for line, cells in rows:
            if line == header_line:
                break
            if any(map(trim, cells)):
                collector.left_out["title rows"] += 1

    plain = tuple(layout.fields) == TRIPLE_FIELDS
    untitled = not layout.header and default_fields == TRIPLE_FIELDS
    fourth_cells: dict[str, int] = {}  # each with its first line
    ids, add, first_title = _CellIds(collector.ids), collector.statements.append, header[0]
    for line, cells in rows:
        if plain:  # the hot path; whatever it passes over gets a closer look below
            try:
                head, relation, tail = cells
                head = ids[head]
                if head != first_title and head[0] != "#":
                    add(Statement(head, ids[relation], ids[tail]))
                    continue
            except (ValueError, InputError):
                pass
        if untitled and len(cells) > 3 and not is_comment(cells):
            fourth_cells.setdefault(trim(cells[3]).lower(), line)
        try:
            _add_row(collector, layout, cells)
        except InputError as error:
            opening = plain and not (layout.header or collector.statements or any(cells[1:]))
            advice = "; a title needs a header below it" if opening else ""
            raise LineError(line, f"{error}{advice}") from None
    if fourth_cells.keys() <= _MARKS and (false := fourth_cells.keys() & FALSE_MARKS):
        raise LineError(
            min(fourth_cells[mark] for mark in false),
            "the fourth column seems to mark false facts, as confidence or denied would; "
            f"a header must name {', '.join(TRIPLE_FIELDS)}",
        )
    return collector.contents()


def _add_row(collector: Collector, layout: Layout, cells: list[str]) -> None:
    fields = layout.fields
    record = {field: cell for field, cell in zip(fields, cells, strict=False) if field and cell}
    if trim(record.get(VERSION_FIELD, "")).isdigit():  # an export's cells are exact
        record = {field: unguard_cell(cell) for field, cell in record.items()}
    else:
        cells = list(map(trim, cells))
        if not any(cells):
            return
        if layout.header and cells == layout.header[1]:
            collector.left_out["repeated headers"] += 1
            return
        # "# of legs<TAB>is<TAB>4" is a fact, but a comment may well hold two commas.
        if is_comment(cells) and not (layout.delimiter == "\t" and any(cells[1:])):
            collector.left_out["comment lines"] += 1
            return
        record = {field: cell for field, cell in zip(fields, cells, strict=False) if field and cell}

    if layout.delimiter != "\t" and any(cells[len(fields) :]):
        raise InputError(
            f"{len(cells)} cells where {len(fields)} are expected; "
            f"put quotes around a name that holds {layout.delimiter!r}"
        )
    if len(cells) == 1:
        raise InputError("only one cell; separate the cells with a tab, a comma or a semicolon")
    unused = record.keys() & (*LABEL_FIELDS, "aliases") if "head" in record else ()
    if extra := sum(map(bool, cells)) - len(record) + len(unused):
        collector.left_out["cells in extra columns"] += extra
    add_record(collector, record)
