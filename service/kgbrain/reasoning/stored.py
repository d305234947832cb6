"""The stored facts, as premises."""

from collections.abc import Collection, Iterator
from itertools import starmap

from kgbrain.knowledge import Knowledge
from kgbrain.reasoning.patterns import Goal, Proof
from kgbrain_model.facts import BELIEVED, Question, Triple


def stored_denial(knowledge: Knowledge, triple: Triple) -> Proof | None:
    statement = knowledge.lookup(triple)
    if statement and statement.denied:
        return Proof(triple, statement.confidence, denied=True)
    return None


def stored_facts(knowledge: Knowledge, goal: Goal) -> Iterator[Proof]:
    head, relation, tail = goal[:3]
    if head is not None and tail is not None:
        if (confidence := knowledge.confidence((head, relation, tail))) is not None:
            yield Proof((head, relation, tail), confidence)
    elif head is not None:
        for other, confidence in knowledge.confidences(Question(head, relation)).items():
            yield Proof((head, relation, other), confidence)
    elif tail is not None:
        for other, confidence in knowledge.confidences(Question(tail, relation, True)).items():
            yield Proof((other, relation, tail), confidence)
    else:
        yield from starmap(Proof, knowledge.facts_of(relation))


def still_current(
    knowledge: Knowledge, facts: Iterator[Proof], single_valued: bool
) -> Iterator[Proof]:
    of_head: dict[str, Collection[str]] = {}
    for proof in facts:
        head, relation, tail = proof.triple
        if head not in of_head:
            of_head[head] = _overruled(knowledge, Question(head, relation), single_valued)
        if tail not in of_head[head]:
            yield proof


def _overruled(knowledge: Knowledge, question: Question, single_valued: bool) -> Collection[str]:
    """The tails that the head has since left. Of a head with many, that cannot be told."""
    if knowledge.count(question) < 2:
        return ()
    believed = [fact for fact in knowledge.known(question) if fact.confidence >= BELIEVED]
    if not single_valued and len(believed) > 2:
        return ()
    deciding = [fact for fact in believed if single_valued or fact.expires_at is not None]
    latest = max((fact.updated_at or 0.0 for fact in deciding), default=0.0)
    return {fact.tail for fact in believed if (fact.updated_at or 0.0) < latest}
