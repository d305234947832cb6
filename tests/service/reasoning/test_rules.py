"""Horn rules: what they entail and deny, and that they end."""

import math
import random
from itertools import product

import pytest

from kgbrain_model.facts import Question, Statement
from tests.service.reasoning.graphs import Graph, rule

ROOM = "?x located_at ?p, ?p in_room ?r => ?x in_room ?r"
ALLERGY = "?f contains ?a, ?p allergic_to ?a => not ?f safe_for ?p"


def chain(relation, length):
    return [f"n{at} {relation} n{at + 1}" for at in range(length)]


def test_an_entailed_answer_is_as_sure_as_its_premises_and_cites_them():
    facts = "milk located_at box 0.8", "box located_at fridge", "fridge in_room kitchen 0.9"
    graph = Graph(*facts, rules=[ROOM])
    assert graph.entailed("milk in_room ?") == {"kitchen": 0.72}
    assert graph.entailed("? in_room kitchen") == {"box": 0.9, "milk": 0.72}
    proof = graph.reasoner().proof(("milk", "in_room", "kitchen"))
    assert [ground.triple for ground in proof.grounds()] == [tuple(f.split()[:3]) for f in facts]


def test_what_is_denied_is_neither_an_answer_nor_a_premise():
    facts = "milk located_at box", "box located_at fridge", "fridge in_room kitchen"
    assert Graph(*facts, "not box in_room kitchen", rules=[ROOM]).entailed("milk in_room ?") == {}
    denying = "?x located_at fridge => not ?x in_room kitchen"
    assert Graph(*facts, rules=[ROOM, denying]).entailed("? in_room kitchen") == {}


def test_a_weak_denial_only_lowers_an_answer():
    rules = [ALLERGY, "?f is food, ?p is person => ?f safe_for ?p"]
    facts = "bar is food", "ann is person", "ann allergic_to nuts", "bar contains nuts 0.3"
    assert Graph(*facts, rules=rules).entailed("bar safe_for ?") == {"ann": 0.7}


def test_a_denial_does_not_rest_on_what_another_rule_denies():
    rules = ["?x a ?y => ?x b ?y", "?x veto ?y => not ?x b ?y", "?x b ?y => not ?x c ?y"]
    graph = Graph("p a q", "r a q", "r veto q", rules=rules)
    assert (graph.denial("p c q"), graph.denial("r c q")) == (1.0, 0.0)


def test_a_rule_may_deny_its_own_relation():
    graph = Graph(*chain("on", 2), rules=["?x on ?y => not ?y on ?x"], on={"transitive": True})
    assert graph.entailed("n0 on ?") == {"n2": 1.0}
    assert graph.denial("n2 on n0") == 1.0


def test_a_denial_holds_under_the_inverse_name_too():
    facts = "bar contains nuts", "ann allergic_to nuts", "not soap safe_for ann"
    graph = Graph(*facts, rules=[ALLERGY], can_eat={"inverse_of": "safe_for"})
    assert graph.denial("ann can_eat bar") == graph.denial("ann can_eat soap") == 1.0


def test_a_premise_that_a_later_sighting_overrules_entails_nothing():
    seen = Statement("milk", "located_at", "fridge", 0.9, expires_at=1e12, updated_at=5.0)
    facts = "milk located_at shelf", "shelf in_room cellar", "fridge in_room kitchen", seen
    graph = Graph(*facts, rules=[ROOM], located_at={"changing": True})
    assert graph.entailed("milk in_room ?") == {"kitchen": 0.9}
    assert graph.entailed("? in_room cellar") == {}


def test_the_stored_tail_of_a_single_valued_relation_stands_above_a_rule():
    facts = "milk located_at fridge", "fridge in_room kitchen", "milk in_room cellar"
    graph = Graph(*facts, rules=[ROOM], in_room={"single_valued": True})
    assert graph.entailed("milk in_room ?") == {}
    (conflict,) = graph.reasoner().conflicts(Statement("milk", "in_room", "cellar"))
    assert conflict.triple == ("milk", "in_room", "kitchen")


def test_a_premise_may_have_a_variable_for_its_relation():
    graph = Graph("ann owns mug", "ann likes tea", rules=["ann ?r ?x => ?x matters_to ann"])
    assert graph.entailed("? matters_to ann") == {"mug": 1.0, "tea": 1.0}


@pytest.mark.parametrize(
    "meaning",
    [
        {"inside": {"transitive": True}},
        {"rules": ["?b inside ?c, ?a inside ?b => ?a inside ?c"]},
        {"inside": {"transitive": True, "inverse_of": "holds"}, "holds": {"transitive": True}},
        {"inside": {"transitive": True, "symmetric": True}},
    ],
)
def test_a_long_cycle_is_followed_whole_from_either_end(meaning):
    graph = Graph(*chain("inside", 500), "n500 inside n0", **meaning)
    for goal in (("n0", "inside", None), (None, "inside", "n0")):
        assert len(graph.holds(*goal)) == 501
    assert graph.holds("n0", "inside", "n499")


def test_work_past_the_bound_is_reported_and_what_was_found_is_true():
    facts = [f"a{at} is thing" for at in range(60)]
    explosive = "?x is ?k, ?y is ?k, ?z is ?k, ?w is ?k => ?x near ?y"
    reasoner = Graph(*facts, rules=[explosive]).reasoner()
    proofs = reasoner.answers(Question("a0", "near"))
    assert reasoner.truncated
    assert 0 < len(proofs) < 60


def fixpoint(facts: dict, rules: list[dict], entities) -> dict:
    """By brute force: every rule under every binding, until nothing improves."""
    stored, facts, improved = set(facts), dict(facts), True
    while improved:
        improved = False
        for one, values in product(rules, product(entities, repeat=3)):
            names = dict(zip(("?x", "?y", "?z"), values, strict=True))
            *premises, then = (tuple(names.get(t, t) for t in p) for p in (*one["if"], one["then"]))
            probability = math.prod(facts.get(premise, 0) for premise in premises)
            if then not in stored and probability > facts.get(then, 0):
                facts[then], improved = probability, True
    return facts


@pytest.mark.parametrize("seed", range(30))
def test_random_rules_agree_with_brute_force(seed):
    rng, entities, relations = random.Random(seed), "abcde", "rst"
    pick = rng.choice
    facts = {
        (pick(entities), pick(relations), pick(entities)): pick([1, 0.9, 0.3]) for _ in range(9)
    }
    rules, terms = [], ["?x", "?y", "?z", "?x", "?y", "?z", "a"]
    for _ in range(4):
        premises = [(pick(terms), pick(relations), pick(terms)) for _ in range(pick([1, 2, 2, 3]))]
        bound = [term for head, _, tail in premises for term in (head, tail)]
        then = f"{pick(bound)} {pick(relations)} {pick(bound)}"
        rules.append(f"{', '.join(map(' '.join, premises))} => {then}")
    graph = Graph(*(Statement(*fact, sure) for fact, sure in facts.items()), rules=rules)
    expected = fixpoint(facts, list(map(rule, rules)), entities)
    for head, relation, tail in product([None, *entities], relations, [None, *entities]):
        matching = {
            fact: probability
            for fact, probability in expected.items()
            if head in (None, fact[0]) and relation == fact[1] and tail in (None, fact[2])
        }
        assert graph.holds(head, relation, tail) == pytest.approx(matching)
