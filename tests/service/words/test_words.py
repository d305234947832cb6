"""With the real text model. Each test has relations of its own in one service with no model."""

import shutil

import pytest

from kgbrain.client import Client
from kgbrain.engine import Engine
from kgbrain.schemas.requests import Query
from kgbrain.settings import AnswerSettings
from kgbrain_model.errors import InputError
from kgbrain_model.words import files
from tests.service.processes import run_kgbrain, wait_until
from tests.service.server import Server, entities, problem

KEPT = {
    "drawer": ["spatula", "fork", "spoon", "ladle"],
    "wardrobe": ["shirt", "trousers", "jacket", "socks"],
    "fridge": ["milk", "cheese", "butter", "eggs"],
}


def kept(relation):
    return [(thing, relation, place) for place, things in KEPT.items() for thing in things]


@pytest.fixture(scope="module")
def text_model():
    try:
        return files.fetch(files.DEFAULT)
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def server(text_model, tmp_path_factory):
    """Its text model is in a folder of the user's."""
    folder = tmp_path_factory.mktemp("words")
    for file in text_model:
        shutil.copy(file, folder)
    arguments = "--data-dir", folder / "data", "--no-retrain", "--text-model", folder
    with Server(*arguments, log=folder / "serve.log") as server:
        server.tell(*kept("kept_in"))
        yield server


def first(server, head, relation, **options):
    return server.ask(head, relation, guess_unknown=True, explain=True, **options)[0]


def test_an_unknown_word_is_answered_from_its_meaning_and_not_stored(server):
    before = server.get("/stats")
    answer = first(server, "sweater", "kept_in")
    assert (answer["entity"], answer["basis"]) == ("wardrobe", "guess")
    assert 0.5 < answer["probability"] < 0.97
    (evidence,) = answer["evidence"]
    ((peer, *rest),) = evidence["facts"]
    assert (evidence["kind"], rest) == ("meaning", ["kept_in", "wardrobe"])
    assert evidence["text"] == (
        f"I think sweater is kept in wardrobe, because sweater is like {peer}, "
        f"and {peer} is kept in wardrobe."
    )
    assert server.get("/stats") == before
    asked = {"head": "sweater", "relation": "kept_in"}
    assert problem(server.http.post("/complete", json=asked), 404, "unknown_entity")


def test_the_client_guesses_in_batches_and_checks_either_side(server):
    server.tell(*[(place, "holds", thing) for thing, _, place in kept("holds")])
    with Client(server.url) as client:
        queries = [
            {"head": "yogurt", "relation": "kept_in", "guess_unknown": True},
            {"tail": "yogurt", "relation": "holds", "guess_unknown": True},
        ]
        firsts = [result.answers[0].entity for result in client.complete_batch(queries)]
        assert firsts == ["fridge", "fridge"]
        for claim in [("yogurt", "kept_in", "fridge"), ("fridge", "holds", "yogurt")]:
            found = client.check(*claim, guess_unknown=True)
            assert (found.verdict, found.evidence[0].kind) == ("likely", "meaning")
        for claim in [("yogurt", "kept_in", "wardrobe"), ("yogurt", "kept_in", "attic")]:
            assert client.check(*claim, guess_unknown=True).verdict == "unknown"


def test_the_command_line_guesses(server):
    asked = "ask", "yogurt", "kept_in", "?", "--k", 1, "--guess-unknown", "--url", server.url
    assert "fridge" in run_kgbrain(*asked, env={"no_proxy": "127.0.0.1"}).stdout


def test_a_label_gives_the_meaning_at_once_and_an_opaque_id_has_none(server):
    assert server.ask("e4711", "kept_in", guess_unknown=True) == []
    for label, place in [("raincoat", "wardrobe"), ("cream", "fridge")]:
        server.post("/labels", labels=[{"id": "e4711", "label": label}])
        assert entities(server.ask("e4711", "kept_in", k=1)) == [place]


def test_a_word_that_is_like_nothing_gets_no_confident_answer(server):
    for word in ["democracy", "photosynthesis", "xqzzv"]:
        assert first(server, word, "kept_in")["probability"] < 0.5


def test_a_404_offers_the_nearest_in_meaning(server):
    server.tell(("sofa", "found_in", "lounge"))
    for asked, code, meant in [
        ({"head": "couch", "relation": "found_in"}, "unknown_entity", "sofa"),
        ({"head": "sofa", "relation": "location"}, "unknown_relation", "found_in"),
    ]:
        assert meant in problem(server.http.post("/complete", json=asked), 404, code)["suggestions"]


def test_guesses_obey_declarations_and_denying_rules(server):
    server.tell(*kept("put_in"), *kept("left_in"), ("wardrobe", "is_full", "yes"))
    server.post("/relations", relations=[{"id": "put_in", "guess": False}])
    assert server.ask("sweater", "put_in", guess_unknown=True) == []
    server.post("/labels", labels=[{"id": "cardigan", "label": "cardigan"}])
    rule = {"id": "full", "deny": True, "if": [["?p", "is_full", "yes"]]}
    server.post("/rules", rules=[rule | {"then": ["cardigan", "left_in", "?p"]}])
    assert "wardrobe" not in entities(server.ask("cardigan", "left_in"))
    assert first(server, "yogurt", "left_in")["probability"] <= 0.25
    server.tell(("wardrobe", "is_full", "yes"), mode="retract")


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("allergy", [("A", "avoids", "peanuts")]),
        ("class", [("A", "instance_of", "toddler"), ("toddler", "chokes_on", "nuts")]),
        ("denial", []),
        ("shared", [(food, "R", "B") for food in ["apple", "banana", "pear", "bread"]]),
    ],
)
def test_what_an_unknown_fact_could_rule_out_is_never_confident(server, name, hint):
    def own(fact):
        return [f"{term}_{name}" if term in ("A", "B", "R") else term for term in fact]

    foods, feeds = ["apple", "banana", "pear", "bread"], ["dog food", "dog biscuit", "dog chew"]
    server.tell(*(own((x, "R", "A")) for x in foods), *(own((x, "R", "B")) for x in feeds))
    claim = dict(zip(("head", "relation", "tail"), own(("fruit cake", "R", "A")), strict=True))
    assert server.post("/check", **claim, guess_unknown=True)["verdict"] == "likely"
    if hint:
        server.tell(*map(own, hint))
    else:
        denied = dict(zip(claim, own(("praline", "R", "A")), strict=True))
        server.post("/triples", triples=[denied], mode="deny", create=True)
    assert server.post("/check", **claim, guess_unknown=True)["verdict"] == "unknown"


def test_words_and_peers_guess_from_the_first_facts(server):
    server.tell(("hammer", "lives_in", "toolbox"))
    answer = first(server, "mallet", "lives_in")
    assert (answer["entity"], answer["probability"] < 0.5) == ("toolbox", True)

    facts = [(f"x{kind}{n}", "instance_of", f"k{kind}") for kind in range(4) for n in range(5)]
    facts += [(f"x{kind}{n}", "goes_to", f"p{kind}") for kind in range(4) for n in range(4)]
    server.tell(*facts)
    answer = first(server, "x24", "goes_to")
    assert (answer["entity"], answer["evidence"][0]["kind"]) == ("p2", "star")
    assert answer["probability"] > 0.5


def test_words_leave_a_models_answers_about_things_with_facts_alone(text_model, household_model):
    def ask(text_model, head):
        query = Query(head=head, relation="found_in", explain=True, guess_unknown=True)
        settings = AnswerSettings(text_model=text_model)
        return Engine.complete_from_model(household_model, query, settings).answers

    assert ask(files.DEFAULT, "mug") == ask("none", "mug")
    assert ask("none", "hair conditioner") == []
    answer = ask(files.DEFAULT, "hair conditioner")[0]
    assert (answer.entity, answer.evidence[0].kind) == ("bathroom", "meaning")


def test_with_no_text_model_to_be_had_it_says_so_once_and_goes_on(serve, tmp_path):
    nowhere = {"HF_HUB_OFFLINE": "1", "XDG_CACHE_HOME": str(tmp_path)}
    server = serve("--text-model", files.DEFAULT, env=nowhere)
    wait_until(lambda: "going on without words" in server.output())
    server.tell(*kept("kept_in"))
    assert server.ask("sweater", "kept_in", guess_unknown=True) == []
    assert entities(server.ask("the forks", "kept_in")) == ["drawer"]
    assert [event["level"] for event in server.events()].count("warning") == 1
