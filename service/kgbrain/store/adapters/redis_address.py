"""From a URL to a client, and to a description that shows no password."""

from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel

from kgbrain_model.errors import InputError

TIMEOUT_SECONDS = 3.0
SENTINEL_PORT = 26379
_SENTINEL_SCHEMES = "redis+sentinel", "rediss+sentinel"


class Address(NamedTuple):
    client: redis.Redis
    description: str
    wait_for_replicas: int  # how many must have a write before it is acknowledged


def address_of(url: str, on_connect: Callable[[Any], None]) -> Address:
    try:
        parts = urlsplit(url)
        if parts.scheme in _SENTINEL_SCHEMES:
            return _through_sentinels(url, on_connect)
        options, replicas = _options(url)
        pool = redis.ConnectionPool(**options, redis_connect_func=on_connect)
        pool.connection_class(**pool.connection_kwargs)  # refuses an unknown option
    except (ValueError, TypeError):  # its message can quote a password
        raise InputError(
            "the Redis URL must look like redis://[USER:PASSWORD@]HOST[:PORT][/DB] or "
            "redis+sentinel://[USER:PASSWORD@]HOST[:PORT],HOST[:PORT]/MASTER[/DB], or start with "
            "rediss or unix, with a password's special characters percent-encoded"
        ) from None
    db = options.get("db", 0)
    if "path" in options:
        description = f"unix://{options['path']}?db={db}"
    else:
        host, port = options.get("host", "localhost"), options.get("port", 6379)
        description = f"{parts.scheme}://{host}:{port}/{db}"
    return Address(redis.Redis.from_pool(pool), description, replicas)


def _options(url: str) -> tuple[dict[str, Any], int]:
    """Those of a connection, and the number of replicas to wait for."""
    options: dict[str, Any] = {
        "socket_timeout": TIMEOUT_SECONDS,
        "socket_connect_timeout": TIMEOUT_SECONDS,
        **parse_url(url),  # type: ignore[no-untyped-call]
        "retry": Retry(NoBackoff(), 0),
        "decode_responses": False,  # another program may share the URL, and want text
    }
    if (replicas := int(options.pop("wait_for_replicas", 0))) < 0:
        raise ValueError
    return options, replicas


def _through_sentinels(url: str, on_connect: Callable[[Any], None]) -> Address:
    parts = urlsplit(url)
    login, at, hosts = parts.netloc.rpartition("@")
    master, _, db = parts.path.strip("/").partition("/")
    places = [urlsplit(f"//{host}") for host in hosts.split(",")]
    sentinels = [(place.hostname or "", place.port or SENTINEL_PORT) for place in places]
    if not master or not all(host for host, _ in sentinels):
        raise ValueError
    scheme = parts.scheme.removesuffix("+sentinel")
    options, replicas = _options(f"{scheme}://{login}{at}/{int(db or 0)}?{parts.query}")
    own_login = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    options.pop("connection_class", redis.Connection)(**options)  # refuses an unknown option
    if scheme == "rediss":
        options["ssl"] = True
    shared = {
        name: options[name] for name in options if name.startswith(("socket", "ssl", "retry"))
    }
    sentinel: Any = Sentinel(sentinels, sentinel_kwargs=shared | own_login)
    client = sentinel.master_for(unquote(master), **options, redis_connect_func=on_connect)
    listed = ",".join(f"{host}:{port}" for host, port in sentinels)
    return Address(client, f"{parts.scheme}://{listed}/{master}/{options['db']}", replicas)
