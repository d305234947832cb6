"""Keeps a list of strings in alphabetical order, read from the front or from the back."""

import numpy as np

from kgbrain_model.arrays import Ints, inner_kernel, kernel
from kgbrain_model.graph.mapped import Column
from kgbrain_model.graph.strings import Bytes, Strings, pack_one

_KEY_BYTES = 7  # compared as one number, which settles most comparisons


@inner_kernel
def _byte(text: Bytes, start: int, end: int, at: int, backwards: bool) -> int:
    """The string's `at`-th byte; 0 past its end, and one more than the byte otherwise."""
    if at >= end - 1 - start:
        return 0
    return int(np.int64(text[end - 2 - at if backwards else start + at])) + 1


@inner_kernel
def _precedes(
    text: Bytes, starts: Ints, one: int, other_text: Bytes, start: int, end: int, backwards: bool
) -> bool:
    """Whether string `one` comes before other_text[start:end]."""
    at = 0
    while True:
        own = _byte(text, starts[one], starts[one + 1], at, backwards)
        other = _byte(other_text, start, end, at, backwards)
        if own != other or own == 0:
            return own < other
        at += 1


@kernel
def _sort(text: Bytes, starts: Ints, first: int, last: int, backwards: bool) -> Ints:
    """The places first to last in the order of their strings, by a merge sort."""
    order, keys = np.arange(first, last), np.zeros(last - first, np.int64)
    for at, place in enumerate(order):
        for offset in range(_KEY_BYTES):
            byte = _byte(text, starts[place], starts[place + 1], offset, backwards)
            keys[at] = keys[at] << 9 | byte
    merged, merged_keys, width = order.copy(), keys.copy(), 1
    while width < len(order):
        for low in range(0, len(order), 2 * width):
            middle, high = min(low + width, len(order)), min(low + 2 * width, len(order))
            left, right = low, middle
            for at in range(low, high):
                if left == middle or right == high:
                    takes_right = left == middle
                elif keys[left] != keys[right]:
                    takes_right = keys[right] < keys[left]
                else:
                    start, end = starts[order[left]], starts[order[left] + 1]
                    takes_right = _precedes(text, starts, order[right], text, start, end, backwards)
                taken = right if takes_right else left
                merged[at], merged_keys[at] = order[taken], keys[taken]
                left, right = left + (not takes_right), right + takes_right
        order, merged, keys, merged_keys, width = merged, order, merged_keys, keys, 2 * width
    return order


@kernel
def _bisect(
    text: Bytes, starts: Ints, order: Ints, sought: Bytes, spans: Ints, backwards: bool
) -> Ints:
    """For each span of `sought`, how many of the ordered strings come before it."""
    found = np.empty(len(spans), np.int64)
    for at in range(len(spans)):
        low, high = 0, len(order)
        while low < high:
            middle = (low + high) // 2
            if _precedes(
                text, starts, order[middle], sought, spans[at, 0], spans[at, 1], backwards
            ):
                low = middle + 1
            else:
                high = middle
        found[at] = low
    return found


def sorted_places(strings: Strings) -> Ints:
    return _sort(strings.text.array, strings.starts.array, 0, len(strings), False)


class Ordering:
    """Strings that were added since are sorted in when the order is next read."""

    def __init__(self, strings: Strings, order: Column[np.int64], backwards: bool = False) -> None:
        self._strings, self._order, self._backwards = strings, order, backwards

    def places(self) -> Ints:
        text, starts, order = self._strings.text.array, self._strings.starts.array, self._order
        if order.size < len(self._strings):
            fresh = _sort(text, starts, order.size, len(self._strings), self._backwards)
            spans = np.column_stack([starts[fresh], starts[fresh + 1]])
            before = _bisect(text, starts, order.values, text, spans, self._backwards)
            order.assign(np.insert(order.values, before, fresh))
        return order.values

    def bisect(self, string: str) -> int:
        """How many of the strings come before this one."""
        order, sought = self.places(), pack_one(string)
        text, starts = self._strings.text.array, self._strings.starts.array
        spans = np.array([[0, len(sought)]])
        return int(_bisect(text, starts, order, sought, spans, self._backwards)[0])
