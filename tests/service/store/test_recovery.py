"""Real services on a store that is lost, or fails over."""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
import redis

from kgbrain import Client
from kgbrain.engine import Engine
from kgbrain.settings import ServeSettings
from kgbrain.store import open_store
from kgbrain.store.errors import StoreError, StoreLostError, StoreUnavailableError
from kgbrain.store.replica import Replica
from tests.service.processes import RedisServer, free_port, run_kgbrain, wait_until
from tests.service.server import as_object, entities, problem
from tests.service.store.writing import tails, write

MODEL = Path(__file__).parents[2] / "model/format-1"


def everywhere(server, path) -> list[dict]:
    """Each on a new connection, so that any worker may answer."""
    replies = []
    for _ in range(12):
        with server.connect() as http:
            replies.append(http.get(path).json())
    return replies


def is_refused(server) -> bool:
    refusal = server.http.post("/triples", json={"triples": [as_object(("mug", "in", "box"))]})
    return "kgbrain recover" in problem(refusal, 503, "store_lost")["detail"]


def test_a_worker_starts_though_redis_is_flushed_meanwhile(tmp_path):
    """Or uvicorn would stop the other workers, which hold all that is left."""
    with RedisServer(tmp_path / "redis") as server, open_store(tmp_path, server.url) as store:
        write(Replica(store), "add", "mug in box")
        server.client.flushall()
        assert Engine(store, ServeSettings()).load().replica.loss


def test_a_flushed_redis_is_put_back_and_a_restart_does_not_hide_it(serve, tmp_path):
    with RedisServer(tmp_path / "redis") as redis_server:
        options = "--redis-url", redis_server.url, "--model", MODEL
        server = serve(*options, "--workers", 2)
        wait_until(lambda: server.output().count('"message":"serving"') == 2)
        denied = server.get("/triples")["triples"][0]
        triple = denied["head"], denied["relation"], denied["tail"]
        server.tell(triple, mode="deny")
        before = everywhere(server, "/stats")[0]

        redis_server.client.flushall()
        wait_until(lambda: all(one["store_lost"] for one in everywhere(server, "/readyz")))
        assert server.get("/readyz")["status"] == "degraded"
        assert "kgbrain_store_lost 1.0" in server.http.get("/metrics").text
        assert "has been emptied" in server.output()
        assert is_refused(server)
        assert everywhere(server, "/stats") == [before] * 12
        assert before["model"]

        restarted = serve(*options)
        assert restarted.get("/stats")["facts"] == 0
        assert is_refused(restarted)

        run_kgbrain("recover", "put-back", *options[:2], "--data-dir", tmp_path / "b", check=True)
        after = before | {"revision": before["revision"] + 1}
        for one in (server, restarted):
            wait_until(lambda one=one, after=after: everywhere(one, "/stats") == [after] * 12)
            assert one.post("/check", **as_object(triple))["verdict"] == "denied"
            assert one.tell(("mug", "in", "box"))
            after = one.get("/stats")


def test_a_deleted_folder_takes_no_write_and_a_client_outlives_its_store(serve, tmp_path):
    server = serve()
    with Client(server.url) as client:
        client.add([("mug", "in", "hall")])
        shutil.rmtree(tmp_path / "data")
        assert is_refused(server)
        assert entities(server.ask("mug", "in")) == ["hall"]
        assert not (tmp_path / "data").exists()
        assert client.recover("put_back").outcome == "put_back"
        client.add([("mug", "in", "sink")])
        with open_store(tmp_path / "data", None) as store:
            assert tails(Replica(store), "mug", "in") == ["sink", "hall"]

        question = {"head": "mug", "relation": "in"}
        for read in (client.stats, lambda: client.complete_batch([question])[0]):
            client.revision = 50  # as writes to another store would leave it
            assert read().revision == client.revision == 3


@contextmanager
def sentinel_of(master, folder):
    port, settings = free_port(), folder / "sentinel.conf"
    settings.write_text(
        f"bind 127.0.0.1\nport {port}\ndir {folder}\nlogfile sentinel.log\n"
        f"sentinel monitor brain 127.0.0.1 {master.port} 1\n"
        "sentinel down-after-milliseconds brain 1000\nsentinel failover-timeout brain 3000\n"
    )

    def knows_the_replica():
        with suppress(redis.ConnectionError), redis.Redis("127.0.0.1", port) as client:
            return any(one["master-link-status"] == "ok" for one in client.sentinel_slaves("brain"))

    with subprocess.Popen(["redis-server", settings, "--sentinel"]) as sentinel:
        try:
            wait_until(knows_the_replica)
            yield f"redis+sentinel://127.0.0.1:{port}/brain"
        finally:
            sentinel.kill()


def test_a_failover_loses_only_what_did_not_wait_and_that_is_noticed(tmp_path):
    with ExitStack() as held:
        master = held.enter_context(RedisServer(tmp_path / "a", "--repl-diskless-sync-delay", 0))
        standby = RedisServer(tmp_path / "b", "--replicaof", "127.0.0.1", master.port)
        held.enter_context(standby)
        wait_until(lambda: master.client.wait(1, 100))
        url = held.enter_context(sentinel_of(master, tmp_path))
        careful, hasty = (
            Replica(held.enter_context(open_store(tmp_path, f"{url}/{ending}")))
            for ending in ("0?wait_for_replicas=1", "1")
        )
        for replica in (hasty, careful):
            write(replica, "add", "mug in hall")

        master.client.execute_command("ACL", "SETUSER", "default", "-psync", "-sync")
        master.client.client_kill_filter(_type="replica")
        write(hasty, "add", "mug in sink")
        for _ in range(2):  # a repeat is not acknowledged either
            with pytest.raises(StoreUnavailableError, match="to 0 replicas, not 1"):
                write(careful, "add", "mug in sink", key="k")
        master.kill()
        wait_until(lambda: standby.client.role()[0] == b"master")
        standby.client.config_set("repl-diskless-sync-delay", 0)
        held.enter_context(RedisServer(tmp_path / "c", "--replicaof", "127.0.0.1", standby.port))

        def is_written():
            with suppress(StoreError):
                return write(careful, "add", "mug in shed", key="later")

        wait_until(is_written)
        assert tails(careful, "mug", "in") == ["shed", "hall"]
        with pytest.raises(StoreUnavailableError):  # on its connection to the dead master, maybe
            hasty.catch_up()
        with pytest.raises(StoreLostError, match="has lost writes that it held at revision 2"):
            hasty.catch_up()
        assert tails(hasty, "mug", "in") == ["sink", "hall"]
