from functools import partial

import pytest

from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from tests.service.processes import RedisServer


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(params=["sqlite", "redis"])
def redis_url(request):
    """Runs a test once for each kind of store: None stands for the embedded one."""
    if request.param == "sqlite":
        return None
    server = request.getfixturevalue("shared_redis")
    server.client.flushall()
    return server.url


@pytest.fixture
def reopen(tmp_path, redis_url):
    return partial(open_store, tmp_path / "data", redis_url)


@pytest.fixture
def store(reopen):
    with reopen() as store:
        yield store


@pytest.fixture
def replica(store):
    return Replica(store)


@pytest.fixture
def store_options(tmp_path, redis_url):
    return ["--data-dir", tmp_path / "data", *(["--redis-url", redis_url] if redis_url else [])]
