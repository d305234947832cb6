"""Asking over HTTP, on the household graph."""

import json
from itertools import pairwise

import pytest

from tests.service.processes import run_kgbrain
from tests.service.server import as_object, entities, problem

MUG = {"head": "mug", "relation": "found_in"}


def test_a_missing_tail_is_inferred(household):
    reply = household.post("/complete", **MUG)
    best = reply["answers"][0]
    assert (best["entity"], best["known"]) == ("kitchen", False)
    assert reply["query"] == MUG
    assert reply["confident"] == (best["probability"] >= 0.5)
    assert reply["model"] == household.get("/stats")["model"] is not None


def test_a_missing_head_gets_stored_answers_and_then_falling_inferred_ones(household):
    answers = household.ask("?", "found_in", "kitchen", k=1000)
    stored = [answer for answer in answers if answer["known"]]
    assert stored == answers[: len(stored)] != []
    assert all(answer["updated_at"] for answer in stored)
    for earlier, later in pairwise(answers[len(stored) :]):
        assert earlier["score"] >= later["score"]
        assert earlier["probability"] >= later["probability"]
    assert len(set(entities(answers))) == len(answers)
    assert (
        household.ask("?", "found_in", "kitchen", k=5, include_known=False)
        == (answers[len(stored) :][:5])
    )


def test_k_candidates_and_min_probability_only_select(household):
    full = household.ask("mug", "found_in", k=1000)
    assert household.ask("mug", "found_in", k=3) == full[:3]
    chosen = [full[1], full[-1]]
    assert household.ask("mug", "found_in", candidates=entities(chosen)[::-1]) == chosen
    assert household.ask("mug", "found_in", candidates=[]) == []
    least = full[1]["probability"]
    likely = [answer for answer in full if answer["probability"] >= least]
    assert household.ask("mug", "found_in", k=1000, min_probability=least) == likely


def test_reasons_cite_stored_facts_or_say_that_only_the_network_speaks(household):
    answers = household.ask("mug", "found_in", k=1000, explain=True)
    for fact in (fact for evidence in answers[0]["evidence"] for fact in evidence["facts"]):
        assert household.get("/triples", **as_object(fact))["triples"]
    assert answers[0]["evidence"][0]["facts"]
    assert "kitchen" in answers[0]["evidence"][0]["text"]
    (unsupported,) = answers[-1]["evidence"]
    assert (unsupported["kind"], unsupported["facts"]) == ("network", [])
    assert "only the network" in unsupported["text"]


def test_a_batch_answers_in_order_with_errors_in_their_place(household):
    questions = [MUG, {**MUG, "head": "mugg"}, {"head": "mug"}, 7, {**MUG, "min_revision": 10**9}]
    results = household.post("/complete/batch", queries=questions * 10)["results"]
    codes = [None, "unknown_entity", "invalid_request", "invalid_request", "revision_not_reached"]
    assert [result.get("code") for result in results] == codes * 10
    single = household.ask("mug", "found_in")
    assert entities(results[45]["answers"]) == entities(single)
    assert results[45]["answers"][0]["score"] == pytest.approx(single[0]["score"], abs=1e-3)
    assert household.post("/complete/batch", queries=[]) == {"results": []}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"relation": "found_in"}, "either head or tail"),
        ({**MUG, "tail": "kitchen"}, "either head or tail"),
        ({"head": "mug"}, "relation"),
        ({**MUG, "head": 7}, "head"),
        ({**MUG, "head": ""}, "empty"),
        ({**MUG, "top_k": 3}, "top_k"),
        ({**MUG, "min_probability": float("nan")}, "JSON"),
        ({**MUG, "min_probability": 2}, "min_probability"),
        ({**MUG, "head": "\ud800"}, "JSON"),
        ([], "object"),
    ],
)
def test_a_malformed_question_is_told_its_fault(household, body, cause):
    headers = {"Content-Type": "application/json"}
    reply = household.http.post("/complete", content=json.dumps(body), headers=headers)
    assert cause in problem(reply, 422, "invalid_request")["detail"]


def test_every_other_error_is_a_problem_document_too(household):
    problem(household.http.get("/nowhere"), 404, "not_found")
    problem(household.http.get("/complete"), 405, "method_not_allowed")
    problem(household.http.get("/triples?limit=0"), 422, "invalid_request")
    problem(household.http.get("/triples?cursor=x"), 422, "invalid_request")
    problem(household.http.post("/models/none/activate"), 404, "unknown_model")
    problem(household.http.get("/stats?min_revision=999999999"), 503, "revision_not_reached")


def test_names_resolve_as_people_say_them(household):
    assert household.post("/complete", head="Coffee Mug", relation="Found In")["query"] == MUG
    assert household.get("/entities", q="coffee mu")["matches"][0]["id"] == "mug"
    assert household.get("/relations", q="found")["matches"][0]["id"] == "found_in"


@pytest.mark.parametrize(
    ("change", "code", "meant"),
    [
        ({"head": "tooothbrush"}, "unknown_entity", "toothbrush"),
        ({"candidates": ["kitchn"]}, "unknown_entity", "kitchen"),
        ({"relation": "fuond_in"}, "unknown_relation", "found_in"),
    ],
)
def test_a_misspelling_gets_the_nearest_ids(household, change, code, meant):
    reply = household.http.post("/complete", json=MUG | change)
    assert problem(reply, 404, code)["suggestions"][0] == meant


def test_of_two_namesakes_the_one_that_fits_is_taken_or_the_robot_is_told_to_ask(household):
    household.tell(
        ("crane.bird", "seen_near", "marsh"),
        ("crane.bird", "hatches_from", "egg_x"),
        ("heron", "hatches_from", "egg_x"),
        ("heron", "feeds_on", "frog"),
        ("crane.machine", "seen_near", "marsh2"),
        ("crane.machine", "hoists", "girder"),
    )
    labels = [{"id": id, "label": "crane"} for id in ("crane.bird", "crane.machine")]
    household.post("/labels", labels=labels)
    for relation, meant in (("hoists", "crane.machine"), ("feeds_on", "crane.bird")):
        assert (
            household.post("/complete", head="crane", relation=relation)["query"]["head"] == meant
        )
    reply = household.http.post("/complete", json={"head": "crane", "relation": "seen_near"})
    meanings = problem(reply, 409, "ambiguous_entity")["candidates"]
    assert [meaning["fact"] for meaning in meanings] == [
        ["crane.bird", "hatches_from", "egg_x"],
        ["crane.machine", "hoists", "girder"],
    ]


def test_a_namesake_is_not_passed_over_because_the_fact_asked_for_is_missing(household):
    assert household.get("/triples", head="hairbrush", relation="found_in")["triples"] == []
    reply = household.http.post("/complete", json={"head": "brush", "relation": "found_in"})
    assert "hairbrush" in problem(reply, 409, "ambiguous_entity")["suggestions"]


def test_a_shared_label_in_robot_ai2thor_resolves_by_the_side_of_the_relation(serve, shared_data):
    server = serve()
    for name in ("train.tsv", "labels.tsv"):
        content = (shared_data / "robot-ai2thor" / name).read_bytes()
        server.http.post(f"/triples/import?filename={name}", content=content).raise_for_status()
    for side, relation, meant in (
        ("head", "ObjInRoom", "mug.o"),
        ("head", "ObjInLoc", "mug.o"),
        ("tail", "ObjInLoc", "mug.l"),
        ("head", "LocInRoom", "mug.l"),
    ):
        assert server.post("/complete", relation=relation, **{side: "mug"})["query"][side] == meant


def test_check_gives_each_verdict(household):
    def check(*triple):
        return household.post("/check", **as_object(triple))

    household.tell(("probe", "made_of", "glass"), ("probe", "beeps_at", "glass"))
    household.tell(("probe", "made_of", "wood"), mode="deny")
    assert check("probe", "made_of", "glass")["verdict"] == "known"
    assert check("probe", "made_of", "wood")["verdict"] == "denied"
    assert check("probe", "beeps_at", "wood")["verdict"] == "unknown"
    likely, unlikely = check("mug", "found_in", "kitchen"), check("mug", "found_in", "glass")
    assert (likely["verdict"], unlikely["verdict"]) == ("likely", "unlikely")
    assert likely["plausibility"] > unlikely["plausibility"]
    assert likely["evidence"][0]["facts"]


def test_the_complete_command_needs_no_service(household_model):
    run = run_kgbrain("complete", household_model, "Coffee Mug", "found_in", "?", "--json")
    reply = json.loads(run.stdout)
    assert (reply["query"], reply["answers"][0]["entity"]) == (MUG, "kitchen")
    run = run_kgbrain("complete", household_model, "?", "found_in", "kitchen", "--explain")
    assert run.stdout.split()[:2] == ["1.000", "known"]


def test_the_complete_command_names_the_cause_of_an_error(household_model):
    run = run_kgbrain("complete", household_model, "mugg", "found_in", "?")
    assert (run.returncode, run.stdout) == (1, "")
    assert "'mug'" in run.stderr
    assert "Traceback" not in run.stderr
