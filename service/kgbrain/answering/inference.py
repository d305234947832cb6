"""The answers to one question that are not stored: entailed ones, and the guesses left standing."""

import math
from collections.abc import Collection, Mapping
from itertools import islice

from kgbrain.answering.brain import Brain
from kgbrain.answering.evidence import example_evidence, guessed_evidence, proof_evidence
from kgbrain.answering.habit_evidence import habit_evidence
from kgbrain.answering.habits import Habits
from kgbrain.answering.moments import holds_at, statements_at
from kgbrain.reasoning.instances import examples
from kgbrain.reasoning.patterns import Proof
from kgbrain.reasoning.reasoner import Reasoner
from kgbrain.reasoning.traits import SINGLE_SHARE
from kgbrain.schemas.replies import Basis, Evidence
from kgbrain_model.facts import BELIEVED, CONFIDENT, Question, Triple
from kgbrain_model.inference.ranking import Guess, Ranking

MOST_INHERITED = 256  # heads of one question, unless more are asked for
SUREST = 1 - 1e-9  # keeps a score finite
SPARE_GUESSES = (0, 32, 512)  # tried in turn, to replace those that are objected to


class Inference:
    """Valid until the knowledge changes."""

    def __init__(
        self,
        brain: Brain,
        question: Question,
        *,
        with_examples: bool = False,
        most_inherited: int | None = MOST_INHERITED,
        habits: Habits | None = None,
        at: float | None = None,
    ) -> None:
        """`with_examples` answers a question about a class through its instances too."""
        self._brain, self._question = brain, question
        self._reasoner = brain.reasoning.reasoner()
        side = 0 if question.inverse else 2
        proofs = self._reasoner.answers(question, most_inherited)
        self._proofs = {proof.triple[side]: proof for proof in proofs}
        self.instances: dict[str, str] = {}  # by the answers that only an instance has
        if with_examples:
            self._add_examples()
        self.habits, self._room = dict(habits.answers if habits else {}), habits
        self._stored = () if at is None else statements_at(brain, question, at).keys()
        if at is not None:
            self._keep_those_of(at)

    @property
    def truncated(self) -> bool:
        return self._reasoner.truncated

    def best(
        self, ranking: Ranking, k: int, candidates: Collection[str] | None = None
    ) -> list[Guess]:
        """Likeliest first. Of two that are as likely, the entailed one."""
        guesses = self._with_habits(
            self.guesses(ranking, k + len(self._stored), candidates), candidates
        )
        for guess in guesses:
            weak = self._proofs.get(guess.entity)
            if weak and guess.probability > weak.probability:
                del self._proofs[guess.entity]
                self.instances.pop(guess.entity, None)
        entailed = (
            _at_probability(entity, proof.probability)
            for entity, proof in self._proofs.items()
            if candidates is None or entity in candidates
        )
        found = [*islice(entailed, k), *(g for g in guesses if g.entity not in self._proofs)]
        return sorted(found, key=lambda answer: -answer.score)[:k]

    def guesses(
        self, ranking: Ranking, k: int, candidates: Collection[str] | None = None
    ) -> list[Guess]:
        """The model's best, but for what is stored, firmly entailed or objected to."""
        question, reasoner = self._question, self._reasoner
        if not reasoner.rulebook.traits(question.relation).guess:
            return []
        excluded = self._brain.knowledge.excluded(question)
        if not reasoner.may_object(question.relation):
            return ranking.top(k, excluded=excluded, candidates=candidates)
        firm = {name for name, proof in self._proofs.items() if is_firm(proof)}
        excluded = {*excluded, *(firm - self.instances.keys())}
        # One head's guesses all have the same rival, which leaves their order as it is.
        room = 1.0 if question.inverse else room_beside(reasoner, question.answered_by(""))
        if not room:
            return []
        for spare in SPARE_GUESSES:
            top = ranking.top(k + spare, excluded=excluded, candidates=candidates)
            kept = sorted(filter(None, map(self._weighed, top)), key=lambda guess: -guess.score)
            if reasoner.is_exhausted:
                return []  # a denial may have been missed
            if len(top) < k + spare or (len(kept) >= k and kept[k - 1].score >= top[-1].score):
                break
        return [_scaled(guess, room) for guess in kept[:k]]

    def basis(self, entity: str) -> Basis:
        return (
            "entailed" if entity in self._proofs else "habit" if entity in self.habits else "guess"
        )

    def evidence(self, probabilities: Mapping[str, float]) -> dict[str, list[Evidence]]:
        guessed = {name: p for name, p in probabilities.items() if self.basis(name) == "guess"}
        evidence = guessed_evidence(self._brain, self._question, guessed) if guessed else {}
        for entity in probabilities.keys() - guessed.keys():
            if entity not in self._proofs:
                evidence[entity] = [habit_evidence(self.habits[entity])]
                continue
            cite = example_evidence if entity in self.instances else proof_evidence
            evidence[entity] = [cite(self._brain, self._proofs[entity])]
        return evidence

    def _with_habits(self, guesses: list[Guess], candidates: Collection[str] | None) -> list[Guess]:
        """The habits, and the guesses in the room that they leave."""
        guesses = [guess for guess in guesses if guess.entity not in self._stored]
        if not self._room:
            return guesses
        rooms = ((guess, self._room.room_for(guess.entity)) for guess in guesses)
        found = {guess.entity: _scaled(guess, room) for guess, room in rooms if room}
        for entity, habit in list(self.habits.items()):
            if entity in found and found[entity].probability > habit.probability:
                del self.habits[entity]
            elif candidates is None or entity in candidates:
                found[entity] = _at_probability(entity, habit.probability)
        return list(found.values())

    def _keep_those_of(self, at: float) -> None:
        for entity, proof in list(self._proofs.items()):
            if entity in self._stored or not holds_at(self._brain, proof, at):
                del self._proofs[entity]
                self.instances.pop(entity, None)

    def _add_examples(self) -> None:
        for answer, (instance, proof, _) in examples(self._reasoner, self._question).items():
            if answer not in self._proofs or proof.probability > self._proofs[answer].probability:
                self._proofs[answer], self.instances[answer] = proof, instance
        if self.instances:
            self._proofs = dict(sorted(self._proofs.items(), key=lambda item: -item[1].probability))

    def _weighed(self, guess: Guess) -> Guess | None:
        triple = self._question.answered_by(guess.entity)
        if self._reasoner.solver.has_met_limit and self._reasoner.proof(triple):
            return None
        room = room_beside(self._reasoner, triple) if self._question.inverse else 1.0
        if denial := self._reasoner.denial(triple):
            room *= 1 - denial.probability if denial.probability < CONFIDENT else 0.0
        return _scaled(guess, room) if room else None


def is_firm(proof: Proof) -> bool:
    """A proof from a doubted fact, which the model does not see, gives way to a likelier guess."""
    return proof.probability >= BELIEVED or all(
        ground.probability >= BELIEVED for ground in proof.grounds()
    )


def room_beside(reasoner: Reasoner, triple: Triple) -> float:
    """The share of a guess's probability that the head's other tail leaves it."""
    rival = reasoner.rival(triple)
    if rival is None:
        return 1.0
    if reasoner.rulebook.traits(triple[1]).single_valued:
        return 1 - rival.probability
    # The model has measured the relation too, and has seen the stored tails.
    return 1 - SINGLE_SHARE * rival.probability if rival.premises else 1.0


def _scaled(guess: Guess, share: float) -> Guess:
    return guess if share == 1 else _at_probability(guess.entity, guess.probability * share)


def _at_probability(entity: str, probability: float) -> Guess:
    finite = min(max(probability, math.ulp(0)), SUREST)
    return Guess(entity, math.log(finite) - math.log1p(-finite), probability)
