"""Finds ids by what people call them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, takewhile

from rapidfuzz import fuzz, process
from sortedcontainers import SortedKeyList, SortedList

from kgbrain_model.facts import Label

# Up to this many spellings, a search compares them all. Past it, only those that sort near the
# text from its front or from its back: one slip leaves one end of a name intact.
COMPARED = 40_000
SIMILAR = 60  # of 100

_IRI = re.compile(r"[A-Za-z][\w+.-]*:(?:\S*[#/:])?([^\s#/:]+)")
# Spaces, underscores and hyphens, except where they tell numbers apart: "1 2", "1-2", "-5".
_SEPARATORS = re.compile(r"(?<![\d\s_])[\s_]+|(?<=\d)[\s_]++(?!\d)|(?<=[^\W\d])-|(?<=\d)-(?=\D)")


def fold(name: str) -> str:
    """The spelling that `Coffee Mug`, `coffee_mug` and `CoffeeMug` share."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", name).casefold())


def local_name(id: str) -> str:
    """The last part of an IRI or a prefixed name. Any other id is its own local name."""
    iri = _IRI.fullmatch(id) if ":" in id else None
    return iri[1] if iri else id


def _backwards(spelling: str) -> str:
    return spelling[::-1]


class NameIndex:
    """The ids of one kind, entities or relations, by their folded spellings."""

    def __init__(self) -> None:
        self._labels: dict[str, Label | None] = {}
        # Most spellings have one id, which is stored bare to save memory.
        self._ids: dict[str, str | set[str]] = {}
        self._from_front = SortedList()
        self._from_back = SortedKeyList(key=_backwards)

    def put(self, labels: Mapping[str, Label | None]) -> None:
        """Adds ids, or gives them new labels."""
        fresh = []
        for id, label in labels.items():
            if id in self._labels:
                if self._labels[id] == label:
                    continue
                self.discard(id)
            self._labels[id] = label
            for spelling in _spellings(id, label):
                holders = self._ids.get(spelling)
                if holders is None:
                    self._ids[spelling] = id
                    fresh.append(spelling)
                elif isinstance(holders, str):
                    self._ids[spelling] = {holders, id}
                else:
                    holders.add(id)
        self._from_front.update(fresh)
        self._from_back.update(fresh)

    def discard(self, id: str) -> None:
        if id not in self._labels:
            return
        for spelling in _spellings(id, self._labels.pop(id)):
            holders = self._ids[spelling]
            if isinstance(holders, set) and len(holders) > 1:
                holders.remove(id)
            else:
                del self._ids[spelling]
                self._from_front.remove(spelling)
                self._from_back.remove(spelling)

    def called(self, name: str) -> list[str]:
        """The ids that a name may mean. An exact id means nothing else."""
        return [name] if name in self._labels else self._holders(fold(name))

    def search(self, text: str, limit: int) -> list[str]:
        """Ids that are called `text`, then those that begin with, contain or resemble it."""
        spelling = fold(text)
        later = self._from_front.irange(minimum=spelling)
        begun = islice(takewhile(lambda other: other.startswith(spelling), later), 10 * limit)
        spellings = chain(
            sorted(begun, key=len), self._containing(spelling), self._resembling(spelling, limit)
        )
        return self._first_ids(spellings, limit, exact=text)

    def nearest(self, name: str, limit: int) -> list[str]:
        """The ids that a misspelt or partial name is closest to."""
        spelling = fold(name)
        spellings = chain(self._resembling(spelling, limit), self._containing(spelling))
        return self._first_ids(spellings, limit, exact=name)

    def _first_ids(self, spellings: Iterable[str], limit: int, exact: str) -> list[str]:
        ids = dict.fromkeys([exact] if exact in self._labels else [])
        for spelling in spellings:
            ids.update(dict.fromkeys(self._holders(spelling)))
            if len(ids) >= limit:
                break
        return list(ids)[:limit]

    def _holders(self, spelling: str) -> list[str]:
        holders = self._ids.get(spelling, set())
        return [holders] if isinstance(holders, str) else sorted(holders)

    def _containing(self, spelling: str) -> Iterator[str]:
        yield from sorted([other for other in self._near(spelling) if spelling in other], key=len)

    def _resembling(self, spelling: str, limit: int) -> Iterator[str]:
        for other, _, _ in process.extract(
            spelling, self._near(spelling), scorer=fuzz.ratio, limit=limit, score_cutoff=SIMILAR
        ):
            yield other

    def _near(self, spelling: str) -> list[str]:
        if len(self._ids) <= COMPARED:
            return list(self._from_front)
        near: dict[str, None] = {}
        for order in (self._from_front, self._from_back):
            start = max(0, order.bisect_left(spelling) - COMPARED // 8)
            near.update(dict.fromkeys(order[start : start + COMPARED // 4]))
        return list(near)


def _spellings(id: str, label: Label | None) -> set[str]:
    names = {id, local_name(id), label.text, *label.aliases} if label else {id, local_name(id)}
    return {fold(name) for name in names}
