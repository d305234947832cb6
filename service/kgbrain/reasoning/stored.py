"""The stored facts, as premises."""

from collections.abc import Collection, Iterable, Iterator
from itertools import starmap

from kgbrain.knowledge import Knowledge
from kgbrain.reasoning.patterns import Goal, Proof
from kgbrain_model.facts import BELIEVED, Question, Triple

READ_WHOLE = 2000  # answers

_Asked = tuple[str, str, bool]  # a `Question`, which is slower to make


def stored_denial(knowledge: Knowledge, triple: Triple) -> Proof | None:
    statement = knowledge.lookup(triple)
    if statement and statement.denied:
        return Proof(triple, statement.confidence, denied=True)
    return None


class StoredFacts:
    """For one request. It keeps what it has read, since a join asks the same things again."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._answers: dict[_Asked, dict[str, float]] = {}
        self._counts: dict[_Asked, int] = {}
        self._last_checked: Triple = "", "", ""

    def matching(self, goal: Goal) -> Iterable[Proof]:
        head, relation, tail, _, _ = goal
        if head is None:
            if tail is None:
                return starmap(Proof, self._knowledge.facts_of(relation))
            heads = self._read((tail, relation, True)).items()
            return (Proof((name, relation, tail), sure) for name, sure in heads)
        if tail is None:
            tails = self._read((head, relation, False)).items()
            return (Proof((head, relation, name), sure) for name, sure in tails)
        confidence = self._confidence((head, relation, tail))
        return () if confidence is None else (Proof((head, relation, tail), confidence),)

    def count(self, asked: _Asked) -> int:
        if asked not in self._counts:
            self._counts[asked] = self._knowledge.count(Question(*asked))
        return self._counts[asked]

    def _read(self, asked: _Asked) -> dict[str, float]:
        if asked not in self._answers:
            self._answers[asked] = self._knowledge.confidences(Question(*asked))
        return self._answers[asked]

    def _confidence(self, triple: Triple) -> float | None:
        """A join checks many facts with one end in common. Then it reads all of that end's."""
        (head, relation, tail), last = triple, self._last_checked
        self._last_checked = triple
        if relation == last[1] and (head == last[0] or tail == last[2]):
            asked = (tail, relation, True) if tail == last[2] else (head, relation, False)
            if asked in self._answers or self.count(asked) <= READ_WHOLE:
                return self._read(asked).get(head if asked[2] else tail)
        return self._knowledge.confidence(triple)


def still_current(
    knowledge: Knowledge, facts: Iterable[Proof], single_valued: bool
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
