"""One thing's habit: where it was last seen, what it usually does, and where it was not found."""

from functools import cached_property

import numpy as np

from kgbrain.answering.brain import Brain
from kgbrain.answering.moments import has_one_tail, statements_at
from kgbrain.habits import whereabouts
from kgbrain.habits.calendar import days_before
from kgbrain.habits.features import BORROWED_LOOKS, Asked
from kgbrain.habits.trails import Trail, trail_of
from kgbrain.habits.whereabouts import Whereabouts
from kgbrain.knowledge.history import DAY
from kgbrain.knowledge.records import Records
from kgbrain_model.arrays import Ints
from kgbrain_model.facts import BELIEVED, Question, Statement
from kgbrain_model.graph.names import MISSING
from kgbrain_model.graph.strings import pack

LEAST_PROBABILITY = 0.002
MOST_KIN = 16
OVERRULING_INTERVALS = 3  # since a lasting statement, unless its relation is declared to change
CLASS_SHARE = 0.7  # of the chance that a thing is somewhere new goes to where its class is kept


class Thing:
    """One head of one relation, at one moment."""

    def __init__(self, brain: Brain, head: str, relation: str, at: float | None) -> None:
        knowledge = self._knowledge = brain.knowledge
        self.brain, self.head, self.relation, self.at = brain, head, relation, at
        self._traits = brain.reasoning.rulebook.traits(relation)
        now, id = knowledge.now(), knowledge.vocabulary.entities.get(head)
        self.moment = now if at is None else knowledge.timeline.to_store(at)
        self._id = id if id is not None and knowledge.history.has_entity(id) else MISSING
        self._since = knowledge.history.retention.start(now)
        self._relation = 2 * knowledge.vocabulary.relations[relation]
        self.trail: Trail = trail_of(
            knowledge.history.chains, self._id, self._relation, self._since, self.moment
        )

    @cached_property
    def stored(self) -> dict[str, Statement]:
        """By tail, denials too."""
        return statements_at(self.brain, Question(self.head, self.relation), self.at)

    @cached_property
    def has_one_tail(self) -> bool:
        return has_one_tail(self.brain, self.relation, self.trail)

    @cached_property
    def searches(self) -> Records:
        """Those that have found nothing since it was last seen, newest first."""
        return self._recent.compress(self._recent["denied"])[: whereabouts.SEARCHES]

    @cached_property
    def overrules(self) -> bool:
        """Whether its sightings count for more than an older lasting statement."""
        if not self._traits.changing or not self.has_one_tail:
            return False
        is_declared = self._traits.origins["changing"] == "declared"
        later = np.count_nonzero(self.trail.last > self._told_at)
        return bool(later >= (1 if is_declared else OVERRULING_INTERVALS))

    @cached_property
    def found(self) -> Whereabouts | None:
        """None if it was never seen and borrows nothing, or something fresher is stored."""
        was_seen = len(self.trail.place) > 0
        if was_seen and not self.has_one_tail:
            return self._searched(whereabouts.of_several_tails(self.trail, self.moment))
        kin = self._kin() if len(self.trail.place) < BORROWED_LOOKS else self.trail.place[:0]
        if not (was_seen or len(kin)) or self._told_at >= (self.trail.last[0] if was_seen else 0):
            return None
        wall = self._knowledge.timeline.to_wall(self.moment)
        days = days_before(wall, self.brain.time_zone)
        asked = Asked(self._relation, self._since, self.moment, *days)
        found = whereabouts.of_one_tail(self._knowledge.history, self._id, kin, asked)
        if not len(found.places):
            return None
        return self._searched(
            self._with_class_facts(self._with_doubt(found)) if was_seen else found
        )

    @cached_property
    def places(self) -> list[str]:
        return (
            self._knowledge.vocabulary.entities.ordered.take(self.found.places)
            if self.found
            else []
        )

    @cached_property
    def answers(self) -> dict[str, float]:
        """The places that are neither stored nor denied, with their probabilities."""
        if not self.found:
            return {}
        chances = (self.found.probabilities * self._room_beside_stored).tolist()
        answers = {
            place: chance
            for place, chance in zip(self.places, chances, strict=True)
            if chance >= LEAST_PROBABILITY and place not in self.stored
        }
        if self.brain.reasoning.rulebook.denies(self.relation):
            reasoner = self.brain.reasoning.reasoner()
            for place in answers:
                if denial := reasoner.denial((self.head, self.relation, place)):
                    answers[place] *= 1 - denial.probability if denial.probability < BELIEVED else 0
            return {} if reasoner.is_exhausted else {k: p for k, p in answers.items() if p}
        return answers

    @cached_property
    def is_exclusive(self) -> bool:
        """Whether being in one place speaks against all others, guessed ones too."""
        book = self.brain.reasoning.rulebook
        return self.has_one_tail and (self._traits.changing or book.is_single_valued(self.relation))

    def room_for(self, guess: str) -> float:
        """The share of its probability that it keeps. The habit alone judges a known place."""
        if not self.is_exclusive:
            return 1.0
        if not self.found:
            return 0.0 if self._told_at == np.inf else 1.0
        return 0.0 if guess in self.places else self.found.elsewhere

    def last_seen_at(self, place: str) -> float | None:
        """In wall time."""
        times = self.trail.last[self.trail.place == self._knowledge.vocabulary.entities[place]]
        return self._knowledge.timeline.to_wall(times.item(0)) if len(times) else None

    def related(self, entity: str, *, inverse: bool) -> list[str]:
        """Its classes, or its members."""
        book = self.brain.reasoning.rulebook
        links = (
            Question(entity, link, inverse) for link in (*book.instance_links, *book.subclass_links)
        )
        return [name for question in links for name in self._knowledge.answers(question)]

    def with_history(self, names: list[str], most: int) -> Ints:
        """The ids of those that were seen last."""
        if not names:
            return np.empty(0, np.int64)
        ids = np.unique(self._knowledge.vocabulary.entities.find(pack(names)))
        latest = self._knowledge.history.latest(ids)
        return ids[np.argsort(-latest, kind="stable")[: min(most, np.count_nonzero(latest))]]

    @cached_property
    def _recent(self) -> Records:
        """Its last sighting and all since. If it has no one last place, those of the last day."""
        since = max(self._since, self.moment - DAY)
        if len(self.trail.last) and self.has_one_tail:
            since = self.trail.last.item(0)
        recent = self._knowledge.history.of(self._id, self._relation, since)
        return recent.compress(recent["first_seen"] <= self.moment)

    def _with_doubt(self, found: Whereabouts) -> Whereabouts:
        """A place is no surer than its sighting was, unless it has been seen there before."""
        place, recent = self.trail.place.item(0), self._recent
        sureness = recent["confidence"][(recent["tail"] == place) & ~recent["denied"]].max()
        if sureness == 1:
            return found
        doubt = (1 - float(sureness)) / np.count_nonzero(self.trail.place == place)
        return found.with_more(place, -doubt * found.probabilities.item(0))

    @cached_property
    def _believed(self) -> list[Statement]:
        return [
            one for one in self.stored.values() if not one.denied and one.confidence >= BELIEVED
        ]

    @cached_property
    def _told_at(self) -> float:
        """Of the newest believed statement. A sighting in force counts as newer than all."""
        to_store = self._knowledge.timeline.to_store
        times = (
            np.inf if one.expires_at else to_store(one.updated_at or 0.0) for one in self._believed
        )
        return max(times, default=-np.inf)

    @property
    def _room_beside_stored(self) -> float:
        """What has one tail and never changes is as it was told."""
        if self._traits.single_valued and not self._traits.changing:
            return 1 - max((one.confidence for one in self._believed), default=0.0)
        return 1.0

    def _kin(self) -> Ints:
        may_borrow = self._traits.changing and self._traits.guess
        classes = self.related(self.head, inverse=False) if may_borrow else []
        if classes and self.related(self.head, inverse=True):  # a class borrows from no other
            classes = []
        members = (name for kind in classes for name in self.related(kind, inverse=True))
        return self.with_history(
            [name for name in (*classes, *members) if name != self.head], MOST_KIN
        )

    def _with_class_facts(self, found: Whereabouts) -> Whereabouts:
        """A changing relation is not inherited, but where its kind is kept is a place to look."""
        is_wanted = (
            self._traits.changing and self._traits.guess and len(self.trail.place) < BORROWED_LOOKS
        )
        for kind in self.related(self.head, inverse=False) if is_wanted else ():
            lasting = self._knowledge.known(Question(kind, self.relation), MOST_KIN)
            if lasting := [fact for fact in lasting if fact.expires_at is None]:
                ids = self._knowledge.vocabulary.entities
                share = CLASS_SHARE * found.elsewhere / len(lasting)
                for fact in lasting:
                    found = found.with_more(ids[fact.tail], share * fact.confidence)
        return found

    def _searched(self, found: Whereabouts) -> Whereabouts:
        """Given the searches that found nothing, and the lasting denials."""
        entities, searches = self._knowledge.vocabulary.entities, self.searches[::-1]
        denials = [(entities[tail], 1.0, 1.0) for tail, one in self.stored.items() if one.denied]
        if len(searches):
            chances = whereabouts.still_true(searches, self.trail, self.moment)
            denials += zip(
                searches["tail"].tolist(), searches["confidence"].tolist(), chances, strict=True
            )
        for place, sureness, lasting in denials:
            found = found.without(place, sureness, lasting)
        return found
