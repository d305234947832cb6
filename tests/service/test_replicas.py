"""Two services on one Redis."""

import pytest

from tests.service.processes import RedisServer, wait_until
from tests.service.server import as_object, problem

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
    revision = first.tell(FACT)["revision"]
    for question in (
        {"head": "jug9", "relation": "found_in"},
        {"head": "mug", "relation": "found_in"},
        {"tail": "kitchen", "relation": "found_in", "include_known": False},
    ):
        question |= {"min_revision": revision, "k": 20}
        assert second.post("/complete", **question) == first.post("/complete", **question)


def test_while_redis_is_down_questions_are_answered_and_afterwards_writes_resume(
    serve, redis_server
):
    def write():
        return server.http.post("/triples", json={"triples": [as_object(("jug9", "is", "back"))]})

    server = serve("--redis-url", redis_server.url)
    server.tell(FACT)
    redis_server.kill()
    refusal = write()
    problem(refusal, 503, "store_unavailable")
    assert refusal.headers["retry-after"]
    reply = server.post("/complete", head="jug9", relation="stored_in")
    assert (reply["answers"][0]["entity"], reply["model"]) == ("cupboard", None)
    wait_until(lambda: server.get("/readyz")["status"] == "degraded")
    assert "kgbrain_store_up 0.0" in server.http.get("/metrics").text
    problem(server.http.get("/models"), 503, "store_unavailable")

    redis_server.start()
    wait_until(lambda: write().status_code == 200)
    assert server.get("/stats")["facts"] == 2


def test_the_log_holds_no_redis_password(serve, tmp_path):
    with RedisServer(tmp_path / "redis", "--requirepass", "hush-hush") as redis_server:
        server = serve("--redis-url", redis_server.url.replace("//", "//:hush-hush@"))
        server.tell(FACT)
    wait_until(lambda: server.get("/readyz")["status"] == "degraded")
    assert "hush-hush" not in server.output() + server.http.get("/retrain").text
    assert str(redis_server.port) in server.events()[0]["store"]
