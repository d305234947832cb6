import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import orjson
import pytest

from kgbrain.registry.control import read_control
from kgbrain.store import log, open_store
from kgbrain.store.errors import StoreError, StoreUnavailableError
from kgbrain.store.replica import Replica
from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label, Statement
from tests.service.processes import RedisServer, free_port, run_kgbrain
from tests.service.store.writing import compact, write

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_missing_store_is_not_created_by_reading_it(reopen, tmp_path):
    with pytest.raises(StoreError, match="there is no store"):
        reopen(create=False)
    assert not (tmp_path / "data").exists()


def test_a_store_of_format_1_still_opens(reopen, redis_url, tmp_path, request, monkeypatch):
    """The fixtures were written by release 0.1.0. Never regenerate them."""
    if redis_url:
        client = request.getfixturevalue("shared_redis").client
        for line in (FIXTURES / "redis-1.jsonl").read_bytes().splitlines():
            client.execute_command(*orjson.loads(line))
    else:
        (tmp_path / "data").mkdir()
        shutil.copy(FIXTURES / "sqlite-1.db", tmp_path / "data" / "store.sqlite")
    with reopen(create=False) as store:
        replica = Replica(store)
        assert list(replica.knowledge.statements()) == [
            Statement("mug", "found_in", "厨房", 0.9, False, None, "owner", 1700000000.0),
            Statement("mug", "found_in", "bath", 1.0, True, None, None, 1700000000.0),
            Statement("mug", "on", "table", 1.0, False, 9999999999.0, None, 1700000000.0),
        ]
        assert replica.knowledge.labels == {"mug": Label("mug", ("coffee mug",))}
        assert read_control(store).versions[read_control(store).active].facts == 12
        assert store.head().is_format_1  # reading changes nothing
        monkeypatch.setattr(log, "RECEIPT_SECONDS", 10**10)
        assert write(replica, "add", "cup on table", key="first").revision == 5
        assert write(replica, "add", "cup on table").revision == 7
        assert not store.head().is_format_1
        assert list(Replica(store).knowledge.statements()) == list(replica.knowledge.statements())
        assert (replica.knowledge.counts.statements, len(replica.knowledge.labels)) == (4, 1)


def test_a_newer_embedded_store_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(StoreError, match="format 3"):
        open_store(tmp_path, None)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_newer_redis_store_is_refused_untouched(tmp_path, shared_redis):
    client = shared_redis.client
    client.flushall()
    client.hset("kgbrain:state", "format", 3)
    with pytest.raises(StoreError, match="format 3"):
        open_store(tmp_path, shared_redis.url)
    assert (client.dbsize(), client.hlen("kgbrain:state")) == (1, 1)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "store.sqlite").write_text("not a database, but someone's notes\n" * 9)
    with pytest.raises(StoreError, match=r"store\.sqlite is damaged"):
        open_store(tmp_path, None)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("--appendonly", "no"), "needs `appendonly yes`."),
        (("--appendfsync", "everysec"), "needs `appendfsync always`."),
        (("--maxmemory-policy", "allkeys-lru"), "needs `maxmemory-policy noeviction`."),
        (("--rename-command", "CONFIG", ""), "does not show its settings"),
    ],
)
def test_a_redis_that_can_lose_writes_needs_consent(tmp_path, arguments, advice):
    with RedisServer(tmp_path / "redis", *arguments) as server:
        with pytest.raises(StoreError) as refusal:
            open_store(tmp_path, server.url)
        assert advice in str(refusal.value)
        assert server.client.dbsize() == 0
        with open_store(tmp_path, server.url, accept_data_loss=True) as store:
            assert write(Replica(store), "add", "mug in kitchen").accepted == 1


def test_passwords_are_never_shown(tmp_path):
    with RedisServer(tmp_path / "redis", "--requirepass", "hunter2") as server:
        address = f"127.0.0.1:{server.port}"
        for url in (f"redis://:hunter2@{address}/0", f"redis://{address}/0?password=hunter2"):
            with open_store(tmp_path, url) as store:
                assert store.description == server.url
        refused = run_kgbrain("export", "--redis-url", f"redis://:hunter3@{address}/0")
        assert "refuses the user name or password" in refused.stderr
        assert "hunter" not in refused.stderr
    with pytest.raises(StoreUnavailableError) as down:
        open_store(tmp_path, f"redis://:hunter2@{address}/0")
    with pytest.raises(InputError) as malformed:
        open_store(tmp_path, f"redis://user:hunter2#@{address}/0")
    assert "hunter" not in f"{down.value} {malformed.value}"


def test_durability_is_checked_at_each_reconnection(tmp_path):
    with RedisServer(tmp_path / "redis") as server, open_store(tmp_path, server.url) as store:
        replica = Replica(store)
        server.client.config_set("appendfsync", "no")
        server.client.client_kill_filter(_type="normal")
        for _ in range(2):
            with pytest.raises(StoreUnavailableError, match="needs `appendfsync always`"):
                write(replica, "add", "mug in hall")
        server.client.config_set("appendfsync", "always")
        assert write(replica, "add", "mug in hall").revision == 1


def test_the_usual_acl_and_a_url_that_asks_for_text_work(tmp_path):
    user = "--user", "robot", "on", ">secret", "~*", "+@all", "-@dangerous"
    with RedisServer(tmp_path / "redis", *user) as server:
        url = f"redis://robot:secret@127.0.0.1:{server.port}/0?decode_responses=True"
        with pytest.raises(StoreError, match=r"needs `\+config\|get`"):
            open_store(tmp_path, url)
        with open_store(tmp_path, url, accept_data_loss=True) as store:
            write(Replica(store), "add", "mug in hall", key="k")
            compact(Replica(store))
        server.client.execute_command("ACL", "SETUSER", "robot", "+config|get")
        with open_store(tmp_path, url) as store:
            assert Replica(store).knowledge.believed() == [("mug", "in", "hall")]


@pytest.mark.skipif(not shutil.which("openssl"), reason="makes its certificate with openssl")
def test_tls(tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    files = "-keyout", key, "-out", certificate
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    tls = "--tls-port", port, "--tls-key-file", key, "--tls-cert-file", certificate
    url = f"rediss://127.0.0.1:{port}/0"
    with RedisServer(tmp_path / "redis", *tls, "--tls-auth-clients", "no"):
        with open_store(tmp_path, f"{url}?ssl_ca_certs={certificate}") as store:
            assert store.description == url
            assert write(Replica(store), "add", "mug in hall").accepted == 1
        with pytest.raises(StoreUnavailableError, match="certificate verify failed"):
            open_store(tmp_path, url)


def test_only_its_owner_can_read_the_data_folder(reopen, tmp_path):
    (tmp_path / "data").mkdir(0o755)
    with reopen() as store:
        write(Replica(store), "add", "mug in hall")
        paths = [store.data_dir, *store.data_dir.iterdir()]
        assert [path.name for path in paths if path.stat().st_mode & 0o077] == []
