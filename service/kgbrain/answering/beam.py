"""Joins whose links may be guessed: a beam search, which asks the model only a few questions.

A link's probability comes from `/complete`'s, and a match's is the product of its links'. Only
shortlisted guesses are links: the scores beyond a shortlist are not probabilities.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from math import prod

from kgbrain.answering.brain import Brain
from kgbrain.answering.habits import Habits, habits_of
from kgbrain.answering.inference import Inference
from kgbrain.reasoning.joins import Join, Row, unless_excluded, variables
from kgbrain.reasoning.matcher import Match, Step, next_step, take
from kgbrain.reasoning.patterns import Goal, Pattern, Proof, Variable
from kgbrain.reasoning.reasoner import Reasoner
from kgbrain_model.facts import CONFIDENT, Question, Triple
from kgbrain_model.inference.ranking import Ranking

QUESTIONS = 20  # ranked for one query, beside those about its own names
HABITS = 200  # things whose habits are worked out for one query
GUESSES = 80  # taken from one question: its shortlist
WIDTH = 80  # matches kept after a step, beside all the confident ones
FURTHER_WAYS = 0.5  # ways to one answer err together, so each counts this much of the one before
UNANCHORED = 1e12  # nothing can be guessed of a pattern until one of its ends is known


def guessed_matches(brain: Brain, reasoner: Reasoner, join: Join) -> dict[Row, Match]:
    best: dict[Row, Match] = {}
    search = _Search(brain, reasoner, join)
    with reasoner.bounded():
        for match in search.matches():
            kept, row = unless_excluded(reasoner, join, match), join.row(match)
            least = best[row].probability if row in best else join.least
            if kept and kept.probability >= least:
                best[row] = kept
    return best


class _Search:
    """It is also the source of facts for its steps: stored, entailed, habits and guesses."""

    def __init__(self, brain: Brain, reasoner: Reasoner, join: Join) -> None:
        self._brain, self._reasoner, self._join = brain, reasoner, join
        self.budget, self.relations = reasoner.solver.budget, reasoner.solver.relations
        self._guesses: dict[Question, dict[str, float]] = {}
        self._rankings: dict[Question, Ranking] = {}
        self._habits: dict[Question, Habits | None] = {}
        self._things_left = HABITS

    def matches(self) -> list[Match]:
        steps, allowed = self._starts(), QUESTIONS
        for left in range(len(self._join.where) - 1, 0, -1):
            beam = self._advance(steps)
            confident = sum(match.probability >= CONFIDENT for match in beam)
            steps = [next_step(self, match) for match in beam[: confident + WIDTH]]
            allowed -= self._ask(steps, allowed // left)
        return self._advance(steps)

    def _starts(self) -> list[Step]:
        """One for each pattern that names an end, since each shortlist has its own blanks."""
        where, starts, questions = self._join.where, [], []
        for at, pattern in enumerate(where):
            rest = Match(where[:at] + where[at + 1 :], {})
            if isinstance(pattern.relation, str):
                goal = rest.goal(pattern, pattern.relation)
                if asked := _questions(goal):
                    starts.append(Step(pattern, [goal], rest))
                    questions += asked
        self._rank(dict.fromkeys(questions))
        return starts or [next_step(self, Match(where, {}))]

    def _advance(self, steps: Sequence[Step]) -> list[Match]:
        return self._merged(chain.from_iterable(take(self, step) for step in steps))

    def facts(self, goal: Goal, pattern: Pattern, match: Match) -> Iterable[Proof]:
        head, relation, tail = goal[:3]
        proofs = list(self._reasoner.solver.solve(goal))
        if head is not None and tail is not None:
            triple = head, relation, tail
            guessed = {} if proofs else {triple: self._probability(triple)}
        elif subject := head or tail:
            question = Question(subject, relation, head is None)
            guesses = self._guesses.get(question, {})
            guessed = {question.answered_by(name): p for name, p in guesses.items()}
        else:
            guessed = {}
        guessed = self._with_habits(goal, guessed) if guessed or None in goal[:3] else guessed
        least = self._join.least
        return proofs + [
            Proof(triple, probability, guessed=True)
            for triple, probability in guessed.items()
            if probability and probability * match.probability >= least
        ]

    def _with_habits(self, goal: Goal, guessed: dict[Triple, float]) -> dict[Triple, float]:
        """The habits, and the guesses in the room that they leave."""
        question = next(iter(_questions(goal)), None)
        if question is None or (habits := self._habits_of(question)) is None:
            return guessed
        side = 0 if question.inverse else 2
        links = {triple: p * habits.room_for(triple[side]) for triple, p in guessed.items()}
        for name, habit in habits.answers.items():
            triple = question.answered_by(name)
            if not habit.instance and goal.tail in (None, triple[2]):
                links[triple] = max(habit.probability, links.get(triple, 0.0))
        return links

    def _habits_of(self, question: Question) -> Habits | None:
        if question not in self._habits:
            if self._things_left <= 0:
                self._reasoner.is_partial = True
                return None
            habits = self._habits[question] = habits_of(self._brain, question)
            if habits:
                self._things_left -= len(habits.rooms) if question.inverse else 1
        return self._habits[question]

    def size(self, goal: Goal) -> float:
        is_anchored = goal.head is not None or goal.tail is not None
        return self._reasoner.solver.size(goal) + (0 if is_anchored else UNANCHORED)

    def _ask(self, steps: Sequence[Step], allowed: int) -> int:
        """Ranks the most promising questions, and counts them. Other steps get no guesses."""
        promise: dict[Question, float] = {}
        # By a question that has been ranked: the answers that its shortlist lacks.
        missed: defaultdict[Question, dict[str, float]] = defaultdict(dict)
        for _, goals, match in steps:
            for goal in filter(self._is_open, goals):
                first, *others = sorted(_questions(goal), key=self._rankings.__contains__)
                if others and others[0] in self._rankings:
                    missed[others[0]].setdefault(first.subject, match.probability)
                else:
                    promise.setdefault(first, match.probability)
        for question, so_far in missed.items():
            for name, _, hint in self._rankings[question].top(len(so_far), candidates=so_far):
                from_other_end = Question(name, question.relation, not question.inverse)
                promise.setdefault(from_other_end, so_far[name] * hint)
        best = sorted(promise, key=promise.__getitem__, reverse=True)
        if len(best) > allowed and promise[best[allowed]] >= CONFIDENT:
            self._reasoner.is_partial = True
        self._rank(best[:allowed])
        return len(best[:allowed])

    def _rank(self, questions: Iterable[Question]) -> None:
        asked = list(questions)
        for question, ranking in zip(asked, self._brain.predictor.rank(asked), strict=True):
            self._rankings[question], shortlist = ranking, replace(ranking, base=None)
            guesses = Inference(self._brain, question).guesses(shortlist, GUESSES)
            self._guesses[question] = {guess.entity: guess.probability for guess in guesses}

    def _probability(self, triple: Triple) -> float:
        """The geometric mean of what its two ends say, where both have been asked.

        One end alone is too bold: its answer takes it for granted that the question has one.
        """
        head, relation, tail = triple
        said, bounds = [], []
        for question, answer in (
            (Question(head, relation), tail),
            (Question(tail, relation, True), head),
        ):
            guesses = self._guesses.get(question, {})
            if answer in guesses:
                said.append(guesses[answer])
            elif guesses:
                bounds.append(next(reversed(guesses.values())))  # the least on its shortlist
        return prod(said + bounds) ** (1 / len(said + bounds)) if said else 0.0

    def _is_open(self, goal: Goal) -> bool:
        """Whether a question that is yet to be ranked could give the goal a guess."""
        head, relation, tail = goal[:3]
        if all(question in self._rankings for question in _questions(goal)):
            return False
        if head is None or tail is None:
            return True
        triple = head, relation, tail
        return not self._probability(triple) and not self._brain.knowledge.lookup(triple)

    def _merged(self, matches: Iterable[Match]) -> list[Match]:
        """Likeliest first. Those that differ only in variables no longer needed become one."""
        alike: defaultdict[object, list[Match]] = defaultdict(list)
        needed: dict[tuple[Pattern, ...], list[Variable]] = {}
        for match in matches:
            if match.left not in needed:
                later = {*self._join.select, *variables((*match.left, *self._join.absent))}
                needed[match.left] = sorted(later & match.bindings.keys())
            alike[match.left, *map(match.bindings.get, needed[match.left])].append(match)
        return sorted(map(_either, alike.values()), key=lambda match: -match.probability)


def _either(ways: list[Match]) -> Match:
    """The likeliest way, with the probability that some way holds."""
    if len(ways) == 1:
        return ways[0]
    ways.sort(key=lambda way: -way.probability)
    if not any(link.guessed for link in ways[0].proofs):
        return ways[0]
    none, weight = 1.0, 1.0
    by_links = {frozenset(link.triple for link in way.proofs): way for way in reversed(ways)}
    for way in sorted(by_links.values(), key=lambda way: -way.probability):
        none, weight = none * (1 - weight * way.probability), weight * FURTHER_WAYS
    return ways[0]._replace(probability=1 - none)


def _questions(goal: Goal) -> list[Question]:
    """Those whose guesses may serve the goal."""
    ends = (goal.head, False), (goal.tail, True)
    return [Question(name, goal.relation, inverse) for name, inverse in ends if name is not None]
