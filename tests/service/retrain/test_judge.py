from dataclasses import replace

import numpy as np
import pytest

from kgbrain.retrain import judge as judging
from kgbrain.retrain.judge import compare, judge
from kgbrain_model.folder import hashes_of, load_model


@pytest.fixture
def measure():
    """Scores on 500 facts of differing difficulty, with a model's own noise."""
    chance = np.random.default_rng(0)
    difficulty = chance.normal(0, 0.2, 500)
    return lambda quality: quality + difficulty + chance.normal(0, 0.2, 500)


def test_an_equal_model_mostly_passes_and_a_worse_one_does_not(measure):
    assert sum(compare(measure(0.5), [measure(0.5)]).accepted for _ in range(200)) > 185
    assert not any(compare(measure(0.43), [measure(0.5)]).accepted for _ in range(200))


def test_small_losses_do_not_add_up(measure):
    def after_many_generations(*, with_best):
        quality = 0.5
        serving = best = measure(quality)
        for _ in range(100):
            scores = measure(quality - 0.005)
            verdict = compare(scores, [serving, best] if with_best else [serving])
            if verdict.accepted:
                quality, serving, best = (
                    quality - 0.005,
                    scores,
                    scores if verdict.is_best else best,
                )
        return quality

    assert after_many_generations(with_best=False) < 0.3
    assert after_many_generations(with_best=True) > 0.44


def test_only_facts_that_no_model_was_fitted_on_judge_and_they_are_out_of_the_graph(
    household_model, monkeypatch
):
    model = load_model(household_model)
    facts = model.facts()

    def fitted_on(part):
        return replace(model, fact_ids=model.fact_ids._replace(fitted=hashes_of(part)))

    graphs, build = [], judging.Predictor.of_facts
    monkeypatch.setattr(
        judging.Predictor, "of_facts", lambda m, f, **k: graphs.append(f) or build(m, f, **k)
    )
    verdict = judge(fitted_on(facts[100:]), [fitted_on(facts[60:])], facts, facts[:100])
    assert (verdict.accepted, verdict.verified, verdict.judged_facts) == (True, True, 60)
    assert graphs[-2:] == [facts[60:]] * 2

    verdict = judge(fitted_on(facts[100:]), [fitted_on(facts[10:])], facts, facts[:100])
    assert (verdict.accepted, verdict.verified) == (True, False)


def as_if_validated_on_a_file(model, valid_mrr):
    """It has learnt every fact in the store, and its held-out facts are elsewhere."""
    fitted = np.concatenate([model.fact_ids.fitted, np.arange(200, dtype=np.uint64)])
    return replace(
        model,
        fact_ids=model.fact_ids._replace(memorised=model.fact_ids.facts, fitted=fitted),
        manifest=model.manifest.model_copy(update={"quality": {"valid_mrr": valid_mrr}}),
    )


@pytest.mark.parametrize("has_validation_file", [False, True])
def test_a_much_worse_successor_of_an_offline_model_is_rejected(
    household_model, monkeypatch, has_validation_file
):
    good = load_model(household_model)
    bad, facts = replace(good, manifest=good.manifest.model_copy()), good.facts()
    rival = good
    if has_validation_file:
        rival = as_if_validated_on_a_file(good, good.manifest.quality["valid_mrr"])
    rank = judging.filtered_ranks

    def with_a_bad_fuser(predictor, asked, *, network_only):
        ranks = rank(predictor, asked, network_only=network_only)
        return ranks + (2 if predictor.model.manifest is bad.manifest and not network_only else 0)

    monkeypatch.setattr(judging, "filtered_ranks", with_a_bad_fuser)
    assert judge(good, [rival], facts, []).accepted
    verdict = judge(bad, [rival], facts, [])
    assert (verdict.accepted, "on held-out facts" in verdict.reason) == (False, True)


def test_a_candidate_with_the_same_ranks_and_inflated_probabilities_is_rejected(
    household_model, monkeypatch
):
    model = load_model(household_model)
    facts = model.facts()
    withheld, fitted = facts[::16], hashes_of([])
    honest = replace(model, fact_ids=model.fact_ids._replace(fitted=fitted))
    inflated = replace(honest, manifest=model.manifest.model_copy())
    rank = judging.Predictor.rank

    def with_bold_guesses(predictor, questions):
        rankings = rank(predictor, questions)
        for ranking in rankings:
            ranking.log_odds = ranking.log_odds + 6 * (
                predictor.model.manifest is inflated.manifest
            )
        return rankings

    monkeypatch.setattr(judging.Predictor, "rank", with_bold_guesses)
    verdict = judge(inflated, [honest], facts, withheld)
    assert (verdict.accepted, verdict.mrr) == (False, pytest.approx(verdict.serving_mrr))
    assert "probabilities are worse" in verdict.reason
    assert judge(honest, [inflated], facts, withheld).accepted


def test_a_model_whose_time_ran_out_untrained_is_not_promoted_even_as_the_first(household_model):
    model = load_model(household_model)
    options = model.manifest.options | {"steps": None}
    cut_short = model.manifest.model_copy(update={"steps": 1, "options": options})
    verdict = judge(replace(model, manifest=cut_short), [], model.facts(), [])
    assert (verdict.accepted, "untrained" in verdict.reason) == (False, True)
