import resource
import sys

import pytest

from benchmarks.kill_rounds import kill_rounds
from kgbrain.store import open_store
from kgbrain.store.errors import StoreUnavailableError
from kgbrain.store.replica import Replica
from tests.service.processes import RedisServer, wait_until
from tests.service.server import as_object, entities, problem
from tests.service.store.writing import tails, write


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_kill_9_during_writes_loses_nothing_and_tears_no_batch(tmp_path, kind):
    tally = kill_rounds(kind, 3 if kind == "redis" else 2, tmp_path)
    assert tally.acknowledged > 0
    assert (tally.lost, tally.torn) == (0, 0)


def refuses(server, *triples) -> bool:
    refusal = server.http.post("/triples", json={"triples": [*map(as_object, triples)]})
    problem(refusal, 503, "store_unavailable")
    return "retry-after" in refusal.headers


def places(server) -> set[str]:
    return set(entities(server.ask("mug", "in", k=100)))


def test_the_service_answers_through_redis_faults_and_catches_up(serve, tmp_path):
    with (
        RedisServer(tmp_path / "redis") as redis,
        open_store(tmp_path / "another-host", redis.url) as elsewhere,
    ):
        server, told = serve("--redis-url", redis.url), {"kitchen"}
        server.tell(("mug", "in", "kitchen"))
        limit = redis.client.config_set
        faults = {
            "killed": (redis.kill, redis.start),
            "paused": (redis.pause, redis.resume),
            "full": (lambda: limit("maxmemory", 1), lambda: limit("maxmemory", 0)),
        }
        for name, (begin, end) in faults.items():
            begin()
            assert refuses(server, ("mug", "in", "nowhere")), name
            assert places(server) == told
            if name != "full":
                wait_until(lambda: server.get("/readyz")["status"] == "degraded")
                assert "kgbrain_store_up 0.0" in server.http.get("/metrics").text
                problem(server.http.get("/models"), 503, "store_unavailable")
            end()
            write(Replica(elsewhere), "add", f"mug in {name}")
            wait_until(lambda name=name: name in places(server))
            server.tell(("mug", "in", f"after-{name}"))
            assert server.get("/readyz")["status"] == "ready"
            told |= {name, f"after-{name}"}
        assert places(server) == set(tails(Replica(elsewhere), "mug", "in")) == told


@pytest.mark.skipif(sys.platform != "linux", reason="fills the disk with Linux's prlimit")
def test_a_full_disk_keeps_nothing_of_a_batch_and_writes_resume(serve, tmp_path):
    server, unlimited = serve(), resource.RLIM_INFINITY
    server.tell(("mug", "in", "kitchen"))
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (200_000, unlimited))
    assert refuses(server, *(("mug", "in", f"room{n}") for n in range(10_000)))
    assert places(server) == {"kitchen"}
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    server.tell(("mug", "in", "hall"))
    with open_store(tmp_path / "data", None) as store:
        assert places(server) == set(tails(Replica(store), "mug", "in")) == {"kitchen", "hall"}


def test_a_batch_that_fills_redis_is_whole_and_the_next_is_absent(tmp_path):
    with RedisServer(tmp_path / "redis") as redis, open_store(tmp_path, redis.url) as store:
        replica = Replica(store)
        redis.client.config_set("maxmemory", redis.client.info("memory")["used_memory"] + 600_000)
        with pytest.raises(StoreUnavailableError, match="maxmemory"):  # noqa: PT012
            for batch in range(100):
                write(replica, "add", *(f"thing{n} in room{batch}" for n in range(1000)))
        assert Replica(store).knowledge.counts.facts == 1000 * batch > 0
