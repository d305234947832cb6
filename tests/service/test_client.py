import asyncio
import contextlib
import inspect
import json
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from pydantic import TypeAdapter

from kgbrain import AsyncClient, Client
from kgbrain.api.schemas import Completions
from kgbrain.client import (
    AccessError,
    AmbiguousNameError,
    ClientError,
    InvalidRequestError,
    ServiceError,
    UnavailableError,
    UnknownNameError,
)
from kgbrain.client.reading import UnreadableReplyError, reader
from tests.service.processes import RedisServer, free_port


class Awaited:
    """An AsyncClient behind blocking calls, so that both clients pass the same tests."""

    def __init__(self, *arguments, **options):
        self._runner = asyncio.Runner()
        self._client = AsyncClient(*arguments, **options)

    def __getattr__(self, name):
        method = getattr(self._client, name)
        return lambda *arguments, **options: self._runner.run(method(*arguments, **options))

    def close(self):
        with self._runner:
            self._runner.run(self._client.close())


@pytest.fixture(params=[Client, Awaited], ids=["blocking", "async"])
def connect(request):
    with contextlib.ExitStack() as stack:
        yield lambda *a, **k: stack.enter_context(contextlib.closing(request.param(*a, **k)))


@pytest.fixture
def brain(connect, household):
    return connect(household.url)


@pytest.fixture
def own(request):
    """A name that no other test writes about."""
    return f"{request.node.name} & co/?"


@contextlib.contextmanager
def stand_in(answer):
    """A server whose `answer(path, headers, body)` gives (status, body), or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if reply := answer(self.path, self.headers, body):
                self.send_response(reply[0])
                self.send_header("Retry-After", "0")
                self.end_headers()
                self.wfile.write(reply[1])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_questions_get_typed_replies(brain):
    reply = brain.complete("Coffee Mug", "stored_in", k=2, explain=True)
    assert reply.query == {"head": "mug", "relation": "stored_in"}
    assert (reply.answers[0].entity, reply.answers[0].known) == ("cupboard", True)
    heads = brain.complete(relation="made_of", tail="ceramic", candidates=["teapot"])
    assert [answer.entity for answer in heads.answers] == ["teapot"]
    assert brain.check("mug", "made_of", "ceramic").verdict == "known"
    assert brain.entities("refriger").matches[0].id == "fridge"
    assert brain.relations("stored", limit=1).matches[0].id == "stored_in"
    [suggestion] = brain.suggestions("pliers", limit=1).suggestions
    assert "pliers" in (suggestion.head, suggestion.tail)
    assert brain.stats().model == brain.models().active == reply.model
    assert brain.retraining().state == "idle"


def test_each_kind_of_write_takes_effect(brain, own, tmp_path):
    def tails():
        return [fact.tail for fact in brain.triples(own).triples]

    here, there = f"{own} here", f"{own} there"
    assert own in brain.add([(own, "found_in", here)], confidence=0.8, source="camera").created
    [fact] = brain.triples(own).triples
    assert (fact.confidence, fact.source) == (0.8, "camera")
    brain.replace([(own, "found_in", there)])
    assert tails() == [there]
    brain.deny([(own, "found_in", here)], create=True)
    assert brain.check(own, "found_in", here).verdict == "denied"
    brain.retract([(own, "found_in", there)])
    assert tails() == []

    (tmp_path / "a&b.csv").write_text(f"{own},found_in,{there}\n")
    assert brain.import_file(tmp_path / "a&b.csv").accepted == 1
    brain.label(there, "yonder", ["over there"])
    assert brain.complete(own, "found_in").answers[0].label == "yonder"


def test_rules_traits_and_joined_questions(brain, own):
    holds, held_by = f"{own} holds", f"{own} held by"
    brain.add([(own, holds, "water")])
    brain.rule(own, [("?x", holds, "?y")], ("?y", held_by, "?x"))
    assert own in [rule["id"] for rule in brain.rules().rules]
    (result,) = brain.query([("water", held_by, "?x")], not_=[("?x", "made_of", "glass")]).results
    assert (result.bindings, result.basis) == ({"?x": own}, "entailed")
    for declared, origin in ((False, "declared"), (None, "default")):
        brain.declare(holds, guess=declared)
        assert brain.relations(holds).matches[0].origins["guess"] == origin
    brain.drop_rule(own)
    assert own not in [rule["id"] for rule in brain.rules().rules]


def test_a_client_of_a_graph_keeps_to_it(brain, connect, household):
    name = uuid.uuid4().hex
    assert brain.create_graph(name).facts == 0
    home = connect(household.url, graph=name)
    home.write([{"head": name, "relation": "made_of", "tail": "glass", "confidence": 0.7}])
    assert home.check(name, "made_of", "glass").probability == 0.7
    assert not brain.triples(name).triples
    assert (home.describe_graph(name).facts, home.models().active) == (1, brain.stats().model)
    assert name in [graph.name for graph in home.graphs().graphs]
    assert brain.delete_graph(name).name == name
    with pytest.raises(ServiceError, match="unknown_graph"):
        home.stats()
    for unfit in ("", "a/keys/b"):
        with pytest.raises(ValueError, match="name of a graph"):
            connect(household.url, graph=unfit)


def test_a_reply_is_read_as_pydantic_reads_it_and_may_have_new_fields(household):
    body = {"queries": [{"head": h, "relation": "found_in", "explain": True} for h in ("mug", "")]}
    reply = household.post("/complete/batch", **body) | {"later": 1}
    text = json.dumps(reply).encode()
    assert reader(Completions)(text) == TypeAdapter(Completions).validate_json(text)
    for other in (b"[]", b"{}", b'{"results": "ab"}', b'{"results": [{"answers": []}]}'):
        with pytest.raises(UnreadableReplyError):
            reader(Completions)(other)


def test_refusals_are_typed(brain):
    with pytest.raises(UnknownNameError, match="teapott") as unknown:
        brain.complete("teapott", "made_of")
    assert unknown.value.suggestions[0] == "teapot"
    with pytest.raises(AmbiguousNameError) as ambiguous:
        brain.complete("brush", "made_of")
    assert {c.id for c in ambiguous.value.candidates} == {"hairbrush", "paintbrush", "toothbrush"}
    with pytest.raises(InvalidRequestError, match="k: "):
        brain.complete("mug", "made_of", k=0)
    with pytest.raises(ServiceError) as missing:
        brain.activate("..")
    assert missing.value.code == "unknown_model"
    with pytest.raises(TypeError, match="a list of triples"):
        brain.add(("mug", "isa", "cup"))


def test_a_failed_query_of_a_batch_has_its_error_in_its_place(brain):
    good, bad = brain.complete_batch(
        [{"head": "mug", "relation": "made_of", "k": 1}, {"head": "mugg", "relation": "made_of"}]
    )
    assert good.answers[0].entity == "ceramic"
    assert isinstance(bad, UnknownNameError)


def test_a_write_whose_reply_was_lost_does_not_undo_a_later_correction(connect, household, own):
    fact, attempts = (own, "found_in", f"{own} room"), []

    def lose_the_first_reply(path, headers, body):
        kept = {name: headers[name] for name in ("Content-Type", "Idempotency-Key")}
        reply = household.http.post(path, content=body, headers=kept)
        attempts.append(reply.status_code)
        if len(attempts) > 1:
            return reply.status_code, reply.content
        with Client(household.url) as other:
            other.deny([fact])
        return None

    with stand_in(lose_the_first_reply) as url:
        assert connect(url).add([fact]).accepted == 1
    assert attempts == [200, 200]
    assert connect(household.url).check(*fact).verdict == "denied"


@pytest.mark.parametrize(
    ("status", "error", "tries"),
    [(503, UnavailableError, 3), (500, ClientError, 1), (200, ClientError, 1)],
)
def test_only_an_unavailable_service_is_tried_again(connect, status, error, tries):
    paths = []
    with (
        stand_in(lambda path, *_: paths.append(path) or (status, b"<h1>A proxy</h1>")) as url,
        pytest.raises(error, match="A proxy"),
    ):
        connect(url + "/brain", retries=2).complete("mug", "found_in")
    assert paths == ["/brain/complete"] * tries


@pytest.mark.parametrize(("reply", "tries"), [(None, 1), ((504, b""), 1), ((429, b""), 3)])
def test_a_key_is_asked_for_again_only_if_none_can_have_been_made(connect, reply, tries):
    paths = []
    with (
        stand_in(lambda path, *_: paths.append(path) or reply) as url,
        pytest.raises(UnavailableError),
    ):
        connect(url, retries=2).create_key("home")
    assert len(paths) == tries


def test_an_absent_or_silent_service_is_unavailable(connect):
    with pytest.raises(UnavailableError, match="no answer"):
        connect(f"http://127.0.0.1:{free_port()}", retries=0).stats()
    done = threading.Event()
    with stand_in(lambda *_: done.wait(60) and None) as url:
        with pytest.raises(UnavailableError) as failure:
            connect(url, timeout=0.1, retries=0).complete("mug", "found_in")
        done.set()
    assert isinstance(failure.value.__cause__, httpx.TimeoutException)


def test_a_client_with_a_key_reads_its_own_writes_from_another_replica(serve, tmp_path):
    with RedisServer(tmp_path / "redis") as redis:
        first, second = (
            serve("--redis-url", redis.url, env={"KGBRAIN_API_KEY": "a-key-for-this-test"})
            for _ in range(2)
        )
        with Client(first.url, api_key="") as stranger, pytest.raises(AccessError):
            stranger.stats()
        with (
            Client(first.url, api_key="a-key-for-this-test") as writer,
            Client(second.url, api_key="a-key-for-this-test") as reader,
        ):
            for room in map(str, range(20)):
                writer.replace([("robot", "in", room)])
                reader.revision = writer.revision
                assert reader.complete("robot", "in").answers[0].entity == room
            assert writer.retrain().state == "queued"


def test_an_uploaded_kitchen_map_answers_by_local_names(serve, shared_data):
    with Client(serve().url) as client:
        written = client.import_file(shared_data / "robot-ontology/iai_room_v1.owl")
        answers = client.complete(relation="type", tail="Dishwasher").answers
    assert written.left_out["numeric literals"] > 0
    assert answers[0].entity.endswith("#drawer_sinkblock_dishwasher")


def test_both_clients_have_the_same_methods():
    def methods(kind):
        public = (name for name in vars(kind) if not name.startswith("_"))
        signatures = {name: str(inspect.signature(vars(kind)[name])) for name in public}
        return {
            name: text.replace("AsyncIterator", "Iterator") for name, text in signatures.items()
        }

    assert methods(Client) == methods(AsyncClient)


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("from kgbrain import Client", "numba onnxruntime torch fastapi pydantic"),
        ("import kgbrain.cli", "httpx"),
    ],
)
def test_imports_stay_light(statement, unwanted):
    code = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(unwanted.split()).isdisjoint(loaded)
