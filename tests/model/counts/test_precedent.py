import pytest

from kgbrain_model.counts.live import LiveCounts
from kgbrain_model.counts.precedent import failures, odd_paths
from kgbrain_model.graph.index import Graph
from kgbrain_model.graph.vocabulary import Vocabulary
from tests.graphs import homes, pantry


def oddities(facts, head, relation, tail):
    """For each odd path, its record of failures if that is a ground."""
    names = Vocabulary.of(facts)
    counts, asked = LiveCounts(Graph(names.encode(facts))), 2 * names.relations[relation]
    links = [2 * names.relations["instance_of"]] if "instance_of" in names.relations else []
    paths = odd_paths(counts, names.entities[head], asked, [names.entities[tail]], links)
    return [failures(counts, path, asked) for path in paths]


@pytest.mark.parametrize(
    ("food", "more"),
    [
        ("nut_spread", []),
        ("jar", []),
        (
            "jar",
            [
                ("jar", "bought_by", "ann"),
                ("food1", "bought_by", "ann"),
                ("food2", "bought_by", "bob"),
            ],
        ),
        ("cake", [("cake", "contains", "nut_spread")]),
        ("cake", [("cake", "contains", "runner"), ("runner", "is_a", "peanuts")]),
    ],
)
def test_a_food_is_joined_to_an_allergic_person_as_no_safe_food_is(food, more):
    facts = pantry() + more
    assert oddities(facts, food, "safe_for", "ann")
    assert not oddities(facts, "jar", "safe_for", "bob")


def test_a_path_with_precedents_is_not_odd_for_a_thing_or_its_instance():
    facts = [*homes(30), ("new", "stored_in", "box3"), ("mine", "instance_of", "new")]
    assert not oddities(facts, "new", "found_in", "room3")
    assert not oddities(facts, "mine", "found_in", "room3")


def test_an_odd_path_is_no_ground_until_comparable_pairs_have_failed():
    assert oddities(homes(30), "thing0", "in_room", homes(30)[16][2]).count(None) > 0
    assert not any(oddities(homes(30), "thing0", "in_room", homes(30)[16][2]))
    bars = [f"bar{number}" for number in range(12)]
    facts = pantry() + [
        (bar, *rest) for bar in bars for rest in (("contains", "peanuts"), ("safe_for", "bob"))
    ]
    (record,) = oddities(facts, "nut_spread", "safe_for", "ann")
    assert (record.held, record.eligible) == (0, 13)
    # One mistake does not outweigh the rest.
    facts += [(bar, "safe_for", "ann") for bar in bars[:1]]
    assert oddities(facts, "nut_spread", "safe_for", "ann")
