import numpy as np
import pytest

from kgbrain_model.words.likeness import Likeness


def guesses(follow_meaning: float, cases: int):
    """Claimed and right, where that share of things is kept with the others of its kind."""
    random, found = np.random.default_rng(0), []
    for _ in range(30):
        kinds = random.integers(4, size=cases + 20)
        vectors = random.normal(size=(4, 64))[kinds] + 1.5 * random.normal(size=(len(kinds), 64))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        follows = random.random(len(kinds)) < follow_meaning
        places = np.where(follows, kinds, random.integers(4, size=len(kinds)))
        told, columns = np.unique(places[:cases], return_inverse=True)
        likeness = Likeness(vectors[:cases], np.eye(len(told), dtype=np.float32)[columns])
        for vector, place in zip(vectors[cases:], places[cases:], strict=True):
            chances = likeness.of(vector).probability
            found.append((chances.max(), told[chances.argmax()] == place))
    return np.mean(found, axis=0)


@pytest.mark.parametrize("follow_meaning", [0.5, 0.8, 1.0])
@pytest.mark.parametrize("cases", [20, 100])
def test_guesses_claim_no_more_than_they_get_right(follow_meaning, cases):
    claimed, right = guesses(follow_meaning, cases)
    assert claimed - right < 0.1
    assert right > 0.2 + 0.4 * follow_meaning


@pytest.mark.parametrize("cases", [20, 100])
def test_where_meaning_says_nothing_guesses_stay_near_the_overall_shares(cases):
    claimed, _ = guesses(0.0, cases)
    assert claimed < 0.25 + 0.6 / cases**0.5


def test_where_things_have_several_places_a_new_one_gets_those_of_its_kind():
    random = np.random.default_rng(0)
    kinds, places = np.arange(80) % 4, np.tile(np.eye(4, dtype=np.float32), 3)
    vectors = random.normal(size=(4, 64))[kinds] + random.normal(size=(80, 64))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    likeness = Likeness(vectors[:60], places[kinds[:60]])
    chances = np.array([likeness.of(vector).probability for vector in vectors[60:]])
    assert ((chances > 0.5) == places[kinds[60:]]).all()
    assert ((chances >= 0) & (chances < 1)).all()
