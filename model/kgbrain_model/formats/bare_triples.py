"""Lines of three unquoted names, numbered without a Python string for each cell."""

from array import array
from collections.abc import Container

import numpy as np

from kgbrain_model.errors import InputError
from kgbrain_model.formats.collector import PLAIN, Collector
from kgbrain_model.formats.columns import TRIPLE_FIELDS, Fields
from kgbrain_model.graph.names import MISSING, Names
from kgbrain_model.graph.strings import END
from kgbrain_model.names import trim

_LINE_FEED = ord("\n")


class BareTriples:
    def __init__(
        self, collector: Collector, delimiter: str, fields: Fields, titles: Container[str]
    ) -> None:
        self._collector = collector
        self._delimiter = ord(delimiter)
        self._order = [fields.index(field) for field in TRIPLE_FIELDS]
        self._titles = titles
        self._cells = Names()
        self._numbers = array("i")  # of each cell's id; MISSING where its row needs a closer look

    def add(self, block: bytes) -> bool:
        """Adds the facts of all the lines, or of none if one of them may be something else."""
        if b"\r" in (block := block.replace(b"\r\n", b"\n")):
            return False
        text = np.frombuffer(block.removesuffix(b"\n") + b"\n", np.uint8)
        ends_cell = (text == self._delimiter) | (text == _LINE_FEED)
        ends_line = text[ends_cell] == _LINE_FEED
        if len(ends_line) != 3 * ends_line.sum() or not ends_line[2::3].all():
            return False
        cells = self._cells.add(np.where(ends_cell, np.uint8(END), text))
        self._numbers.extend(map(self._number, self._cells.ordered[len(self._numbers) :]))
        rows = np.asarray(self._numbers)[cells].reshape(-1, 3)
        if rows.min() == MISSING:
            return False
        columns = [array("i", rows[:, place].tobytes()) for place in self._order]
        self._collector.add_columns(*columns, array("i", [PLAIN]) * len(rows))
        return True

    def _number(self, cell: str) -> int:
        name = trim(cell)
        if name.startswith("#") or name in self._titles:
            return MISSING
        try:
            return self._collector.ids[name]
        except InputError:
            return MISSING
