import pytest

from kgbrain_model.facts import Label
from kgbrain_model.words.texts import text_of


@pytest.mark.parametrize(
    ("id", "label", "text"),
    [
        ("coffeeMug_2", None, "coffee Mug"),
        ("http://example.org/home#tea_towel", None, "tea towel"),
        ("mug7", None, "mug"),
        ("tv", None, "tv"),
        ("牛奶", None, "牛奶"),
        ("e4711", None, ""),
        ("/m/02mjmr", None, ""),
        ("/m/0d_wms", None, ""),
        ("00260881", None, ""),
        ("123e4567-e89b-12d3-a456-426614174000", None, ""),
        ("Q42", Label("Q42"), ""),
        ("Q42", Label("mug", ("beaker",), "a large cup"), "mug, beaker: a large cup"),
        ("tea_towel", Label("", (), "dries dishes"), "tea towel: dries dishes"),
    ],
)
def test_a_text_comes_from_the_label_or_an_id_that_is_words(id, label, text):
    assert text_of(id, label) == text
