"""TSV, CSV and their kin."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from kgbrain_model.errors import InputError
from kgbrain_model.formats.collector import PLAIN, Collector
from kgbrain_model.formats.columns import (
    NAME_THE_COLUMNS,
    NODE_FIELDS,
    TRIPLE_FIELDS,
    are_of_facts,
    id_space,
    title_word,
)
from kgbrain_model.formats.contents import LineError
from kgbrain_model.formats.export_format import VERSION_FIELD, unguard_cell
from kgbrain_model.formats.layout import CONCEPTNET_FIELDS, Layout, Table, find_layout, is_comment
from kgbrain_model.formats.records import SharedDetails, add_record, record_of
from kgbrain_model.formats.rows import Batch, split_rows
from kgbrain_model.names import clean_id, excerpt, trim

_KGTK_STRING = re.compile(r"""(['"])(.*)\1(?:@([\w-]+))?""")
_CONCEPT = re.compile(r"/c/[^/]+/([^/]+)")
# A table is taken for head, tail, relation if it has this many relations, and this many a tail.
_MANY_RELATIONS, _RELATIONS_A_TAIL = 6, 3


def read_table(table: Table) -> Collector:
    layout = find_layout(table)
    reader = _Reader(layout)
    for batch in split_rows(table.data, layout.delimiter, quoted=layout.quoted):
        reader.add(batch)
    collector = reader.collector
    if layout.assumed:
        _check_order(collector)
    elif layout.fields == CONCEPTNET_FIELDS:
        _label_concepts(collector)
    elif layout.header and table.columns:
        collector.left_out["header rows"] += 1
    elif layout.header:
        _check_id_spaces(collector, layout.header.cells)
    return collector


class _Reader:
    def __init__(self, layout: Layout) -> None:
        self.collector = Collector()
        self._layout = layout
        self._header_line, self._titles = layout.header or (0, [])
        self._is_kgtk = "node1" in map(title_word, self._titles)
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
        if not (self._is_kgtk and self._add_kgtk_string(record)):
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

    def _add_kgtk_string(self, record: dict[str, str]) -> bool:
        """KGTK quotes its strings, and states labels as edges. Whether the record was a label."""
        if "head" not in record or "tail" not in record:
            return False
        language = None
        if string := _KGTK_STRING.fullmatch(record["tail"]):
            record["tail"], language = re.sub(r"""\\(['"|\\])""", r"\1", string[2]), string[3]
        role = record.get("relation")
        if role not in ("label", "alias", "description"):
            return False
        self.collector.labels.offer(clean_id(record["head"]), role, record["tail"], language)
        return True


def _check_order(collector: Collector) -> None:
    """Graphs have few relations. Where they have more than tails, the tails are heads as well."""
    heads, relations, tails = collector.names_used()
    few_tails = relations.sum() >= max(_MANY_RELATIONS, _RELATIONS_A_TAIL * tails.sum())
    if few_tails and 2 * (heads & tails).sum() < tails.sum():
        raise InputError(
            f"the third column has {tails.sum():,} different values and the second "
            f"{relations.sum():,}, so the third may be the relation; say which it is, with "
            "--columns head,tail,relation or head,relation,tail (?columns= on an upload)"
        )


def _check_id_spaces(collector: Collector, titles: list[str]) -> None:
    """To Neo4j, 1 under `:START_ID(Person)` and 1 under `:END_ID(Room)` are two nodes."""
    spaces = {id_space(title) for title in titles if title_word(title) in ("startid", "endid")}
    heads, _, tails = collector.names_used()
    if len(spaces) > 1 and len(shared := np.flatnonzero(heads & tails)):
        raise InputError(
            f"the id {excerpt(collector.ids.names[shared[0]])} stands in two ID spaces; give the "
            "nodes ids of their own, or name the columns with --columns if it is one node"
        )


def _label_concepts(collector: Collector) -> None:
    """ConceptNet's /c/en/coffee_mug/n is called coffee mug."""
    for name in collector.ids.names:
        if concept := _CONCEPT.match(name):
            collector.labels.add_names(name, [concept[1].replace("_", " ")])
        elif name.startswith("/r/"):
            collector.labels.add_names(
                name, [re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[3:]).lower()]
            )
