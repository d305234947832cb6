"""Small graphs with rules, written as text, and what follows from them."""

from kgbrain.knowledge import Batch, Knowledge
from kgbrain.reasoning.patterns import Goal
from kgbrain.reasoning.reasoner import Reasoning
from kgbrain.reasoning.traits import RELATION, RULE, ClassRelations
from kgbrain_model.facts import Question, Statement


def statement(text) -> Statement:
    """From "head relation tail", perhaps with "not" before it and a confidence after it."""
    if not isinstance(text, str):
        return text
    words = text.removeprefix("not ").split()
    return Statement(*words[:3], *map(float, words[3:]), denied=text.startswith("not "))


def rule(text: str) -> dict:
    """From "pattern, pattern => pattern", with "not" before a conclusion that is denied."""
    premises, conclusion = text.split(" => ")
    return {
        "if": [pattern.split() for pattern in premises.split(",")],
        "then": conclusion.removeprefix("not ").split(),
        "deny": conclusion.startswith("not "),
    }


class Graph:
    def __init__(self, *facts, rules=(), **declared):
        knowledge = Knowledge.of(map(statement, facts), {})
        written = {(RULE, f"rule{at}"): rule(text) for at, text in enumerate(rules)}
        traits = {(RELATION, relation): one for relation, one in declared.items()}
        knowledge.apply(Batch(definitions=written | traits))
        self.reasoner = Reasoning(knowledge, ClassRelations()).reasoner

    def entailed(self, text: str) -> dict[str, float]:
        """The answers to "head relation ?" or "? relation tail" that are not stored."""
        head, relation, tail = text.split()
        inverse, reasoner = head == "?", self.reasoner()
        proofs = reasoner.answers(Question(tail if inverse else head, relation, inverse))
        assert not reasoner.truncated
        return {proof.triple[0 if inverse else 2]: round(proof.probability, 4) for proof in proofs}

    def holds(self, head, relation, tail) -> dict[tuple, float]:
        """All that matches, stored or entailed. None is a free side."""
        proofs = self.reasoner().solver.solve(Goal(head, relation, tail))
        return {proof.triple: proof.probability for proof in proofs}

    def denial(self, text: str) -> float:
        proof = self.reasoner().denial(tuple(text.split()))
        return round(proof.probability, 4) if proof else 0.0
