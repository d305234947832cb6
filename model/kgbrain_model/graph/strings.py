"""Strings in arrays: a tenth of the memory of Python's, and shared when they are mapped."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from kgbrain_model.arrays import Ints, kernel
from kgbrain_model.graph.mapped import Columns

Bytes = NDArray[np.uint8]

# Each string is its UTF-8, and then a byte that UTF-8 never uses.
END = 0xFF
_END_AS_TEXT = "\udcff"
_FEW = 3  # these are quicker one by one
STRINGS_AT_ONCE = 20_000  # a longer call would keep the GIL from other threads


def pack(strings: Iterable[str]) -> Bytes:
    packed, remaining = bytearray(), iter(strings)
    while some := list(islice(remaining, STRINGS_AT_ONCE)):
        packed += (_END_AS_TEXT.join(some) + _END_AS_TEXT).encode("utf-8", "surrogateescape")
    return np.frombuffer(packed, np.uint8)


def pack_one(string: str) -> Bytes:
    return np.frombuffer(bytearray(string, "utf-8", "surrogatepass") + b"\xff", np.uint8)


def _unpack(packed: Bytes) -> list[str]:
    return str(packed.data, "utf-8", "surrogateescape").split(_END_AS_TEXT)[:-1]


@kernel
def _gather(text: Bytes, starts: Ints, places: Ints) -> Bytes:
    size = 0
    for place in places:
        size += starts[place + 1] - starts[place]
    packed, at = np.empty(size, np.uint8), 0
    for place in places:
        for source in range(starts[place], starts[place + 1]):
            packed[at] = text[source]
            at += 1
    return packed


class Strings(Sequence[str]):
    """A list that grows at its end."""

    def __init__(self, columns: Columns | None = None) -> None:
        columns = columns or Columns()
        self.text = columns.column("text", np.uint8)
        self.starts = columns.column("starts", np.int64)  # and where the last string ends
        self.starts.resize(max(self.starts.size, 1))

    def __len__(self) -> int:
        return self.starts.size - 1

    @overload
    def __getitem__(self, place: int) -> str: ...
    @overload
    def __getitem__(self, place: slice) -> list[str]: ...
    def __getitem__(self, place: int | slice) -> str | list[str]:
        if isinstance(place, slice):
            return self.take(np.arange(*place.indices(len(self))))
        starts = self.starts
        if not 0 <= place < starts.size - 1:
            raise IndexError(place)
        start, end = starts.array.item(place), starts.array.item(place + 1)
        return self.text.array[start : end - 1].tobytes().decode()

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), STRINGS_AT_ONCE):
            yield from self[start : start + STRINGS_AT_ONCE]

    def take(self, places: NDArray[np.integer[Any]]) -> list[str]:
        if len(places) <= _FEW:
            return [self[place] for place in places.tolist()]
        strings = []
        for start in range(0, len(places), STRINGS_AT_ONCE):
            strings += _unpack(self.packed(places[start : start + STRINGS_AT_ONCE]))
        return strings

    def packed(self, places: NDArray[np.integer[Any]]) -> Bytes:
        return _gather(self.text.array, self.starts.array, np.ascontiguousarray(places, np.int64))

    def packed_from(self, place: int) -> Bytes:
        """The strings from that place on. Another thread may be adding more meanwhile."""
        count = len(self)
        start, end = self.starts.array[[place, count]]
        return self.text.array[start:end]

    def extend(self, packed: Bytes) -> None:
        ends = np.flatnonzero(packed == END) + self.text.size + 1
        self.text.extend(packed)
        self.starts.extend(ends)

    def subset(self, places: Ints) -> "Strings":
        strings = Strings()
        strings.extend(self.packed(places))
        return strings
