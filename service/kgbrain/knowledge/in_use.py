"""The names that some statement holds."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgbrain_model.arrays import Flags, Ints
from kgbrain_model.graph.mapped import Column
from kgbrain_model.graph.names import MISSING, Names
from kgbrain_model.graph.ordering import Ordering


class NamesInUse(Collection[str]):
    def __init__(
        self,
        names: Names,
        order: Column[np.int64],
        uses: Callable[[], NDArray[Any]],
        count: Callable[[], int],
    ) -> None:
        """`uses` gives a number for each id, which is 0 for a name that is not in use."""
        self._names, self._uses, self._count = names, uses, count
        self.ordering = Ordering(names.ordered, order)
        self._places = np.empty(0, np.int32)

    def __len__(self) -> int:
        return self._count()

    def __iter__(self) -> Iterator[str]:
        return iter(self._names.ordered.take(self.ids()))

    def __contains__(self, name: object) -> bool:
        id = self._names.get(name) if isinstance(name, str) else None
        return id is not None and self._uses().item(id) > 0

    def ids(self) -> Ints:
        return np.flatnonzero(self._uses()[: len(self._names)])

    def have(self, ids: Ints) -> Flags:
        """Which of these ids are in use. They may be MISSING."""
        in_use: Flags = ids != MISSING
        in_use[in_use] = self._uses()[ids[in_use]] > 0
        return in_use

    def in_order(self) -> Ints:
        """The ids, by their names."""
        order = self.ordering.places()
        return order[self._uses()[order] > 0]

    def places(self) -> NDArray[np.int32]:
        """For each id, how many names come before its own."""
        if len(self._places) < len(self._names):
            self._places = np.empty(len(self._names), np.int32)
            self._places[self.ordering.places()] = np.arange(len(self._places))
        return self._places

    def place_of(self, name: str) -> float:
        """On the scale of `places`. A name that has no id falls between two."""
        return self.ordering.bisect(name) - 0.5 * (name not in self._names)
