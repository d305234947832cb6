"""Two services on one Redis."""

import pytest

from tests.service.processes import RedisServer, wait_until
from tests.service.server import as_object

FACT = "jug9", "stored_in", "cupboard"


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server


def test_replicas_give_the_same_answers_at_one_revision(
    serve, redis_server, household_model, tmp_path
):
    store = "--redis-url", redis_server.url
    first = serve(*store, "--model", household_model)
    first.tell(("zz9", "made_of", "ceramic"), ("aa9", "made_of", "ceramic"))
    # Like a replica on another host, the second shares the models and nothing else on disk.
    (tmp_path / "other").mkdir()
    (tmp_path / "other/models").symlink_to(tmp_path / "data/models")
    second = serve(*store, "--data-dir", tmp_path / "other")
    first.tell(("aa9", "found_in", "kitchen"), mode="deny")
    second.tell(("zz9", "made_of", "glass"), mode="replace")
    second.tell(("aa9", "stored_in", "fridge"), ttl_seconds=3600)
    first.tell(("aa9", "made_of", "ceramic"), mode="retract")
    revision = first.tell(FACT)["revision"]
    for question in (
        {"head": "jug9", "relation": "found_in"},
        {"head": "mug", "relation": "found_in"},
        {"tail": "kitchen", "relation": "found_in", "include_known": False},
    ):
        question |= {"min_revision": revision, "k": 20, "explain": True}
        reply = first.post("/complete", **question)
        assert any(not answer["known"] and answer["evidence"] for answer in reply["answers"])
        assert second.post("/complete", **question) == reply
    claim = as_object(("jug9", "found_in", "kitchen"))
    assert second.post("/check", **claim) == first.post("/check", **claim)


def test_the_log_holds_no_redis_password(serve, tmp_path):
    with RedisServer(tmp_path / "redis", "--requirepass", "hush-hush") as redis_server:
        server = serve("--redis-url", redis_server.url.replace("//", "//:hush-hush@"))
        server.tell(FACT)
    wait_until(lambda: server.get("/readyz")["status"] == "degraded")
    assert "hush-hush" not in server.output() + server.http.get("/retrain").text
    assert str(redis_server.port) in server.events()[0]["store"]
