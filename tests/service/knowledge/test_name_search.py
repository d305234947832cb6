import pytest

from kgbrain.knowledge import Batch, Knowledge, spellings
from kgbrain.knowledge.directory import Directory
from kgbrain_model.facts import Label, Statement


def index_of(*ids, **labels):
    return Directory(Knowledge.of([Statement(id, "is", id) for id in ids], labels)).entities


@pytest.mark.parametrize(
    ("said", "id"),
    [
        ("Coffee Mug", "coffee_mug"),
        (" coffee-mug ", "coffee_mug"),
        ("coffee mug", "http://example.org/kitchen#CoffeeMug"),
        ("Coffee_Mug", "http://example.org/CoffeeMug"),
        ("type", "rdf:type"),
        ("mug 7", "mug7"),
        ("STRASSE", "Straße"),
    ],
)
def test_a_name_is_found_however_it_is_written(said, id):
    assert index_of(id, "other").called(said) == [id]


@pytest.mark.parametrize(
    ("said", "id"),
    [("7", "007"), ("5", "-5"), ("12", "1 2"), ("12", "1-2"), ("C", "C++"), ("30", "12:30")],
)
def test_different_names_stay_different(said, id):
    assert index_of(id).called(said) == []


def test_an_exact_id_beats_every_other_meaning():
    index = index_of("Mug", "mug", cup=Label("mug"))
    assert index.called("mug") == ["mug"]
    assert index.called("MUG") == ["Mug", "cup", "mug"]


def test_a_new_label_ends_the_old_one():
    knowledge = Knowledge.of([], {"a": Label("pot", ("pan",)), "b": Label("pot")})
    index = Directory(knowledge).entities
    assert index.called("pot") == ["a", "b"]
    knowledge.apply(Batch(labels={"a": Label("kettle")}))
    assert [index.called(name) for name in ("pot", "pan", "kettle")] == [["b"], [], ["a"]]
    knowledge.apply(Batch(labels={"b": None}))
    assert index.search("pot", 5) == []


def test_search_gives_whole_names_then_beginnings_then_parts_then_lookalikes():
    index = index_of("smug_cat", "mugshot", "mug", "mud", "sofa")
    assert index.search("mug", 10) == ["mug", "mugshot", "smug_cat", "mud"]
    assert len(index.search("", 3)) == 3


@pytest.mark.parametrize("slip", ["xefrigerator", "refrigerator5", "refrigxrator"])
def test_a_slip_is_found_among_more_names_than_are_compared(monkeypatch, slip):
    monkeypatch.setattr(spellings, "COMPARED", 80)
    crowd = [f"{letter}{number}{letter}" for letter in "arsz" for number in range(500)]
    assert index_of("refrigerator", *crowd).nearest(slip, 1) == ["refrigerator"]
