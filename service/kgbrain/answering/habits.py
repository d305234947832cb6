"""The answers to a question that come from earlier sightings."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kgbrain.answering.brain import Brain
from kgbrain.answering.moments import heads_seen_with
from kgbrain.answering.things import Thing
from kgbrain_model.facts import CONFIDENT, Question

MOST_INSTANCES = 32  # of a class, those seen last answer for it


class Habit(NamedTuple):
    thing: Thing
    place: str
    probability: float
    instance: str | None = None  # the thing, where its class was asked about

    @property
    def last_seen(self) -> float | None:
        return self.thing.last_seen_at(self.place)

    @property
    def overrules(self) -> bool:
        """Whether it comes before the lasting statements."""
        return self.probability >= CONFIDENT and not self.instance and self.thing.overrules


@dataclass
class Habits:
    """Valid until the knowledge changes."""

    answers: dict[str, Habit] = field(default_factory=dict)  # likeliest first
    # The share of its probability that a guess keeps: by its name, and for any other.
    rooms: dict[str, float] = field(default_factory=dict)
    room: float = 1.0

    def room_for(self, guess: str) -> float:
        return self.rooms.get(guess, self.room)


def habits_of(brain: Brain, question: Question, at: float | None = None) -> Habits | None:
    """None if the history says nothing. No answer is one that is stored or denied.

    `at` is in wall time, and by default now. `habit_evidence` gives an answer's reason.
    """
    knowledge, (subject, relation, inverse) = brain.knowledge, question
    if not knowledge.history.has_relation(knowledge.vocabulary.relations.get(relation)):
        return None
    if inverse:
        heads = heads_seen_with(knowledge, relation, subject, at)
        habits = _at_a_place([Thing(brain, head, relation, at) for head in heads], subject)
    else:
        thing = Thing(brain, subject, relation, at)
        habits = _of_a_thing(thing) if thing.found or len(thing.trail.place) else _of_a_class(thing)
    habits.answers = dict(sorted(habits.answers.items(), key=lambda item: -item[1].probability))
    return habits if habits.answers or habits.rooms else None


def _of_a_thing(thing: Thing) -> Habits:
    habits = Habits({place: Habit(thing, place, p) for place, p in thing.answers.items()})
    if thing.found and thing.is_exclusive:
        habits.rooms, habits.room = dict.fromkeys(thing.places, 0.0), thing.found.elsewhere
    return habits


def _at_a_place(things: list[Thing], place: str) -> Habits:
    there = (thing for thing in things if place in thing.answers)
    return Habits(
        {thing.head: Habit(thing, place, thing.answers[place]) for thing in there},
        {thing.head: thing.room_for(place) for thing in things},
    )


def _of_a_class(kind: Thing) -> Habits:
    """Each place is answered by the instance that is likeliest to be there."""
    ids = kind.with_history(kind.related(kind.head, inverse=True), MOST_INSTANCES)
    found = []
    for name in kind.brain.knowledge.vocabulary.entities.ordered.take(ids):
        thing = Thing(kind.brain, name, kind.relation, kind.at)
        found += [Habit(thing, place, p, name) for place, p in thing.answers.items()]
    found.sort(key=lambda habit: habit.probability)
    return Habits({habit.place: habit for habit in found if habit.place not in kind.stored})
