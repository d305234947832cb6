"""OpenKE's folders: names with their numbers, and splits of `head tail relation` numbers."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain

from kgbrain_model.errors import InputError
from kgbrain_model.formats.collector import Collector
from kgbrain_model.formats.columns import TRIPLE_FIELDS, Columns, are_of_facts
from kgbrain_model.formats.contents import LineError
from kgbrain_model.formats.text import blocks, lines_of
from kgbrain_model.names import clean_id, excerpt, trim

NAME_FILES = ("entity2id.txt", "relation2id.txt")

_SPLIT = re.compile(r"(train|valid|dev|test)2id\.txt", re.I)
_ORDER = ("head", "tail", "relation")


def is_split(filename: str) -> bool:
    return bool(_SPLIT.fullmatch(filename))


def is_part(filename: str) -> bool:
    return is_split(filename) or filename.lower() in NAME_FILES


def read_names(data: bytes) -> dict[str, str]:
    """The name of each number."""
    names: dict[str, str] = {}
    for line, text in _counted_lines(data):
        *name, number = text.rsplit(maxsplit=1)
        try:
            if not name or not number.isdigit():
                raise InputError("expected a name and then its number")
            if number in names:
                raise InputError(f"the number {excerpt(number)} is given twice")
            names[number] = clean_id(trim(name[0]))
        except InputError as error:
            raise LineError(line, error) from None
    return names


def read_split(
    data: bytes,
    entities: Mapping[str, str],
    relations: Mapping[str, str],
    columns: Columns | None = None,
) -> Collector:
    order = columns.fields if columns and are_of_facts(columns.fields) else _ORDER
    places = [order.index(field) for field in TRIPLE_FIELDS]
    collector = Collector()
    for line, text in _counted_lines(data):
        numbers = text.replace(",", " ").split()
        if len(numbers) != len(order):
            expected = " ".join(field or "-" for field in order)
            raise LineError(line, f"expected the numbers `{expected}`; --columns names others")
        head, relation, tail = (numbers[place] for place in places)
        try:
            triple = entities[head], relations[relation], entities[tail]
        except KeyError as error:
            cause = f"{excerpt(error.args[0])} has no name; --columns gives another order"
            raise LineError(line, cause) from None
        collector.add(*map(collector.ids.__getitem__, triple))
    return collector


def _counted_lines(data: bytes) -> Iterator[tuple[int, str]]:
    """Those that hold anything, but for the first, if it only says how many follow."""
    for line, text in enumerate(chain.from_iterable(map(lines_of, blocks(data))), 1):
        if (text := trim(text)) and not (line == 1 and text.isdigit()):
            yield line, text
