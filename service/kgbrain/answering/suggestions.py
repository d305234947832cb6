"""The likeliest missing facts.

Ranking every question of a large graph takes minutes. So a `Survey` walks through them a few at
a time, and `Leads` remembers the promising ones from one request to the next.
"""

from collections.abc import Sequence
from heapq import nlargest

import numpy as np

from kgbrain.answering.brain import Brain
from kgbrain.answering.evidence import inferred_evidence
from kgbrain.answering.peers import USUAL, roles_of, roles_of_peers
from kgbrain.schemas.replies import Suggestion
from kgbrain_model.facts import Question, Triple
from kgbrain_model.inference.ranking import Guess

LEADS = 2000  # questions remembered
QUESTIONS_A_VISIT = 4  # so that a short survey sees many entities


def questions_about(brain: Brain, entity: str) -> list[Question]:
    """First what is known of most of its peers but not of it, then what it has answers to."""
    own, shares = roles_of(brain, entity), roles_of_peers(brain, entity)
    missing = sorted(shares.keys() - own, key=lambda role: (-shares[role], role))
    usual = sum(shares[role] >= USUAL for role in missing)
    return [Question(entity, *role) for role in (*missing[:usual], *sorted(own), *missing[usual:])]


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


class Leads:
    """Questions, each with the guesses that it had when it was last ranked."""

    def __init__(self, guesses_a_question: int) -> None:
        self._k = guesses_a_question
        self._guesses: dict[Question, list[Guess]] = {}

    def consider(self, brain: Brain, questions: Sequence[Question]) -> None:
        for question, ranking in zip(questions, brain.predictor.rank(questions), strict=True):
            guesses = ranking.top(self._k, excluded=brain.knowledge.excluded(question))
            if guesses and question.subject in brain.knowledge.entities:  # else it is forgotten
                self._guesses[question] = guesses
            else:
                self._guesses.pop(question, None)
        if len(self._guesses) > 2 * LEADS:
            self._guesses = {question: self._guesses[question] for question in self.best(LEADS)}

    def update(self, questions: Sequence[Question], fresher: "Leads") -> None:
        """Takes over what `fresher` found for `questions`, be it nothing."""
        for question in questions:
            if question in fresher._guesses:
                self._guesses[question] = fresher._guesses[question][: self._k]
            else:
                self._guesses.pop(question, None)

    def best(self, count: int) -> list[Question]:
        return nlargest(count, self._guesses, key=lambda q: self._guesses[q][0].probability)

    def suggestions(self, brain: Brain, limit: int) -> list[Suggestion]:
        guesses = [(question, guess) for question, some in self._guesses.items() for guess in some]
        guesses.sort(key=lambda pair: -pair[1].probability)
        found: dict[Triple, Suggestion] = {}
        for question, (entity, _, probability) in guesses:
            triple = question.answered_by(entity)
            if triple not in found and brain.knowledge.lookup(triple) is None:
                (evidence,) = inferred_evidence(brain, question, [(entity, probability)])
                found[triple] = Suggestion(*triple, probability, brain.say(triple), evidence)
                if len(found) == limit:
                    break
        return list(found.values())
