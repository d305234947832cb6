"""All the facts that a model infers from a store, for an export."""

from collections.abc import Iterable, Iterator

from kgbrain.answering.brain import Brain, Snapshot
from kgbrain.answering.suggestions import questions_about
from kgbrain.knowledge import Knowledge
from kgbrain.settings import AnswerSettings
from kgbrain_model.facts import Statement
from kgbrain_model.folder import Model

MOST_ANSWERS = 100  # to one question


def inferred_facts(
    knowledge: Knowledge, model: Model, heads: Iterable[str], least: float
) -> Iterator[Statement]:
    """Asks each head the relations that it or its peers have. Confidence is the probability."""
    brain = Brain.build(Snapshot.of(knowledge), model, AnswerSettings.load())
    for head in heads:
        questions = [question for question in questions_about(brain, head) if not question.inverse]
        for question, ranking in zip(questions, brain.predictor.rank(questions), strict=True):
            excluded = knowledge.excluded(question)
            if any(best.probability >= least for best in ranking.top(1, excluded=excluded)):
                for guess in ranking.top(MOST_ANSWERS, excluded=excluded):
                    if guess.probability >= least:
                        yield Statement(*question.answered_by(guess.entity), guess.probability)
