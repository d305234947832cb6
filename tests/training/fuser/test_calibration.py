import pytest
import torch

from kgbrain_model.networks.calibrator import SUMMARY, Calibrator, Summarised
from kgbrain_training.fuser import calibration


def test_further_answers_are_fitted_at_their_natural_rate_from_a_weighted_sample():
    """Half of what is true is held out, and only a fifth of the complete questions is asked."""
    torch.manual_seed(0)
    count = 30_000
    scores = (2 * torch.randn(count, 1) - 3 - 3 * torch.arange(calibration.LEADERS)).clamp(max=-0.5)
    chances = scores.exp()  # once the held-out half is known too
    right = (torch.rand_like(scores) < chances / (1 + chances)).float()
    questions = Summarised(scores, scores, torch.zeros(count, SUMMARY), torch.zeros(count).long())
    outcomes = calibration.Outcomes(questions, right, right.sum(1))
    asked = outcomes.take((outcomes.hidden > 0) | (torch.rand(count) < 0.2))
    calibrator = Calibrator(2)
    calibration.fit_further_answers(calibrator, asked, torch.where(asked.hidden > 0, 1.0, 5.0))
    fitted, true = calibration.best_probability(calibrator, outcomes), chances[:, 0]
    for some in (true < 0.1, (true > 0.1) & (true < 0.4), true > 0.4):
        assert float(fitted[some].mean()) == pytest.approx(float(true[some].mean()), abs=0.06)
