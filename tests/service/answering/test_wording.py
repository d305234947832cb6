"""Sentences, as a person would hear them."""

import pytest

from kgbrain.answering.brain import Brain
from kgbrain.answering.evidence import _worth_saying
from kgbrain.answering.wording import ago, say
from kgbrain.knowledge import Knowledge
from kgbrain.settings import AnswerSettings
from kgbrain_model.facts import Label, Statement
from kgbrain_model.inference.reasons import Reason


@pytest.mark.parametrize(
    ("relation", "label", "sentence"),
    [
        ("safe_for", None, "the {tail} is safe for apple"),
        ("in_room", None, "the {tail} is in room apple"),
        ("contains", None, "the {tail} contains apple"),
        ("usually_at", None, "the {tail} is usually at apple"),
        ("always_goes_with", None, "the {tail} always goes with apple"),
        ("http://example.org/storedIn", None, "the {tail} is stored in apple"),
        ("rdf:type", None, "the {tail} is an apple"),
        ("P1", "can be filled with", "the {tail} can be filled with apple"),
        ("P2", "liegt auf", "the {tail} liegt auf apple"),
    ],
)
def test_a_fact_is_said_with_a_verb_and_names_stay_text(relation, label, sentence):
    labels = {"x": Label("the {tail}")} | ({relation: Label(label)} if label else {})
    knowledge = Knowledge.of([Statement("x", relation, "apple")], labels)
    assert say(Brain(knowledge, None, AnswerSettings()), ("x", relation, "apple")) == sentence


def test_times_are_said_roughly():
    said = ["just now", "just now", "1 minute ago", "2 hours ago", "3 days ago"]
    assert list(map(ago, (-5, 59, 119, 7300, 300_000))) == said


def test_a_long_path_is_said_only_for_want_of_a_short_reason():
    fact = "a", "r", "b"
    long, star = Reason((fact,) * 4, 0.9, "path", 1, 1), Reason((fact,) * 3, 0.4, "star", 4, 9)
    assert (_worth_saying([long, star]), _worth_saying([long])) == ([star], [long])
