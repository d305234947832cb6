"""Notices that sightings move a relation's tails, which makes it a changing one."""

from collections import defaultdict
from collections.abc import Iterable

from kgbrain.knowledge import Knowledge
from kgbrain.reasoning.traits import ClassRelations, Traits, traits_of
from kgbrain_model.facts import BELIEVED, Question, Statement

MOST_REMEMBERED = 10_000  # heads


def is_changing(traits: Traits) -> bool | None:
    """None where it has only not been seen to change yet."""
    return (
        None
        if not traits.changing and traits.origins.get("changing") == "measured"
        else traits.changing
    )


class Moves:
    """Remembers where things were last seen, since a sighting often ends before the next comes."""

    def __init__(self) -> None:
        self._last_tail: dict[int, int] = {}  # as hashes, so that it holds no names

    def relations_moved(
        self,
        knowledge: Knowledge,
        sightings: Iterable[Statement],
        replacing: bool,
        classes: ClassRelations,
    ) -> set[str]:
        """Those that these confident sightings are the first to move."""
        tails: defaultdict[Question, set[str]] = defaultdict(set)
        for sighting in sightings:
            tails[Question(sighting.head, sighting.relation)].add(sighting.tail)
        unknown = {
            relation
            for relation in {question.relation for question in tails}
            if is_changing(traits_of(knowledge, relation, classes)) is None
        }
        moved: set[str] = set()
        for question, seen in tails.items():
            is_open = question.relation in unknown and question.relation not in moved
            if is_open and self._has_moved(knowledge, question, seen, replacing):
                moved.add(question.relation)
        return moved

    def _has_moved(
        self, knowledge: Knowledge, question: Question, seen: set[str], replacing: bool
    ) -> bool:
        if {self._last_tail.get(hash(question))} == set(map(hash, seen)):
            return False  # most sightings are of things that stay put
        # Sightings come first, and two tell that the head has several.
        stored = [
            fact for fact in knowledge.known(question, limit=2) if fact.confidence >= BELIEVED
        ]
        # A sighting of what is denied or doubted may well be a mistake.
        is_credible = replacing and seen.isdisjoint(knowledge.excluded(question))
        if is_credible and any(fact.tail not in seen for fact in stored):
            return True
        last = self._last_tail.pop(hash(question), None)
        earlier = [hash(fact.tail) for fact in stored if fact.expires_at is not None]
        if len(seen) > 1 or len(earlier) > 1:
            return False
        (tail,) = map(hash, seen)
        if len(self._last_tail) >= MOST_REMEMBERED:
            del self._last_tail[next(iter(self._last_tail))]
        last = earlier[0] if earlier else last
        # After a move the old tail stays, since the write may have to be planned again.
        self._last_tail[hash(question)] = tail if last is None else last
        return last not in (None, tail)
