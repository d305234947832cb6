"""Grounds against a statement. Having no evidence for it is not one."""

from collections.abc import Callable

from kgbrain_model.counts.live import LiveCounts
from kgbrain_model.counts.precedent import failures, odd_paths
from kgbrain_model.facts import Question
from kgbrain_model.graph.vocabulary import Vocabulary
from kgbrain_model.inference.counted import Counted
from kgbrain_model.inference.ranking import Ranking
from kgbrain_model.inference.reasons import Reason

# From this chance that its next subject has one answer too, a relation is taken to allow no more.
SINGLE = 0.9
SURE_RIVAL = 0.85

Explain = Callable[[Question, list[str]], list[list[Reason]]]


def _chance_of_one_answer(counts: LiveCounts, relation: int) -> float:
    usage = counts.usage(relation)
    return (usage.single_count + 1) / (usage.subject_count + 2)


def other_answer(
    counts: LiveCounts, vocabulary: Vocabulary, head: int, relation: int
) -> Reason | None:
    """The head has its answer, and the relation's heads have only one."""
    known = counts.graph.answers(head, relation)
    if len(known) != 1 or (chance := _chance_of_one_answer(counts, relation)) < SINGLE:
        return None
    usage, facts = counts.usage(relation), vocabulary.decode([(head, relation, int(known[0]))])
    return Reason(tuple(facts), chance, "other_answer", usage.single_count, usage.subject_count)


def contrary_path(
    counted: Counted, vocabulary: Vocabulary, head: int, relation: int, tail: int
) -> Reason | None:
    """Pairs that are joined as these two are lack the relation, more often than chance explains."""
    counts = counted.counts
    for path in odd_paths(counts, head, relation, [tail], counted.links):
        record = failures(counts, path, relation)
        if record and (edges := counts.path(head, path.steps, tail)):
            confidence = 1 - (record.held + 1) / (record.eligible + 2)
            facts = tuple(vocabulary.decode(edges))
            return Reason(facts, confidence, "never", record.held, record.eligible)
    return None


def sure_rival(
    counts: LiveCounts, question: Question, ranking: Ranking, explain: Explain
) -> Reason | None:
    """A guess so sure that it leaves no room for another, where heads have only one answer."""
    for guess in ranking.top(1):
        is_sure = guess.probability >= SURE_RIVAL
        if is_sure and _chance_of_one_answer(counts, ranking.relation) >= SINGLE:
            for reason in explain(question, [guess.entity])[0]:
                facts = question.answered_by(guess.entity), *reason.facts
                return Reason(facts, guess.probability, "rival", reason.held, reason.cases)
    return None
