"""Finds ids by what people call them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from itertools import chain, islice, takewhile
from typing import NamedTuple

from rapidfuzz import fuzz, process

from kgbrain.knowledge.spellings import Spellings, spellings_of
from kgbrain_model.facts import Label
from kgbrain_model.graph.names import Names
from kgbrain_model.names import fold, trim

SIMILAR = 60  # of 100


class SpeltNames(NamedTuple):
    names: Names
    spellings: Spellings


@dataclass(frozen=True)
class NameSearch:
    """Over the ids of one kind, entities or relations."""

    exists: Callable[[str], bool]
    label_of: Callable[[str], Label | None]
    # Called only when a name is not an exact id. They may hold names that do not exist.
    indexes: Callable[[], Sequence[SpeltNames]]

    def id_for(self, name: str) -> str:
        """The name without the spaces around it, unless an id has them."""
        trimmed = trim(name)
        return name if trimmed == name or self.exists(name) else trimmed

    def near_twins(self, id: str) -> list[str]:
        """The other ids that differ from it only in case and separators."""
        spelling = fold(id)
        return [one for one in self._holders(spelling) if one != id and fold(one) == spelling]

    def holders(self, name: str) -> list[str]:
        """Every id that is spelt so, or has a label or alias that is."""
        return self._holders(fold(name))

    def called(self, name: str) -> list[str]:
        """The ids that a name may mean. An exact id means nothing else."""
        id = self.id_for(name)
        return [id] if self.exists(id) else self._holders(fold(name))

    def search(self, text: str, limit: int) -> list[str]:
        """Ids that are called `text`, then those that begin with, contain or resemble it."""
        spelling = fold(text)
        begun = self._spelt(spelling, lambda other: other.startswith(spelling))
        shortest_first = sorted(islice(begun, 10 * limit), key=lambda pair: (len(pair[0]), *pair))
        others = self._alike(spelling, (_containing, _resembling))
        return self._first(text, chain((id for _, id in shortest_first), others), limit)

    def nearest(self, name: str, limit: int) -> list[str]:
        """The ids that a misspelt or partial name is closest to."""
        return self._first(name, self._alike(fold(name), (_resembling, _containing)), limit)

    def _first(self, exact: str, ids: Iterable[str], limit: int) -> list[str]:
        found: dict[str, None] = {}
        for id in chain([exact] if self.exists(exact) else [], ids):
            found[id] = None
            if len(found) == limit:
                break
        return list(found)

    def _alike(
        self, spelling: str, ways: Iterable[Callable[[str, list[str]], Iterable[str]]]
    ) -> Iterator[str]:
        near = [other for index in self.indexes() for other in index.spellings.near(spelling)]
        for way in ways:
            for other in dict.fromkeys(way(spelling, near)):
                yield from self._holders(other)

    def _holders(self, spelling: str) -> list[str]:
        return sorted({id for _, id in self._spelt(spelling, spelling.__eq__)})

    def _spelt(self, first: str, goes_on: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
        """Spellings in order, each with an id that has it now."""

        def within(index: SpeltNames) -> Iterator[tuple[str, str]]:
            run = takewhile(lambda pair: goes_on(pair[0]), index.spellings.starting_at(first))
            return ((spelling, index.names.ordered[owner]) for spelling, owner in run)

        for spelling, id in merge(*map(within, self.indexes())):
            if self.exists(id) and spelling in spellings_of(id, self.label_of(id)):
                yield spelling, id


def _containing(spelling: str, others: list[str]) -> list[str]:
    return sorted([other for other in others if spelling in other], key=len)


def _resembling(spelling: str, others: list[str]) -> Iterator[str]:
    found = process.extract(spelling, others, scorer=fuzz.ratio, limit=None, score_cutoff=SIMILAR)
    return (other for other, _, _ in found)
