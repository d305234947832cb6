"""TSV, CSV and their kin."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from kgbrain_model.errors import InputError
from kgbrain_model.formats.collector import PLAIN, Collector
from kgbrain_model.formats.columns import (
    NAME_THE_COLUMNS,
    NODE_FIELDS,
    TRIPLE_FIELDS,
    are_of_facts,
    title_word,
)
from kgbrain_model.formats.contents import LineError
from kgbrain_model.formats.dialects import (
    add_kgtk_string,
    check_id_spaces,
    check_order,
    label_concepts,
)
from kgbrain_model.formats.export_format import VERSION_FIELD, unguard_cell
from kgbrain_model.formats.layout import CONCEPTNET_FIELDS, Layout, Table, find_layout, is_comment
from kgbrain_model.formats.records import SharedDetails, add_record, record_of
from kgbrain_model.formats.rows import Batch, is_plain, plain_rows, split_rows
from kgbrain_model.formats.text import byte_blocks
from kgbrain_model.names import clean_id, trim

LARGE_TABLE = 4 << 20  # bytes; from here on, compiled code repays the time that it takes to load

_STRETCH = 1 << 16


def read_table(table: Table) -> Collector:
    layout = find_layout(table)
    reader = _Reader(layout)
    collector = reader.collector
    for batch in _batches(table.data, layout, collector):
        reader.add(batch)
    if layout.assumed:
        check_order(collector)
    elif layout.fields == CONCEPTNET_FIELDS:
        label_concepts(collector)
    elif layout.header and table.columns:
        collector.left_out["header rows"] += 1
    elif layout.header:
        check_id_spaces(collector, layout.header.cells)
    return collector


def _batches(data: bytes, layout: Layout, collector: Collector) -> Iterator[Batch]:
    """The rows, but for the stretches of a large table that go straight into `collector`."""
    is_bare = set(layout.fields) == set(TRIPLE_FIELDS) and not _is_kgtk(layout)
    is_large = len(data) >= LARGE_TABLE
    if not (is_large and is_bare and is_plain(data, layout.delimiter, quoted=layout.quoted)):
        yield from split_rows(data, layout.delimiter, quoted=layout.quoted)
        return
    from kgbrain_model.formats.bare_triples import BareTriples

    header_line, titles = layout.header or (0, [])
    bare, line = BareTriples(collector, layout.delimiter, layout.fields, titles[:1]), 1
    for block in byte_blocks(data, _STRETCH):
        if line > header_line and bare.add(block):
            line += block.count(b"\n")
            continue
        for batch in plain_rows(block, layout.delimiter, line):
            line += len(batch.lines)
            yield batch


def _is_kgtk(layout: Layout) -> bool:
    return layout.header is not None and "node1" in map(title_word, layout.header.cells)


class _Reader:
    def __init__(self, layout: Layout) -> None:
        self.collector = Collector()
        self._layout = layout
        self._header_line, self._titles = layout.header or (0, [])
        self._is_kgtk = _is_kgtk(layout)
        self._is_export = VERSION_FIELD in layout.fields
        clean = unguard_cell if self._is_export else trim
        self._details = SharedDetails(self.collector, layout.fields, clean)

    def add(self, batch: Batch) -> None:
        if batch.lines and batch.lines[0] > self._header_line:
            with suppress(InputError):  # row by row, the error gets its line
                if self._add_in_bulk(batch.cells):
                    return
        for line, cells in batch.rows():
            try:
                if line > self._header_line and any(cells):
                    self._add_row(cells)
                elif line < self._header_line and any(map(trim, cells)):
                    self.collector.left_out["title rows"] += 1
            except InputError as error:
                raise LineError(line, error) from None

    def _add_in_bulk(self, rows: list[list[str]]) -> bool:
        """Adds the rows column by column, unless one of them needs a closer look."""
        fields = self._layout.fields
        if self._is_kgtk or set(map(len, rows)) != {len(fields)}:
            return False
        columns = list(zip(*rows, strict=True))
        if self._may_hold_comment_or_header(columns[0]):
            return False
        if tuple(fields) == ("id", "label"):
            return self._add_labels(columns[0], columns[1])
        return are_of_facts(fields) and self._add_facts(columns)

    def _add_labels(self, ids: Sequence[str], labels: Sequence[str]) -> bool:
        if not all(texts := list(map(trim, labels))):
            return False
        for id, text in zip(map(trim, ids), texts, strict=True):
            self.collector.labels.add_names(clean_id(id), [text])
        return True

    def _add_facts(self, columns: Sequence[Sequence[str]]) -> bool:
        fields, collector = self._layout.fields, self.collector
        named = dict(zip(fields, columns, strict=True))
        if self._is_export and not all(map(str.isdigit, named[VERSION_FIELD])):
            return False
        number = collector.ids.of_exported_cell if self._is_export else collector.ids.__getitem__
        heads, relations, tails = (list(map(number, named[field])) for field in TRIPLE_FIELDS)
        if qualifiers := [named[field] for field in self._details.fields]:
            details = list(map(self._details.number, *qualifiers))
        else:
            details = [PLAIN] * len(heads)
        collector.add_columns(heads, relations, tails, details)
        for field, column in zip(fields, columns, strict=True):
            if field in (None, *NODE_FIELDS):
                self._count_extra(sum(map(bool, map(str.strip, column))))
        return True

    def _may_hold_comment_or_header(self, first_cells: Sequence[str]) -> bool:
        joined = "\n".join(first_cells)
        if "#" not in joined and not (self._titles and self._titles[0] in joined):
            return False
        return any(c.startswith("#") or [c] == self._titles[:1] for c in map(trim, first_cells))

    def _add_row(self, cells: list[str]) -> None:
        layout, collector = self._layout, self.collector
        record = record_of(layout.fields, cells)
        if trim(record.get(VERSION_FIELD, "")).isdigit():  # an export's cells are exact
            record = {field: unguard_cell(cell) for field, cell in record.items()}
        else:
            cells = list(map(trim, cells))
            if not any(cells):
                return
            if cells == self._titles:
                collector.left_out["repeated headers"] += 1
                return
            # "# of legs<TAB>is<TAB>4" is a fact, but a comment may well hold two commas.
            is_fact = layout.delimiter == "\t" and any(cells[1:])
            if (is_comment(cells) and not is_fact) or (layout.delimiter, cells[0]) == (" ", "#"):
                collector.left_out["comment lines"] += 1
                return
            record = record_of(layout.fields, cells)

        self._check_width(cells)
        unused = record.keys() & NODE_FIELDS if "head" in record else ()
        self._count_extra(sum(map(bool, cells)) - len(record) + len(unused))
        if not (self._is_kgtk and add_kgtk_string(collector, record)):
            add_record(collector, record)

    def _check_width(self, cells: list[str]) -> None:
        layout, expected = self._layout, len(self._layout.fields)
        if any(cells[expected:]) and (layout.assumed or layout.delimiter != "\t"):
            cause = f"{len(cells)} cells where {expected} are expected; {NAME_THE_COLUMNS}"
            quoting = f", or put quotes around a name that holds {layout.delimiter!r}"
            raise InputError(cause if layout.delimiter == "\t" else cause + quoting)
        if layout.assumed and not any(cells[1:]) and self.collector.is_empty():
            raise InputError("only one cell; a title needs a header below it")
        if len(cells) == 1:
            raise InputError("only one cell; separate the cells with a tab, a comma or a semicolon")

    def _count_extra(self, count: int) -> None:
        if count:
            self.collector.left_out["cells in extra columns"] += count
