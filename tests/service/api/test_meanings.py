"""Rules, traits and classes over HTTP, in a home with no model. Each test has names of its own."""

import pytest

from tests.service.processes import run_kgbrain
from tests.service.reasoning.graphs import rule
from tests.service.server import Server, as_object, entities, problem, succeeded

TAXONOMY = """
@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
:pan1 a :Wok . :Wok rdfs:subClassOf :Pan . :Pan rdfs:subClassOf :Cookware ; :hangsOn :rail .
:carries owl:inverseOf :restsOn . :hob :carries :pan1 .
"""


class Home(Server):
    def told(self, *facts, **details):
        return self.tell(*map(str.split, facts), **details)

    def seen(self, fact, confidence=0.9, mode="add"):
        return self.told(fact, mode=mode, confidence=confidence, ttl_seconds=600)

    def check(self, fact):
        return self.post("/check", **as_object(fact.split()))

    def verdict(self, fact):
        return self.check(fact)["verdict"]

    def rule(self, id, text):
        return self.post("/rules", rules=[{"id": id, **rule(text)}])

    def declare(self, id, **traits):
        return self.post("/relations", relations=[{"id": id, **traits}])

    def traits(self, id):
        return self.get("/relations", q=id)["matches"][0]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with Home("--data-dir", folder, "--no-retrain", log=folder / "serve.log") as server:
        server.folder = folder
        yield server


def test_no_evidence_is_unknown_and_a_rule_makes_it_likely_until_a_premise_goes(home):
    home.told("fridge in_room kitchen", "milk made_by cow")
    home.seen("milk located_at fridge", 0.8)
    assert home.verdict("milk in_room kitchen") == "unknown"
    home.rule("a/room", "?x located_at ?p, ?p in_room ?r => ?x in_room ?r")
    reply = home.check("milk in_room kitchen")
    assert (reply["verdict"], reply["probability"], reply["basis"]) == ("likely", 0.8, "entailed")
    (why,) = reply["evidence"]
    assert (why["kind"], why["rule"], len(why["facts"])) == ("rule", "a/room", 2)
    assert "because I saw just now that milk is located at fridge" in why["text"]
    stored, entailed = home.ask("?", "in_room", "kitchen")
    assert (stored["basis"], entailed["basis"], entailed["known"]) == ("stored", "entailed", False)
    succeeded(home.http.delete("/rules/a%2Froom"))
    assert home.ask("milk", "in_room") == []
    problem(home.http.delete("/rules/a%2Froom"), 404, "unknown_rule")
    home.rule("room", "?x located_at ?p, ?p in_room ?r => ?x in_room ?r")
    home.told("milk located_at fridge", mode="retract")
    assert home.verdict("milk in_room kitchen") == "unknown"


def test_a_stored_fact_stands_above_a_denying_rule_and_check_points_out_the_conflict(home):
    home.rule("allergy", "?f contains ?a, ?p allergic_to ?a => not ?f safe_for ?p")
    home.told("nougat contains nuts", "ann allergic_to nuts", "nougat is_a sweet")
    home.told("sweet safe_for ann", "bar1 instance_of nougat", "bar1 contains salt")
    assert entities(home.ask("bar1", "contains")) == ["salt", "nuts"]
    assert entities(home.ask("?", "safe_for", "ann")) == ["sweet"]
    reply = home.check("bar1 safe_for ann")
    assert (reply["verdict"], reply["probability"]) == ("unlikely", 0)
    assert reply["evidence"][0]["text"].startswith("I do not think bar1 is safe for ann, because")
    assert ["ann", "allergic_to", "nuts"] in reply["evidence"][0]["facts"]
    home.told("bar1 safe_for ann")
    reply = home.check("bar1 safe_for ann")
    assert reply["verdict"] == "known"
    assert [why["kind"] for why in reply["evidence"]] == ["stored", "conflict"]


def test_a_stored_denial_stands_above_a_rule(home):
    home.declare("next_to", symmetric=True)
    home.told("bed next_to lamp")
    home.told("lamp next_to bed", mode="deny")
    reply = home.check("lamp next_to bed")
    assert (reply["verdict"], reply["evidence"][1]["kind"]) == ("denied", "conflict")


def test_names_that_only_a_rule_has_can_be_asked_about(home):
    home.told("chisel has_edge keen")
    written = home.rule("sharp", "?x has_edge keen => ?x counts_as hazard")
    assert written["created"] == ["counts_as", "hazard"]
    assert entities(home.ask("?", "Counts As", "Hazard")) == ["chisel"]
    assert home.traits("counts_as")["id"] == "counts_as"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"then": ["?x", "r", "?z"]}, "'?z' is not bound"),
        ({"then": ["?x", "?y", "?x"]}, "must name the relation"),
        ({"then": ["?x", "r"]}, "3 items"),
        ({"then": ["?", "r", "?x"]}, "needs a name"),
        ({"then": ["?x", "r", {"name": "a"}]}, "expected a name"),
        ({"if": []}, "at least 1"),
        ({"if": [["?x", "r", "?y"]] * 17}, "at most 16"),
        ({"unless": []}, "unless"),
        ({"id": "fine"}, "twice"),
    ],
)
def test_a_bad_rule_is_refused_with_the_cause_and_spoils_its_write(home, change, cause):
    fine = {"id": "fine", **rule("?x r ?y => ?y r ?x")}
    reply = home.http.post("/rules", json={"rules": [fine, {**fine, "id": "bad", **change}]})
    assert cause in problem(reply, 422, "invalid_request")["detail"]
    assert "fine" not in [one["id"] for one in home.get("/rules")["rules"]]


def test_a_name_may_begin_with_a_question_mark(home):
    home.told("?odd marks spot", "even marks place")
    results = home.post("/query", where=[[{"id": "?odd"}, "marks", "?x"]])["results"]
    assert [result["bindings"] for result in results] == [{"?x": "spot"}]


def test_a_declaration_changes_only_its_traits_and_null_withdraws_one(home):
    home.told(*(f"sock{at} kept_in drawer{at % 2}" for at in range(20)))
    measured = home.traits("kept_in")
    assert (measured["single_valued"], measured["origins"]["single_valued"]) == (True, "measured")
    reply = home.check("sock0 kept_in drawer1")
    assert (reply["verdict"], reply["evidence"][0]["facts"]) == (
        "unlikely",
        [["sock0", "kept_in", "drawer0"]],
    )
    home.declare("kept_in", single_valued=False)
    home.declare("kept_in", says="{tail} holds {head}")
    assert home.traits("kept_in")["origins"]["single_valued"] == "declared"
    assert home.verdict("sock0 kept_in drawer1") == "unknown"
    assert "drawer0 holds sock0" in home.check("sock0 kept_in drawer0")["evidence"][0]["text"]
    home.declare("kept_in", single_valued=None, says=None)
    assert home.traits("kept_in") == measured
    reply = home.http.post("/relations", json={"relations": [{"id": "r", "says": "{head.x}"}]})
    assert "{tail}" in problem(reply, 422, "invalid_request")["detail"]


@pytest.mark.parametrize("mode", ["add", "replace"])
@pytest.mark.parametrize(("said", "detected"), [(None, 600), (600, 600), (None, None)])
def test_a_weak_detection_does_not_outrank_what_someone_said(home, mode, said, detected):
    wallet = f"wallet-{mode}-{said}-{detected}"
    home.told(f"{wallet} left_on desk", ttl_seconds=said)
    home.told(f"{wallet} left_on oven", mode=mode, confidence=0.1, ttl_seconds=detected)
    reply = home.post("/complete", head=wallet, relation="left_on")
    assert (entities(reply["answers"]), reply["confident"]) == (["desk", "oven"], True)


def test_a_fresh_statement_is_not_hidden_by_a_weaker_sighting_of_the_same_place(home):
    home.seen("pen rolls_to desk", 0.6)
    home.seen("pen rolls_to floor", 0.9)
    home.told("pen rolls_to desk", mode="replace")
    home.seen("pen rolls_to desk", 0.1)
    assert [(a["entity"], a["probability"]) for a in home.ask("pen", "rolls_to")] == [("desk", 1)]


def test_an_entailed_answer_comes_before_a_doubted_one_whatever_k(home):
    home.told("kite flies_with string", "kite1 instance_of kite")
    home.told("kite1 flies_with jet", confidence=0.1)
    assert entities(home.ask("kite1", "flies_with")) == ["string", "jet"]
    assert entities(home.ask("kite1", "flies_with", k=1)) == ["string"]


def test_that_is_not_a_mug_holds_against_a_detector(home):
    home.seen("thing7 instance_of mug")
    home.seen("thing7 instance_of jug", mode="replace")
    home.post(
        "/triples", mode="deny", create=True, triples=[as_object(["thing7", "instance_of", "mug"])]
    )
    assert home.told("thing7 instance_of mug", mode="replace", confidence=0.6)["accepted"] == 0
    for confidence in (0.9, 1.0):
        home.seen("thing7 instance_of mug", confidence, "replace")
    assert home.verdict("thing7 instance_of mug") == "denied"
    assert entities(home.ask("thing7", "instance_of")) == ["jug"]
    home.told("thing7 instance_of mug")
    assert home.verdict("thing7 instance_of mug") == "known"


@pytest.mark.parametrize("mode", ["add", "replace"])
def test_it_is_not_on_the_sofa_yields_to_a_later_confident_sighting(home, mode):
    at = f"sits_{mode}"
    home.seen(f"remote {at} sofa", mode=mode)
    home.told(f"remote {at} sofa", mode="deny")
    assert not home.traits(at)["changing"]
    home.seen(f"cat {at} mat", mode=mode)
    home.seen(f"cat {at} sill", 0.7, mode)
    assert home.traits(at)["changing"]
    assert home.ask("cat", at)[0]["entity"] == "sill"
    if mode == "add":
        assert "since then, I saw" in home.check(f"cat {at} mat")["evidence"][1]["text"]
    home.seen(f"remote {at} sofa", 0.3, mode)
    assert home.verdict(f"remote {at} sofa") == "denied"
    home.seen(f"remote {at} sofa", 0.8, mode)
    assert home.verdict(f"remote {at} sofa") == "known"


def test_a_move_is_noticed_after_the_first_sighting_has_ended(home):
    home.told("ball lands_on roof", ttl_seconds=0.001)
    home.seen("ball lands_on lawn")
    assert home.traits("lands_on")["changing"]


def test_things_seen_together_have_not_moved(home):
    home.told("tray1 bears cup1", "tray1 bears cup2", ttl_seconds=600)
    home.seen("tray1 bears cup3")
    home.seen("tray1 bears cup4")
    assert not home.traits("bears")["changing"]


def test_a_search_that_found_nothing_holds_against_a_weak_sighting_alone(home):
    home.told("key1 hides_in coat")
    home.told("key1 hides_in coat", mode="deny", ttl_seconds=600)
    home.seen("key1 hides_in coat", 0.3)
    home.told("key1 hides_in coat", confidence=0.6)
    assert home.verdict("key1 hides_in coat") == "denied"
    home.seen("key1 hides_in coat", 0.7)
    assert home.verdict("key1 hides_in coat") == "known"


def test_an_imported_ontology_takes_effect(home):
    succeeded(home.http.post("/triples/import?filename=a.ttl", content=TAXONOMY))

    def labels(head, relation):
        return {answer["label"] for answer in home.ask(head, relation)}

    assert labels("pan1", "hangsOn") == {"rail"}
    assert labels("pan1", "restsOn") == {"hob"}
    assert labels("pan1", "rdf:type") == {"Wok", "Pan", "Cookware"}
    assert home.traits("restsOn")["origins"]["inverse_of"] == "ontology"
    assert home.check("pan1 hangsOn rail")["evidence"][0]["text"] == (
        "I think pan1 hangs on rail, because pan1 is a Wok, Wok is a kind of Pan, "
        "and Pan hangs on rail."
    )


def test_a_question_about_a_class_is_answered_through_its_instances(home):
    home.told("juice is_a drink", "juice1 instance_of juice", "juice2 instance_of juice")
    home.seen("juice1 stands_in cooler", 0.9)
    home.seen("juice2 stands_in crate", 0.6)
    for kind in ("juice", "drink"):
        answers = home.ask(kind, "stands_in", explain=True)
        assert [(a["entity"], a["instance"], a["probability"], a["basis"]) for a in answers] == [
            ("cooler", "juice1", 0.9, "entailed"),
            ("crate", "juice2", 0.6, "entailed"),
        ]
        assert "I saw just now that juice1 stands in cooler" in answers[0]["evidence"][0]["text"]
    assert home.verdict("juice stands_in cooler") == "likely"
    assert entities(home.ask("juice2", "stands_in")) == ["crate"]


def test_what_lasts_of_one_instance_is_not_confirmed_of_its_class(home):
    home.told(*(f"pie{at} instance_of pie" for at in range(3)), "pie0 suits bo")
    home.told("pie1 suits al", "pie2 suits al")
    answers = home.ask("pie", "suits")
    assert [(a["entity"], round(a["probability"], 2)) for a in answers] == [
        ("al", 0.67),
        ("bo", 0.33),
    ]
    assert home.verdict("pie suits al") == "unknown"
    home.told("pie suits al", mode="deny")
    assert entities(home.ask("pie", "suits")) == ["bo"]


def test_a_thing_is_found_by_a_description(home):
    home.told(
        "v1 instance_of flower_vase", "v2 instance_of flower_vase", "flower_vase is_a ornament"
    )
    home.told("v1 tinted teal", "v2 tinted ochre", "scarf3 tinted teal", "Zoe owns v2")
    home.told("scarf3 lies_under flower_vase", "flower_vase fired_from clay")
    for text, meant in (
        ("teal flower vase", "v1"),
        ("the Ochre ornament", "v2"),
        ("Zoe's clay flower vase", "v2"),
        ("ornament that is teal", "v1"),
    ):
        found = [match["id"] for match in home.get("/entities", q=text)["matches"]]
        assert found[0] == meant
        assert {"v1", "v2", "scarf3"}.intersection(found) == {meant}
    assert "v1" not in str(home.get("/entities", q="mauve flower vase"))


def test_a_reply_says_when_it_has_met_the_bound(home):
    home.told(*(f"bead{at} strung_on cord" for at in range(60)))
    home.rule(
        "knot", "?a strung_on ?c, ?b strung_on ?c, ?d strung_on ?c, ?e strung_on ?c => ?a meets ?b"
    )
    assert home.post("/complete", head="bead0", relation="meets")["truncated"]
    assert not home.post("/complete", head="bead0", relation="strung_on")["truncated"]


def test_a_class_with_many_heirs_gives_as_many_as_are_asked_for(home):
    home.told("brick baked_of loam", *(f"brick{at} instance_of brick" for at in range(400)))
    reply = home.post("/complete", relation="baked_of", tail="loam")
    assert (len(reply["answers"]), reply["truncated"]) == (10, True)
    assert len(home.ask("?", "baked_of", "loam", k=1000)) == 401
    assert entities(home.ask("?", "baked_of", "loam", candidates=["brick399"])) == ["brick399"]


def test_rules_and_traits_come_back_from_an_export_and_a_backup(home, serve, tmp_path):
    home.rule("kept", "?x part_of ?y => not ?y part_of ?x")
    home.declare("part_of", transitive=True, inverse_of="has_part")
    home.seen("dog naps_on rug")
    home.seen("dog naps_on bed", mode="replace")
    for command in (
        ("export", "--out", tmp_path / "all.csv", "--data-dir", home.folder),
        ("import", tmp_path / "all.csv", "--data-dir", tmp_path / "imported"),
        ("backup", "--out", tmp_path / "all.zip", "--data-dir", tmp_path / "imported"),
        ("restore", tmp_path / "all.zip", "--data-dir", tmp_path / "data"),
    ):
        run = run_kgbrain(*command)
        assert run.returncode == 0, run.stderr
    copy = serve()
    assert copy.get("/rules") == home.get("/rules")
    for relation in ("part_of", "has_part", "naps_on"):
        assert copy.get("/relations", q=relation) == home.get("/relations", q=relation)


def test_an_imported_rule_is_checked_like_any_other(home):
    record = '{"id": "x", "kgbrain_kind": "rule", "kgbrain_definition": {"if": [], "then": 1}}'
    reply = home.http.post("/triples/import?filename=a.jsonl", content=record)
    assert "the rule 'x'" in problem(reply, 422, "invalid_request")["detail"]
