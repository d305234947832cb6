import pytest

from kgbrain.answering.brain import Brain
from kgbrain.answering.errors import AmbiguousNameError, NoSuchNameError
from kgbrain.answering.resolve import resolve_entity
from kgbrain.knowledge import Knowledge
from kgbrain.settings import AnswerSettings
from kgbrain_model.facts import Label, Statement

IDS = "mug box knife shelf battery toy glass glasses woman ax axe tea_towel bar_of_soap e1 /m/0_wm"


@pytest.fixture(scope="module")
def brain():
    facts = [Statement(id, "r", "the hall") for id in [*IDS.split(), "hall"]]
    knowledge = Knowledge.of(facts, {"e1": Label("tomato")})
    return Brain(knowledge, None, AnswerSettings(text_model="none"))


def test_plurals_and_articles_resolve_and_an_exact_id_wins(brain):
    meant = {
        "the mugs": "mug",
        "A Mug": "mug",
        "boxes": "box",
        "knives": "knife",
        "shelves": "shelf",
        "batteries": "battery",
        "toys": "toy",
        "women": "woman",
        "the tea towels": "tea_towel",
        "bars of soap": "bar_of_soap",
        "tomatoes": "e1",
        "the glasses": "glasses",
        "the hall": "the hall",
    }
    assert {name: resolve_entity(brain, name) for name in meant} == meant
    with pytest.raises(AmbiguousNameError):
        resolve_entity(brain, "axes")


@pytest.mark.parametrize("name", ["mugg", "mugss", "muges", "boxs", "batterys", "e1s", "/m/0_wms"])
def test_a_misspelling_is_not_guessed_at(brain, name):
    with pytest.raises(NoSuchNameError):
        resolve_entity(brain, name)
