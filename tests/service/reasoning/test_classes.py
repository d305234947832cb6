"""What instances and subclasses take from their classes."""

import pytest

from tests.service.reasoning.graphs import Graph
from tests.service.reasoning.test_rules import ALLERGY, ROOM

JAR = "peanut_butter contains peanuts", "jar instance_of peanut_butter"
SINGLE = {"single_valued": True}


def one_each(relation, heads=30):
    return [f"thing{at} {relation} value{at % 5}" for at in range(heads)]


def test_another_ingredient_does_not_take_the_peanuts_out_of_the_jar():
    siblings = [
        f"jar{at} {fact}" for at in range(5) for fact in ("is_a peanut_butter", "contains oil")
    ]
    graph = Graph(*JAR, "jar contains salt", *siblings, *one_each("contains", 6))
    assert graph.entailed("jar contains ?") == {"peanuts": 0.85}
    assert graph.entailed("? contains peanuts")["jar"] == 0.85


@pytest.mark.parametrize(
    ("others", "declared"), [([], {"made_of": SINGLE}), (one_each("made_of"), {})]
)
def test_an_own_fact_overrides_the_class_on_a_single_valued_relation(others, declared):
    facts = "mug made_of ceramic", "mine instance_of mug", *others
    assert Graph(*facts, **declared).entailed("mine made_of ?") == {"ceramic": 0.85}
    assert Graph(*facts, "mine made_of steel 0.2", **declared).entailed("mine made_of ?")
    graph = Graph(*facts, "mine made_of steel", **declared)
    assert graph.entailed("mine made_of ?") == graph.entailed("? made_of ceramic") == {}


def test_a_measurement_never_weakens_a_denying_rule():
    facts = *JAR, "jar contains salt", "ann allergic_to peanuts", *one_each("contains")
    assert Graph(*facts, rules=[ALLERGY]).denial("jar safe_for ann") == 0.85


def test_a_faint_sighting_of_the_peanuts_does_not_weaken_a_denying_rule():
    facts = *JAR, "jar contains peanuts 0.1", "ann allergic_to peanuts"
    assert Graph(*facts, rules=[ALLERGY]).denial("jar safe_for ann") == 0.85


@pytest.mark.parametrize("link", ["is_a", "subclass_of", "rdfs:subClassOf"])
def test_inheritance_goes_all_the_way_up_and_loses_nothing_by_the_step(link):
    chain = [f"c{at} {link} c{at + 1}" for at in range(8)]
    graph = Graph("it instance_of c0", *chain, f"c8 {link} c0", "c8 needs water")
    assert graph.entailed("it needs ?") == {"water": 0.85}
    assert graph.entailed("? needs water").keys() == {"it", *(f"c{at}" for at in range(8))}
    assert graph.entailed("it instance_of ?") == {f"c{at}": 1.0 for at in range(1, 9)}
    assert graph.entailed("? instance_of c8") == {"it": 1.0}


def test_an_inherited_answer_is_no_surer_than_the_links_and_the_fact():
    graph = Graph("it instance_of mug 0.6", "mug is_a cup 0.5", "cup holds tea 0.8")
    assert graph.entailed("it holds ?") == {"tea": round(0.6 * 0.5 * 0.8 * 0.85, 4)}


def test_the_nearer_class_prevails_be_it_with_a_fact_or_a_denial():
    graph = Graph(
        *("not animal can fly", "bird can fly", "not penguin can fly"),
        *("bird is_a animal", "penguin is_a bird", "robin is_a bird"),
        *("pingu instance_of penguin", "pingu instance_of bird"),
        *("red instance_of robin", "red instance_of animal"),
    )
    assert graph.entailed("? can fly").keys() == {"robin", "red"}
    assert (graph.denial("pingu can fly"), graph.denial("red can fly")) == (1.0, 0.0)


def test_the_nearer_class_gives_the_one_tail():
    facts = "cup kept_in cupboard", "mug kept_in rack", "mug is_a cup", "it instance_of mug"
    assert Graph(*facts, kept_in=SINGLE).entailed("it kept_in ?") == {"rack": 0.85}


def test_a_denial_holds_for_the_members_of_its_tail_but_a_fact_does_not():
    graph = Graph("not knife safe_for child", "milk safe_for child", "tom instance_of child")
    assert graph.denial("knife safe_for tom") == 1.0
    assert graph.entailed("? safe_for tom") == {}


def test_a_denying_rule_stands_above_the_class_unless_its_ground_is_denied():
    facts = *JAR, "peanut_butter is_a food", "food safe_for ann", "ann allergic_to peanuts"
    assert Graph(*facts, rules=[ALLERGY]).entailed("? safe_for ann") == {}
    assert (
        Graph(*facts, "not jar contains peanuts", rules=[ALLERGY]).denial("jar safe_for ann") == 0
    )


def test_an_instance_works_a_rule_out_from_its_own_facts():
    places = "rack in_room kitchen", "desk in_room study", "mug located_at rack"
    mugs = "mine instance_of mug", "yours instance_of mug", "mine located_at desk"
    graph = Graph(*places, *mugs, rules=[ROOM], located_at=SINGLE)
    assert graph.entailed("mine in_room ?") == {"study": 1.0}
    assert graph.entailed("yours in_room ?").keys() == {"kitchen"}


def test_a_class_that_is_denied_passes_nothing_on():
    graph = Graph("it instance_of mug", "mug is_a cup", "cup holds tea", "not it instance_of cup")
    assert graph.entailed("it holds ?") == graph.entailed("it instance_of ?") == {}


def test_an_instance_is_not_an_instance_of_its_class_s_class():
    graph = Graph("rex instance_of dog", "dog instance_of species", "species studied_by ann")
    assert graph.entailed("rex instance_of ?") == graph.entailed("rex studied_by ?") == {}


@pytest.mark.parametrize("traits", [{"inherit": False}, {"changing": True}])
def test_a_relation_can_be_kept_from_being_inherited(traits):
    assert Graph(*JAR, contains=traits).entailed("jar contains ?") == {}


@pytest.mark.parametrize("siblings", [32, 2000])
def test_the_share_of_siblings_that_follow_the_class_sets_the_probability(siblings):
    facts = ["mug found_in kitchen", "mine instance_of mug"]
    for at in range(siblings):
        room = "kitchen" if at < siblings / 2 else "garage"
        facts += [f"mug{at} instance_of mug", f"mug{at} found_in {room}"]
    for told in (facts, facts[::-1]):
        answers = Graph(*told).entailed("mine found_in ?")
        assert answers == {"kitchen": pytest.approx(0.5, abs=0.05)}
