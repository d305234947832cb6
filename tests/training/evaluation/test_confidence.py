import numpy as np
import pytest

from kgbrain_model.facts import Question
from kgbrain_model.folder import load_model
from kgbrain_model.inference.predictor import Predictor
from kgbrain_training.evaluation.confidence import measure_confidence
from kgbrain_training.evaluation.metrics import average_precision


def test_average_precision_counts_missed_answers_and_gives_a_tie_no_credit():
    probabilities, right = np.array([0.9, 0.5, 0.5]), np.array([True, True, False])
    assert average_precision(probabilities, right, true=4) == pytest.approx((1 + 2 / 3) / 4)


def test_every_question_with_a_known_answer_counts_whether_or_not_it_has_another(household_model):
    model = load_model(household_model)
    facts = [fact for fact in model.facts() if fact[1] in ("found_in", "stored_in", "made_of")]
    hidden, known = facts[::5], [fact for at, fact in enumerate(facts) if at % 5]
    predictor = Predictor.of_facts(model, known)
    report = measure_confidence(predictor, known, hidden, None)

    def questions(some):
        return {q for h, r, t in some for q in (Question(h, r), Question(t, r, True))}

    first = sorted(questions(hidden) - questions(known))
    assert report["further"]["questions"] == len(questions(known))
    assert report["first"]["questions"] == len(first)
    sure = [
        question.answered_by(guess.entity) in hidden
        for question, ranking in zip(first, predictor.rank(first), strict=True)
        for guess in ranking.top(10)
        if guess.probability >= 0.5
    ]
    assert report["first"]["confident"] == len(sure) > 0
    assert report["first"]["right"] == pytest.approx(np.mean(sure))
