"""A question about a class, answered through its instances: where is the milk?"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from kgbrain.reasoning.patterns import Goal, Proof
from kgbrain.reasoning.reasoner import Reasoner
from kgbrain.reasoning.rulebook import CLASS_RULE
from kgbrain.reasoning.traits import is_structural
from kgbrain_model.facts import CONFIDENT, Question

MOST_INSTANCES = 1000


class Example(NamedTuple):
    """What holds of one instance. It is an answer, but no premise: it does not hold of all."""

    instance: str
    proof: Proof  # of the statement about the class
    is_momentary: bool


def examples(reasoner: Reasoner, question: Question) -> dict[str, Example]:
    """The surest for each answer, likeliest first.

    What is seen, or changes, needs only one instance. What lasts is as likely as it is common.
    """
    rulebook, best = reasoner.rulebook, dict[str, Example]()
    if not rulebook.has_classes or is_structural(question.relation, rulebook.classes):
        return best
    with reasoner.bounded():
        found = list(_of_each_instance(reasoner, question))
        holders, answered = Counter(answer for answer, _ in found), {e.instance for _, e in found}
        for answer, example in found:
            if not example.is_momentary:
                probability = example.proof.probability * holders[answer] / len(answered)
                example = example._replace(proof=example.proof._replace(probability=probability))
            least = best[answer].proof.probability if answer in best else 0.0
            if example.proof.probability > least and _is_open(reasoner, example):
                best[answer] = example
    return dict(sorted(best.items(), key=lambda item: (-item[1].proof.probability, item[0])))


def _of_each_instance(reasoner: Reasoner, question: Question) -> Iterator[tuple[str, Example]]:
    rulebook, inheritance = reasoner.rulebook, reasoner.solver.inheritance
    members = inheritance.taxonomy.below([question.subject])
    is_changing = rulebook.traits(question.relation).changing
    for member in islice(members, MOST_INSTANCES):
        for fact in inheritance.own.solve(Goal.of(question._replace(subject=member))):
            reasoner.solver.budget.spend()
            link = inheritance.taxonomy.above(member).get(question.subject)
            is_momentary = is_changing or any(
                (statement := rulebook.knowledge.lookup(ground.triple)) and statement.expires_at
                for ground in fact.grounds()
            )
            if link and (is_momentary or link.triple[1] in rulebook.classes.instance):
                answer = fact.triple[0 if question.inverse else 2]
                probability = fact.probability * link.probability
                proof = Proof(question.answered_by(answer), probability, (fact, link), CLASS_RULE)
                yield answer, Example(member, proof, is_momentary)
    if next(members, None) is not None:
        reasoner.is_partial = True


def _is_open(reasoner: Reasoner, example: Example) -> bool:
    """Whether nothing stored, and no denial, speaks of the class itself."""
    triple = example.proof.triple
    if triple[0] == triple[2] or reasoner.rulebook.knowledge.lookup(triple):
        return False
    denial = reasoner.denial(triple)
    return not reasoner.is_exhausted and not (denial and denial.probability >= CONFIDENT)
