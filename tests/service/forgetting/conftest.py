import pytest

from kgbrain.registry.versions import Registry
from kgbrain.store import open_store
from tests.service.forgetting.person import model_of_the_person, tell_of_the_person
from tests.service.processes import RedisServer


@pytest.fixture
def kept(tmp_path):
    """All that the service and Redis keep lies in here."""
    return tmp_path / "kept"


@pytest.fixture(params=["sqlite", "redis"])
def redis_url(request, kept):
    if request.param == "sqlite":
        yield None
    else:  # uncompressed, so that a name in its dumps can be found
        with RedisServer(kept / "redis", "--rdbcompression", "no") as server:
            yield server.url


@pytest.fixture
def store(kept, redis_url, tmp_path):
    """It knows the person, and so do its two models, of which the older is pinned."""
    with open_store(kept / "data", redis_url) as store:
        registry = Registry(store)
        for name in ("first", "second"):
            registry.adopt(model_of_the_person(tmp_path / name))
        registry.activate("first")
        tell_of_the_person(store)
        yield store
