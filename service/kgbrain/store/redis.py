"""The shared store: the log is a Redis list."""

import threading
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from kgbrain.store import log
from kgbrain.store.clock import ClockState
from kgbrain.store.errors import StoreError, StoreUnavailableError
from kgbrain.store.log import Commit, Head, Page, Store
from kgbrain.store.redis_files import rewrite_files
from kgbrain_model.errors import InputError

STATE, LOG, TURN = "kgbrain:state", "kgbrain:log", "kgbrain:turn"
RECEIPTS, RECEIPT_AGES = "kgbrain:receipts", "kgbrain:receipt-ages"
STAGED = "kgbrain:staged:"  # and the writer
_KEYS = STATE, LOG, TURN, RECEIPTS, RECEIPT_AGES

DURABLE = {
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
    "maxmemory-policy": "noeviction",
}
# A larger commit first gathers its entries under another key, so that no command is long.
COMMAND_BYTES = 4 << 20
_STAGED_SECONDS = 60  # what a writer that died has gathered is then dropped
_SECONDS_PER_BYTE = 1e-7  # ample for Redis to move or sync them
_TIMEOUT_SECONDS = 3.0
_TURN_MILLISECONDS = 2000  # what others wait for a writer that has died
_SEND_BYTES = 1 << 20  # the timeout applies to each part of a command

# With a `#!lua` line, a full Redis refuses a writing script before it starts, never halfway.
_PRELUDE = "local state, log, turn, receipts, ages, staged = unpack(KEYS)\n"
_WRITES, _READS = "#!lua\n" + _PRELUDE, "#!lua flags=no-writes\n" + _PRELUDE
_CREATE = """
if redis.call('EXISTS', state) == 0 then
    redis.call('DEL', log, receipts, ages)
    redis.call('HSET', state, 'format', ARGV[1], 'head', ARGV[2], 'control', '')
end"""
_READ = """
local entries = redis.call('LRANGE', log, ARGV[1], ARGV[1] + ARGV[2] - 1)
return {redis.call('HGET', state, 'head'), entries}"""
_READ_FORMAT_1 = """
if redis.call('HGET', state, 'format') ~= '1' then return '[]' end
local records = redis.call('XRANGE', log, ARGV[1], '+', 'COUNT', ARGV[2])
for i, entry in ipairs(records) do records[i] = entry[2][2] end
return '[' .. table.concat(records, ',') .. ']'"""
_STAGE = """
for i = 2, #ARGV do redis.call('RPUSH', staged, ARGV[i]) end
redis.call('EXPIRE', staged, ARGV[1])"""
_COMMIT = """
local step = cjson.decode(ARGV[1])
local head = redis.call('HGET', state, 'head')
if not head or (cjson.decode(head).stamp or '') ~= step.stamp
    or (redis.call('GET', turn) or step.writer) ~= step.writer
    or (step.staged > 0 and redis.call('LLEN', staged) ~= step.staged) then
    redis.call('UNLINK', staged)
    return 0
end
if step.replaces_log then redis.call('UNLINK', log) end
if step.replaces_receipts then redis.call('UNLINK', receipts, ages) end
if step.staged > 0 and redis.call('RENAMENX', staged, log) == 1 then
    redis.call('PERSIST', log)
else
    for _ = 1, step.staged do redis.call('LMOVE', staged, log, 'LEFT', 'RIGHT') end
end
for i = 2, #ARGV do redis.call('RPUSH', log, ARGV[i]) end
redis.call('HSET', state, 'head', step.head, 'format', step.format)
if step.control ~= cjson.null then redis.call('HSET', state, 'control', step.control) end
local key, reply, now, oldest, most = unpack(step.receipt)
if key ~= '' then
    redis.call('HSET', receipts, key, reply)
    redis.call('ZADD', ages, now, key)
    local stale = redis.call('ZCOUNT', ages, '-inf', oldest)
    for _ = 1, math.max(stale, redis.call('ZCARD', ages) - most) do
        redis.call('HDEL', receipts, redis.call('ZPOPMIN', ages)[1])
    end
end
return 1"""
_RECEIPT = """
local made_at = redis.call('ZSCORE', ages, ARGV[1])
return made_at and tonumber(made_at) > tonumber(ARGV[2]) and redis.call('HGET', receipts, ARGV[1])
"""
_AMEND_RECEIPT = """
if redis.call('HEXISTS', receipts, ARGV[1]) == 1 then
    redis.call('HSET', receipts, ARGV[1], ARGV[2])
end"""
_EXTEND_TURN = "if redis.call('GET', turn) == ARGV[1] then redis.call('PEXPIRE', turn, ARGV[2]) end"
_SWAP = """
if redis.call('EXISTS', state) == 0 then return 0 end
if (redis.call('HGET', state, ARGV[1]) or '') ~= ARGV[2] then return 0 end
redis.call('HSET', state, ARGV[1], ARGV[3])
return 1"""
_CLOCK = "return {redis.call('HMGET', state, 'clock', 'head'), redis.call('TIME')}"


class RedisStore(Store):
    is_shared = True

    def __init__(self, data_dir: Path, url: str, *, create: bool, accept_data_loss: bool) -> None:
        self._client = _client_for(url)
        super().__init__(data_dir, _describe(self._client))
        self._id = uuid.uuid4().hex
        try:
            self._open(create, accept_data_loss)
        except StoreError:
            self.close()
            raise

    def head(self) -> Head:
        return Head.decode(self._field("head"))

    def read(self, start: int) -> Page:
        while True:
            head, entries = self._run(_READS + _READ, start, log.PAGE_ENTRIES)
            if head is not None:
                return Page(Head.decode(head), entries)
            self._create()

    def read_format_1(self, after: int, most: int) -> list[list[Any]]:
        return list(orjson.loads(self._run(_READS + _READ_FORMAT_1, after + 1, most)))

    def commit(self, commit: Commit) -> bool:
        *staged, last = _in_commands(commit.entries)
        if staged:
            self._call("UNLINK", STAGED + self._writer())  # what a failed commit has left
        for entries in staged:
            self._run(_WRITES + _STAGE, _STAGED_SECONDS, *entries)
        now, (key, reply) = self.clock.now(), commit.receipt or ("", "")
        step = {
            "stamp": commit.before.stamp,
            "writer": self._writer(),
            "staged": len(commit.entries) - len(last),
            "replaces_log": commit.replaces_log,
            "replaces_receipts": commit.replaces_receipts,
            "head": commit.after.encode(),
            "format": log.FORMAT,
            "control": commit.control,
            "receipt": [key, reply, str(now), str(now - log.RECEIPT_SECONDS), log.MAX_RECEIPTS],
        }
        patience = _SECONDS_PER_BYTE * sum(map(len, commit.entries))
        return bool(self._run(_WRITES + _COMMIT, orjson.dumps(step), *last, patience=patience))

    @contextmanager
    def turn(self) -> Iterator[None]:
        writer, ended = self._writer(), threading.Event()

        def extend() -> None:
            while not ended.wait(_TURN_MILLISECONDS / 4000):
                with suppress(StoreError):  # a lost turn costs a retry at most
                    self._run(_WRITES + _EXTEND_TURN, writer, _TURN_MILLISECONDS)

        deadline = time.monotonic() + log.TURN_WAIT_SECONDS
        while not self._call("SET", TURN, writer, "NX", "PX", _TURN_MILLISECONDS):
            if time.monotonic() > deadline:
                raise StoreUnavailableError(f"{self.description} is busy with another write")
            time.sleep(0.001)
        try:
            threading.Thread(target=extend, name="store-turn", daemon=True).start()
            yield
        finally:
            ended.set()
            with suppress(StoreError):  # it runs out by itself
                self._run(_WRITES + _EXTEND_TURN, writer, 0)

    def receipt(self, key: str) -> str | None:
        reply = self._run(_READS + _RECEIPT, key, self.clock.now() - log.RECEIPT_SECONDS)
        return reply.decode() if reply else None

    def receipts(self) -> dict[str, str]:
        found = self._run(_READS + "return redis.call('HGETALL', receipts)")
        texts = [text.decode() for text in found]
        return dict(zip(texts[::2], texts[1::2], strict=True))

    def amend_receipts(self, replies: Mapping[str, str]) -> None:
        for key, reply in replies.items():
            self._run(_WRITES + _AMEND_RECEIPT, key, reply)

    def scrub(self) -> list[str]:
        try:
            with self.turn():  # so these are what writers that died have gathered
                for key in self._client.scan_iter(STAGED + "*", count=1000):
                    self._client.unlink(key)
            return rewrite_files(self._client)
        except redis.RedisError as error:
            raise StoreUnavailableError(f"{self.description} is unavailable: {error}") from error

    def control(self) -> str:
        return self._field("control").decode()

    def swap_control(self, before: str, after: str) -> bool:
        return bool(self._run(_WRITES + _SWAP, "control", before, after))

    def clock_state(self) -> ClockState:
        while True:
            (record, head), (seconds, microseconds) = self._run(_READS + _CLOCK)
            if head is not None:
                wall = int(seconds) + int(microseconds) / 1e6
                return ClockState((record or b"").decode(), Head.decode(head).time, wall)
            self._create()

    def swap_clock(self, before: str, after: str) -> bool:
        return bool(self._run(_WRITES + _SWAP, "clock", before, after))

    def close(self) -> None:
        self._client.close()

    def _open(self, create: bool, accept_data_loss: bool) -> None:
        version = str(self._call("INFO", "server").split(b"redis_version:")[1].split()[0], "ascii")
        if int(version.split(".")[0]) < 7:
            raise StoreError(f"{self.description} runs Redis {version}: 7 or later is needed")
        found = self._call("HGET", STATE, "format")
        if found is None and not create:
            raise log.missing(self.description)
        log.check_format(int(found or 0), self.description)
        if not accept_data_loss:
            self._check_durability()
        if found is None:
            self._create()
        self._make_data_dir()

    def _check_durability(self) -> None:
        try:
            settings = self._client.config_get(*DURABLE)
        except redis.RedisError as error:
            problem = f"does not show its settings ({error})"
            wrong = DURABLE
        else:
            problem = "can lose acknowledged writes"
            # A managed Redis may show only some of them.
            wrong = {name: value for name, value in DURABLE.items() if settings.get(name) != value}
        if wrong:
            needed = ", ".join(f"`{name} {value}`" for name, value in wrong.items())
            raise StoreError(
                f"{self.description} {problem}. It needs {needed}. To use it as it is, pass "
                "--accept-data-loss or set KGBRAIN_ACCEPT_DATA_LOSS=1"
            )

    def _create(self) -> None:
        """Also serves a Redis that has lost its data: the new epoch makes readers start over."""
        self._run(_WRITES + _CREATE, log.FORMAT, Head.fresh().encode())

    def _field(self, name: str) -> bytes:
        while (value := self._call("HGET", STATE, name)) is None:
            self._create()
        return bytes(value)

    def _writer(self) -> str:
        return f"{self._id}:{threading.get_ident()}"

    def _run(self, script: str, *arguments: object, patience: float = 0.0) -> Any:
        keys = *_KEYS, STAGED + self._writer()
        return self._call("EVAL", script, len(keys), *keys, *arguments, patience=patience)

    def _call(self, *command: object, patience: float = 0.0) -> Any:
        """One attempt at one command. Only a connection can wait longer than the timeout."""
        pool = self._client.connection_pool
        try:
            connection: Any = pool.get_connection()
            try:
                connection.send_packed_command(
                    memoryview(packed)[start : start + _SEND_BYTES]
                    for packed in connection.pack_command(*command)
                    for start in range(0, len(packed), _SEND_BYTES)
                )
                if patience:
                    connection.can_read(timeout=patience)
                return connection.read_response()
            except BaseException:
                connection.disconnect()  # or the next command could read this one's reply
                raise
            finally:
                pool.release(connection)
        except redis.AuthenticationError as error:
            raise StoreError(f"{self.description} refuses the user name or password") from error
        except redis.RedisError as error:
            raise StoreUnavailableError(f"{self.description} is unavailable: {error}") from error


def _in_commands(entries: Sequence[bytes]) -> list[list[bytes]]:
    commands: list[list[bytes]] = [[]]
    size = 0
    for entry in entries:
        if size > COMMAND_BYTES:
            commands, size = [*commands, []], 0
        commands[-1].append(entry)
        size += len(entry)
    return commands


def _client_for(url: str) -> redis.Redis:
    try:
        client = redis.Redis.from_url(
            url,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # refuses an unknown option
    except (ValueError, TypeError):  # its message can quote a password
        raise InputError(
            "the Redis URL must look like redis://[USER:PASSWORD@]HOST[:PORT][/DB], or start with "
            "rediss:// or unix://, with a password's special characters percent-encoded"
        ) from None
    return client


def _describe(client: redis.Redis) -> str:
    """Built from the parsed address, so that no spelling of a password can show."""
    address = client.connection_pool.connection_kwargs
    if "path" in address:
        return f"unix://{address['path']}?db={address.get('db', 0)}"
    host, port = address.get("host", "localhost"), address.get("port", 6379)
    return f"redis://{host}:{port}/{address.get('db', 0)}"
