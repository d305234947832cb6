import pytest

from kgbrain_model.errors import InputError
from kgbrain_model.names import MAX_NAME_LENGTH, clean_given_id, clean_id, clean_text


@pytest.mark.parametrize("name", ["NA", "007", " mug ", "厨房", "a?", "ﬁ", "x" * MAX_NAME_LENGTH])
def test_an_id_is_kept_exactly(name):
    assert clean_id(name) == name


def test_decomposed_accents_are_composed_before_the_length_counts():
    assert clean_id("e\u0301" * MAX_NAME_LENGTH) == "é" * MAX_NAME_LENGTH


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "empty"),
        ("  ", "empty"),
        ("?", "question"),
        ("a\tb", "control character"),
        ("a\x1b[2J", "control character"),
        ("a\u2028b", "control character"),
        ("a\ud800", "surrogate"),
        pytest.param("x" * (MAX_NAME_LENGTH + 1), "longer than", id="long"),
        pytest.param("a" + "\u0301\u0316" * 500_000, "longer than", id="accents"),
    ],
)
def test_a_bad_id_is_refused_with_a_short_printable_cause(name, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        clean_id(name)
    assert str(refusal.value).isprintable()
    assert len(str(refusal.value)) < 150


def test_a_request_may_end_a_name_with_a_line_break_but_not_leave_it_empty():
    assert [clean_given_id(name) for name in ("mug\r\n", " mug ")] == ["mug", " mug "]
    with pytest.raises(InputError, match="empty"):
        clean_given_id("\u200b ")


def test_free_text_may_span_lines():
    assert clean_text("seen by\ncafe\u0301 camera") == "seen by\ncafé camera"
