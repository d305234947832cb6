"""The names and descriptions that one file gives its ids."""

from collections.abc import Iterable
from typing import NamedTuple

from kgbrain_model.facts import Label
from kgbrain_model.names import clean_description, clean_text


class _Offer(NamedTuple):
    rank: tuple[bool, bool]  # the lowest is preferred
    text: str


class Labels:
    def __init__(self) -> None:
        self._names: dict[str, list[str]] = {}
        self._named: dict[str, set[str]] = {}  # only of the ids that are named again
        self._descriptions: dict[str, str] = {}
        self._offered_names: dict[str, list[_Offer]] = {}
        self._offered_descriptions: dict[str, _Offer] = {}

    def __bool__(self) -> bool:
        parts = self._names, self._descriptions, self._offered_names, self._offered_descriptions
        return any(parts)

    def add_names(self, id: str, names: Iterable[str]) -> None:
        """The first name that an id is given becomes its label, and the others its aliases."""
        fresh = list(map(clean_text, names))
        if id not in self._names:
            self._names[id] = fresh
            return
        if id not in self._named:
            self._named[id] = set(self._names[id])
        self._names[id] += [name for name in fresh if name not in self._named[id]]
        self._named[id].update(fresh)

    def describe(self, id: str, text: str) -> None:
        self._descriptions[id] = clean_description(text)

    def offer(self, id: str, role: str, text: str, language: str | None) -> None:
        """One of several labels, aliases or descriptions. English or untagged ones come first."""
        text = " ".join(text.split())
        if not text:
            return
        rank = role == "alias", language is not None and language.partition("-")[0] != "en"
        if role != "description":
            self._offered_names.setdefault(id, []).append(_Offer(rank, clean_text(text)))
        elif id not in self._offered_descriptions or rank < self._offered_descriptions[id].rank:
            self._offered_descriptions[id] = _Offer(rank, clean_description(text))

    def all(self) -> dict[str, Label]:
        for id, offers in self._offered_names.items():
            for offer in sorted(offers, key=lambda offer: offer.rank):
                self.add_names(id, [offer.text])
        descriptions = {id: offer.text for id, offer in self._offered_descriptions.items()}
        descriptions |= self._descriptions
        labels = {}
        for id in dict.fromkeys([*self._names, *descriptions]):
            text, *aliases = self._names.get(id) or [""]
            labels[id] = Label(text, tuple(aliases), descriptions.get(id))
        return labels
