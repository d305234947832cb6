import numpy as np
import torch

from kgbrain_model.features.columns import TRAINED, Selection
from kgbrain_model.inference.checker import INPUTS, Checker
from kgbrain_training.fuser.checker_fit import ENOUGH_FOR_A_LAYER, _fit


def statements(count, seed):
    """The first feature speaks for a statement of one relation, and against one of the other."""
    rng = np.random.default_rng(seed)
    inputs, relations = np.zeros((count, INPUTS), np.float32), rng.integers(2, size=count)
    inputs[:, 0], inputs[:, TRAINED] = rng.normal(5, 2, count), 1
    return inputs, relations, (inputs[:, 0] > 5) == (relations == 0)


def fitted_on(count):
    torch.manual_seed(0)
    return Checker(*(np.stack([part, part]) for part in _fit(*statements(count, 0), 2)))


def test_many_statements_teach_what_a_feature_means_for_each_relation():
    inputs, relations, truth = statements(500, 1)
    log_odds = fitted_on(ENOUGH_FOR_A_LAYER).log_odds(inputs, relations, Selection())
    assert np.mean((log_odds > 0) == truth) > 0.9


def test_few_statements_get_the_regression_alone():
    assert not fitted_on(200).out.size
