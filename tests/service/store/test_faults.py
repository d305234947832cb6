import httpx
import pytest

from benchmarks.kill_rounds import kill_rounds
from kgbrain.store import open_store
from kgbrain.store.errors import StoreUnavailableError
from kgbrain.store.replica import Replica
from tests.service.processes import RedisServer, Service, wait_until
from tests.service.store.writing import tails, write


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_kill_9_during_writes_loses_nothing_and_tears_no_batch(tmp_path, kind):
    tally = kill_rounds(kind, 3 if kind == "redis" else 2, tmp_path)
    assert tally.acknowledged > 0
    assert (tally.lost, tally.torn) == (0, 0)


def test_the_service_answers_through_redis_faults_and_catches_up(tmp_path):
    def tell(tail):
        triple = {"head": "mug", "relation": "in", "tail": tail}
        return http.post("/triples", json={"triples": [triple]})

    def ask():
        reply = http.post("/complete", json={"head": "mug", "relation": "in"})
        return {answer["entity"] for answer in reply.raise_for_status().json()["answers"]}

    with (
        RedisServer(tmp_path / "redis") as redis,
        Service(
            *("--data-dir", tmp_path / "data", "--redis-url", redis.url, "--no-retrain"),
            log=tmp_path / "log",
        ) as service,
        httpx.Client(base_url=service.url, timeout=60, trust_env=False) as http,
        open_store(tmp_path / "another-host", redis.url) as elsewhere,
    ):
        tell("kitchen").raise_for_status()
        limit = redis.client.config_set
        faults = {
            "killed": (redis.kill, redis.start),
            "paused": (redis.pause, redis.resume),
            "full": (lambda: limit("maxmemory", 1), lambda: limit("maxmemory", 0)),
        }
        for name, (begin, end) in faults.items():
            known = ask()
            begin()
            refusal = tell("nowhere")
            assert (refusal.status_code, "retry-after" in refusal.headers) == (503, True), name
            assert ask() == known
            end()
            write(Replica(elsewhere), "add", f"mug in {name}")
            wait_until(lambda name=name: name in ask())
            assert tell(f"after-{name}").status_code == 200
        assert "nowhere" not in ask()


def test_a_batch_that_fills_redis_is_whole_and_the_next_is_absent(tmp_path):
    with RedisServer(tmp_path / "redis") as redis, open_store(tmp_path, redis.url) as store:
        replica = Replica(store)
        redis.client.config_set("maxmemory", redis.client.info("memory")["used_memory"] + 600_000)
        with pytest.raises(StoreUnavailableError, match="maxmemory"):  # noqa: PT012
            for batch in range(100):
                write(replica, "add", *(f"thing{n} in room{batch}" for n in range(1000)))
        assert Replica(store).knowledge.fact_count == 1000 * batch > 0


def test_a_redis_that_lost_its_data_is_followed_and_can_be_filled_again(tmp_path, shared_redis):
    shared_redis.client.flushall()
    with open_store(tmp_path, shared_redis.url) as store:
        replica = Replica(store)
        write(replica, "add", "mug in hall", "mug in shed")
        shared_redis.client.flushall()
        write(replica, "add", "mug in kitchen")
        assert tails(replica, "mug", "in") == tails(Replica(store), "mug", "in") == ["kitchen"]
