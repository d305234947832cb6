"""All the facts that a model infers from a store, for an export."""

from collections.abc import Iterable, Iterator

from kgbrain.answering.brain import Brain
from kgbrain.answering.inference import Inference
from kgbrain.answering.suggestions import questions_about
from kgbrain_model.facts import Statement

MOST_ANSWERS = 100  # to one question


def inferred_facts(brain: Brain, heads: Iterable[str], least: float) -> Iterator[Statement]:
    """Asks each head the relations that it or its peers have. Confidence is the probability."""
    for head in heads:
        questions = [question for question in questions_about(brain, head) if not question.inverse]
        for question, ranking in zip(questions, brain.predictor.rank(questions), strict=True):
            inference = Inference(brain, question)
            if any(best.probability >= least for best in inference.best(ranking, 1)):
                for entity, _, probability in inference.best(ranking, MOST_ANSWERS):
                    if probability >= least:
                        yield Statement(*question.answered_by(entity), probability)
