"""Joined questions."""

import random
from collections import defaultdict

import pytest
from pyoxigraph import NamedNode, Quad, Store

from kgbrain.schemas.patterns import variables_of
from tests.service.server import problem
from tests.service.sparql import iri, names_of, random_patterns, rows_of, sparql


def found(server, **body) -> dict:
    results = server.post("/query", select=["?x"], **body)["results"]
    return {result["bindings"]["?x"]: result for result in results}


def test_random_joins_have_the_results_of_sparql(serve):
    rng, server, store, about = random.Random(0), serve(), Store(), defaultdict(list)
    names = [f"e{at}" for at in range(20)]
    facts = [(rng.choice(names), rng.choice("pqrs"), rng.choice(names)) for _ in range(70)]
    server.tell(*facts)
    for fact in facts:
        store.add(Quad(*(NamedNode(iri(name)) for name in fact)))
        about[fact[0]].append(fact)
        about[fact[2]].append(fact)
    for _ in range(200):
        patterns = random_patterns(rng, facts, about, rng.randint(2, 4), free_relations=0.1)
        where, absent = (patterns[:-1], patterns[-1:]) if rng.random() < 0.4 else (patterns, [])
        if variables := variables_of(where):
            select = rng.sample(variables, rng.randint(1, len(variables)))
            reply = server.post("/query", where=where, select=select, k=10_000, **{"not": absent})
            rows = [tuple(result["bindings"].values()) for result in reply["results"]]
            assert not reply["truncated"]
            assert sorted(rows) == sorted(
                map(names_of, rows_of(store, sparql(where, absent, select)))
            )


def test_links_may_be_entailed_or_doubted_and_negations_may_join(household):
    household.tell(
        *(("j_cola", "is_a", "j_drink"), ("j_tea", "is_a", "j_drink"), ("j_box", "j_is", "j_shut")),
        *(("j_can", "instance_of", "j_cola"), ("j_pot", "instance_of", "j_tea")),
        ("j_pot", "j_at", "j_box"),
    )
    household.tell(("j_can", "j_at", "j_shelf"), confidence=0.4)
    where = [["?x", "instance_of", "J Drink"], ["?x", "j_at", "?place"]]
    results = found(household, where=where, explain=True)
    assert [(x, one["probability"]) for x, one in results.items()] == [("j_pot", 1), ("j_can", 0.4)]
    assert results["j_pot"]["basis"] == "entailed"
    assert {why["kind"] for why in results["j_pot"]["evidence"]} == {"class", "stored"}
    assert list(found(household, where=where, min_probability=0.5)) == ["j_pot"]
    shut_in = [["?x", "j_at", "?other"], ["?other", "j_is", "j_shut"]]
    assert list(found(household, where=where, **{"not": shut_in})) == ["j_can"]
    assert household.post("/query", where=where, k=1)["truncated"]
    everywhere = found(household, where=[["?x", "j_at", "?place"]])
    assert everywhere.keys() == {"j_pot", "j_can"}


def test_guessed_links_find_what_no_stored_fact_shows(household):
    where = [["?x", "found_in", "kitchen"], ["?x", "made_of", "ceramic"]]
    stored, guessed = (found(household, where=where, guess=g, explain=True) for g in (False, True))
    assert "mug" not in stored
    assert {x for x, result in guessed.items() if result["basis"] != "guess"} == stored.keys()
    assert guessed["mug"]["basis"] == "guess"
    assert 0.1 < guessed["mug"]["probability"] < 1
    assert "stored" in [why["kind"] for why in guessed["mug"]["evidence"]]
    assert len(guessed["mug"]["evidence"]) == 2


def test_a_denying_rule_and_the_guess_trait_stand_above_guesses(serve, household_model):
    server = serve("--model", household_model)

    def is_guessed():
        ways = [
            "mug" in found(server, where=[["?x", "found_in", "kitchen"]], guess=True, k=1000),
            bool(server.ask("mug", "found_in", candidates=["kitchen"])),
            bool(server.ask("?", "found_in", "kitchen", candidates=["mug"])),
            server.post("/check", head="mug", relation="found_in", tail="kitchen")["probability"]
            > 0,
        ]
        assert len(set(ways)) == 1
        return ways[0]

    assert is_guessed()
    server.post("/relations", relations=[{"id": "found_in", "guess": False}])
    assert not is_guessed()
    server.post("/relations", relations=[{"id": "found_in", "guess": None}])
    assert is_guessed()
    never = {"if": [["?x", "made_of", "ceramic"]], "then": ["?x", "found_in", "kitchen"]}
    server.post("/rules", rules=[{"id": "never", "deny": True, **never}])
    assert not is_guessed()
    assert len(server.ask("mug", "found_in", k=5)) == 5


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ({"where": []}, 422, "invalid_request"),
        ({"where": [["?x", "made_of", "glass"]], "select": ["?y"]}, 422, "invalid_request"),
        ({"where": [["?x", "made_of", "glasss"]]}, 404, "unknown_entity"),
    ],
)
def test_a_bad_query_is_refused(household, body, status, code):
    problem(household.http.post("/query", json=body), status, code)
