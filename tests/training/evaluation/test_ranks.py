import numpy as np
import pytest

from kgbrain_model.facts import Question
from kgbrain_model.folder import load_model
from kgbrain_model.inference.predictor import Predictor
from kgbrain_training.evaluation.metrics import calibration_error, ranks_among
from kgbrain_training.evaluation.ranks import evaluate, filtered_ranks


def test_a_constant_scorer_ranks_at_chance():
    ranks = ranks_among(np.zeros(101), np.array([7]), np.array([7]))
    assert ranks.tolist() == [51]


def test_other_true_answers_are_filtered_and_unseen_entities_tie_last():
    scores, true = np.array([9.0, 8.0, 7.0, 7.0, 1.0]), np.array([0, 2, 6])
    assert ranks_among(scores, np.array([2, 6]), true, unscored=3).tolist() == [2.5, 5]


def test_a_predictor_with_nothing_to_say_ranks_at_chance():
    chain = [(f"e{n}", "next", f"e{n + 1}") for n in range(20)]
    assert filtered_ranks(Predictor.of_facts(None, chain[:-1]), chain[-1:]).tolist() == [[11, 11]]


def test_calibration_error_is_the_mean_gap_over_bins():
    probabilities = np.array([0.95, 0.95, 0.15, 0.15])
    error = calibration_error(probabilities, np.array([True, False, False, False]))
    assert error == pytest.approx((0.9 + 0.3) / 4)


def test_ranks_are_the_places_in_the_served_lists(household_model):
    model = load_model(household_model)
    facts = model.facts()
    test, graph = facts[::40], [fact for at, fact in enumerate(facts) if at % 40]
    predictor = Predictor.of_facts(model, graph)
    compared = 0
    for (head, relation, tail), ranks in zip(test, filtered_ranks(predictor, test), strict=True):
        asked = (Question(head, relation), tail), (Question(tail, relation, True), head)
        for (question, answer), rank in zip(asked, ranks, strict=True):
            listed = [guess.entity for guess in predictor.rank([question])[0].top(1000)]
            rivals = [
                one for one in listed if one == answer or question.answered_by(one) not in test
            ]
            if answer in rivals and rank.is_integer():
                compared += 1
                assert rivals.index(answer) + 1 == pytest.approx(rank, abs=1)
    assert compared > len(test)


@pytest.mark.parametrize("network_only", [False, True])
def test_facts_about_unseen_names_count(household_model, network_only):
    model = load_model(household_model)
    test = [("mug", "found_in", "kitchen"), ("stranger", "unheard_of", "other stranger")]
    report = evaluate(Predictor.of_facts(model, model.facts()), test, network_only=network_only)
    assert report["by_relation"]["unheard_of"]["mr"] > model.manifest.entities / 2
    assert report["by_direction"]["tail"]["hits@3"] == 0.5


def test_a_score_that_is_not_a_number_ranks_last():
    scores, target = np.array([np.nan, 2.0, 1.0, 0.0]), np.array([0])
    assert ranks_among(scores, target, target).tolist() == [4]
    assert ranks_among(np.full(101, np.nan), target, target).tolist() == [51]
