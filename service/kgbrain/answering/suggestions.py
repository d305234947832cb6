"""The missing facts whose answers would teach the most.

Ranking every question of a large graph takes minutes. So a `Survey` walks through them a few at
a time, and `Leads` remembers the promising ones from one request to the next.
"""

import math
from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from kgbrain.answering.brain import Brain
from kgbrain.answering.evidence import guessed_evidence
from kgbrain.answering.inference import Inference
from kgbrain.answering.peers import USUAL, roles_of_peers
from kgbrain.answering.wording import say
from kgbrain.schemas.replies import Suggestion
from kgbrain_model.facts import Question, Triple

LEADS = 2000  # questions remembered
QUESTIONS_A_VISIT = 4  # so that a short survey sees many entities


def questions_about(brain: Brain, entity: str) -> list[Question]:
    """First what is known of most of its peers but not of it, then what it has most answers to."""
    own, shares = brain.knowledge.roles(entity), roles_of_peers(brain, entity)
    missing = sorted(shares.keys() - own, key=lambda role: (-shares[role], role))
    usual = sum(shares[role] >= USUAL for role in missing)
    answered = sorted(own, key=lambda role: (-brain.knowledge.count(Question(entity, *role)), role))
    return [Question(entity, *role) for role in (*missing[:usual], *answered, *missing[usual:])]


class Survey:
    """Walks round and round the questions for a tail: every missing fact answers one of them."""

    def __init__(self) -> None:
        self.laps = 0
        self._unvisited = np.empty(0, np.int64)  # ids of entities
        self._depth = 0  # how many questions of each entity this lap has already asked
        self._goes_deeper = False

    def advance(self, brain: Brain) -> list[Question]:
        """The next entity's next few questions."""
        if not len(self._unvisited):
            self._depth = self._depth + QUESTIONS_A_VISIT if self._goes_deeper else 0
            self._goes_deeper = False
            self._unvisited = brain.knowledge.entities.in_order()
        questions = []
        names = brain.knowledge.vocabulary.entities.ordered
        last, self._unvisited = self._unvisited[-1:], self._unvisited[:-1]
        for entity in names.take(last[last < len(names)]):  # compacting the log drops ids
            about = questions_about(brain, entity)
            questions = [question for question in about if not question.inverse][self._depth :]
        self._goes_deeper |= len(questions) > QUESTIONS_A_VISIT
        if not len(self._unvisited) and not self._goes_deeper:
            self.laps += 1
        return questions[:QUESTIONS_A_VISIT]


class Lead(NamedTuple):
    question: Question
    entity: str
    probability: float
    worth: float
    # Leads with one topic ask the same thing, of different instances of a class.
    topic: Question


class Leads:
    """Questions, each with the guesses that it had when it was last ranked."""

    def __init__(self, guesses_a_question: int) -> None:
        self._k = guesses_a_question
        self._leads: dict[Question, list[Lead]] = {}

    def consider(self, brain: Brain, questions: Sequence[Question]) -> None:
        for question, ranking in zip(questions, brain.predictor.rank(questions), strict=True):
            guesses = Inference(brain, question).guesses(ranking, self._k)
            if guesses and question.subject in brain.knowledge.entities:  # else it is forgotten
                topic, reach = _topic_and_reach(brain, question)
                self._leads[question] = [
                    Lead(question, entity, probability, _entropy(probability) * reach, topic)
                    for entity, _, probability in guesses
                ]
            else:
                self._leads.pop(question, None)
        if len(self._leads) > 2 * LEADS:
            self._leads = {question: self._leads[question] for question in self.best(LEADS)}

    def update(self, questions: Sequence[Question], fresher: Leads) -> None:
        """Takes over what `fresher` found for `questions`, be it nothing."""
        for question in questions:
            if question in fresher._leads:
                self._leads[question] = fresher._leads[question][: self._k]
            else:
                self._leads.pop(question, None)

    def best(self, count: int) -> list[Question]:
        """One for each topic."""
        firsts = sorted((leads[0] for leads in self._leads.values()), key=_by_worth)
        of_topic = {lead.topic: lead for lead in firsts}
        return [lead.question for lead in nlargest(count, of_topic.values(), key=_by_worth)]

    def suggestions(self, brain: Brain, limit: int) -> list[Suggestion]:
        """Each question's best guess comes before any question's second."""
        placed = [pair for leads in self._leads.values() for pair in enumerate(leads)]
        placed.sort(key=lambda pair: (pair[0] > 0, -pair[1].worth))
        found: dict[Triple, Suggestion] = {}
        asked: set[Triple] = set()
        for _, (question, entity, probability, _, topic) in placed:
            triple = question.answered_by(entity)
            same = question.answered_by(_class_of(brain, entity)) if question.inverse else None
            same = same or topic.answered_by(entity)
            if triple in found or same in asked or brain.knowledge.lookup(triple):
                continue
            asked.add(same)
            evidence = guessed_evidence(brain, question, {entity: probability})[entity]
            found[triple] = Suggestion(*triple, probability, say(brain, triple), evidence)
            if len(found) == limit:
                break
        return list(found.values())


def _by_worth(lead: Lead) -> float:
    return lead.worth


def _entropy(probability: float) -> float:
    """What a yes or a no would tell, in bits."""
    if not 0 < probability < 1:
        return 0.0
    return -probability * math.log2(probability) - (1 - probability) * math.log2(1 - probability)


def _class_of(brain: Brain, entity: str) -> str:
    """The class that it is an instance of, or else itself."""
    links = brain.reasoning.rulebook.instance_links
    kinds = (kind for link in links for kind in brain.knowledge.answers(Question(entity, link)))
    return min(kinds, default=entity)


def _topic_and_reach(brain: Brain, question: Question) -> tuple[Question, float]:
    """An answer about a class passes to its members, so it is worth more the more it has."""
    rulebook, members = brain.reasoning.rulebook, 0
    if not question.inverse and rulebook.traits(question.relation).inherit:
        for link in (*rulebook.instance_links, *rulebook.subclass_links):
            members += brain.knowledge.count(Question(question.subject, link, True))
    return question._replace(subject=_class_of(brain, question.subject)), 1 + math.log1p(members)
