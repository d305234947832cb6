from pathlib import Path

import numpy as np
import pytest

from kgbrain_model.facts import CONFIDENT, Question
from kgbrain_model.folder import load_model
from kgbrain_model.inference.counted import Counted
from kgbrain_model.inference.predictor import Predictor
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.options import TrainOptions
from kgbrain_training.pipeline import train
from tests.graphs import belongings, homes, pantry

HOME = [*belongings(), *pantry(), *((f"place{n}", "in_room", f"room{n % 2}") for n in range(6))]


@pytest.fixture(scope="module")
def home_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("home") / "model"
    train(TrainingData(HOME), path, TrainOptions(steps=40))
    return load_model(path)


def confident(predictor, *question):
    guesses = predictor.rank([Question(*question)])[0].top(100)
    return {guess.entity for guess in guesses if guess.probability >= CONFIDENT}


def test_a_small_home_is_guessed_from_counts_in_both_directions(home_model):
    predictor = Predictor.of_facts(home_model, HOME)
    assert confident(predictor, "fork0", "kept_in") == {"place0"}
    assert confident(predictor, "place0", "kept_in", True) == {"fork0"}
    assert not confident(predictor, "fork1", "kept_in") | confident(predictor, "plate0", "owner")
    (reasons,) = predictor.explain(Question("fork0", "kept_in"), ["place0"])
    assert (reasons[0].held, reasons[0].cases) == (5, 5)


@pytest.mark.parametrize("is_large", [False, True])
def test_a_food_is_not_called_safe_for_someone_allergic_to_it(home_model, monkeypatch, is_large):
    predictor = Predictor.of_facts(home_model, HOME)
    if is_large:  # and with a fuser that is sure of everything
        manifest = predictor.model.manifest.model_copy(deep=True)
        manifest.quality["valid_facts"] = manifest.fuser.facts = 10**6
        object.__setattr__(predictor.model, "manifest", manifest)
        sure = lambda features, *_: np.full(features.shape[:2], 5.0)  # noqa: E731
        monkeypatch.setattr(predictor.model.fuser, "log_odds", sure)
    for food in ("nut_spread", "jar"):
        assert "ann" not in confident(predictor, food, "safe_for")
        assert food not in confident(predictor, "ann", "safe_for", True)
        judgement = predictor.judge((food, "safe_for", "ann"))
        assert max(judgement.probability, judgement.plausibility) < 0.3
    if is_large:
        monkeypatch.setattr(Counted, "odd_among", lambda *_: [])
        assert "ann" in confident(predictor, "nut_spread", "safe_for")


@pytest.mark.parametrize(
    ("statement", "ground"),
    [
        (("fork1", "in_room", "room0"), None),
        (("fork0", "owner", "person1"), None),
        (("fork0", "kept_in", "place0"), None),
        (("fork1", "kept_in", "place3"), "other_answer"),
        (("fork0", "kept_in", "place3"), "rival"),
    ],
)
def test_only_a_real_ground_stands_against_a_statement(home_model, statement, ground):
    predictor = Predictor.of_facts(home_model, HOME)
    _, probability, against = predictor.judge(statement)
    assert (against and against.kind) == ground
    (guess,) = predictor.rank([Question(*statement[:2])])[0].top(1, candidates=statement[2:])
    assert probability == pytest.approx(guess.probability)


def test_a_model_of_format_1_keeps_its_ranks_and_makes_no_confident_guess(monkeypatch):
    facts = [*homes(objects=30), ("new", "stored_in", "box3")]
    predictor = Predictor.of_facts(load_model(Path(__file__).parents[1] / "format-1"), facts)
    questions = [Question("new", "found_in"), *(Question(t, r, True) for _, r, t in facts[::9])]
    held = [ranking.top(1000) for ranking in predictor.rank(questions)]
    monkeypatch.setattr(Counted, "adjust", lambda *_: None)
    stored = [ranking.top(1000) for ranking in predictor.rank(questions)]
    assert [[one.entity for one in top] for top in held] == [
        [one.entity for one in top] for top in stored
    ]
    assert max(top[0].probability for top in held) < CONFIDENT < stored[0][0].probability
