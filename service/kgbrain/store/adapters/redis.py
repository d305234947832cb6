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

from kgbrain.store import log
from kgbrain.store.adapters.redis_files import rewrite_files
from kgbrain.store.adapters.redis_link import Link
from kgbrain.store.errors import StoreError, StoreLostError, StoreUnavailableError
from kgbrain.store.log import Commit, Head, Page, Store

STATE, LOG, TURN = "kgbrain:state", "kgbrain:log", "kgbrain:turn"
RECEIPTS, RECEIPT_AGES = "kgbrain:receipts", "kgbrain:receipt-ages"
STAGED = "kgbrain:staged:"  # and the writer
_KEYS = STATE, LOG, TURN, RECEIPTS, RECEIPT_AGES

# A larger commit first gathers its entries under another key, so that no command is long.
COMMAND_BYTES = 4 << 20
_STAGED_SECONDS = 60  # what a writer that died has gathered is then dropped
_SECONDS_PER_BYTE = 1e-7  # ample for Redis to move or sync them
_TURN_MILLISECONDS = 2000  # what others wait for a writer that has died

# With a `#!lua` line, a full Redis refuses a writing script before it starts, never halfway.
_PRELUDE = "local state, log, turn, receipts, ages, staged = unpack(KEYS)\n"
_WRITES, _READS = "#!lua\n" + _PRELUDE, "#!lua flags=no-writes\n" + _PRELUDE
_EVEN_IF_FULL = "#!lua flags=allow-oom\n" + _PRELUDE
_CREATE = """
if redis.call('HEXISTS', state, 'head') == 0 then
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
_TAKE_TURN = "return redis.call('SET', turn, ARGV[1], 'NX', 'PX', ARGV[2])"
_EXTEND_TURN = "if redis.call('GET', turn) == ARGV[1] then redis.call('PEXPIRE', turn, ARGV[2]) end"
_SWAP = """
if redis.call('EXISTS', state) == 0 then return 0 end
if (redis.call('HGET', state, ARGV[1]) or '') ~= ARGV[2] then return 0 end
redis.call('HSET', state, ARGV[1], ARGV[3])
return 1"""
_TOUCH = "redis.call('HINCRBY', state, 'waits', 1)"


class RedisStore(Store):
    is_shared = True

    def __init__(self, data_dir: Path, url: str, *, create: bool, accept_data_loss: bool) -> None:
        self._link = link = Link(url)
        self._client, self._call = link.client, link.call
        super().__init__(data_dir, link.description, link.description)
        self.waits_for_replicas = link.wait_for_replicas > 0
        self._id = uuid.uuid4().hex
        try:
            self._open(create, accept_data_loss)
        except StoreError:
            self.close()
            raise

    def create(self) -> None:
        self._run(_EVEN_IF_FULL + _CREATE, log.FORMAT, Head.fresh().encode())

    def look(self) -> tuple[Head, str]:
        head, alarm = self._call("HMGET", STATE, "head", log.ALARM)
        return Head.decode(self._required(head)), (alarm or b"").decode()

    def _read(self, start: int) -> Page:
        head, entries = self._run(_READS + _READ, start, log.PAGE_ENTRIES)
        return Page(Head.decode(self._required(head)), entries)

    def read_format_1(self, after: int, most: int) -> list[list[Any]]:
        return list(orjson.loads(self._run(_READS + _READ_FORMAT_1, after + 1, most)))

    def _commit(self, commit: Commit) -> bool:
        writes = _EVEN_IF_FULL if commit.suits_a_full_store else _WRITES
        *staged, last = _in_commands(commit.entries)
        if staged:
            self._call("UNLINK", STAGED + self._writer())  # what a failed commit has left
        for entries in staged:
            self._run(writes + _STAGE, _STAGED_SECONDS, *entries)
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
        if not self._run(writes + _COMMIT, orjson.dumps(step), *last, patience=patience):
            return False
        self._await_replicas(patience)
        return True

    @contextmanager
    def turn(self) -> Iterator[None]:
        writer, ended = self._writer(), threading.Event()

        def extend() -> None:
            while not ended.wait(_TURN_MILLISECONDS / 4000):
                with suppress(StoreError):  # a lost turn costs a retry at most
                    self._run(_EVEN_IF_FULL + _EXTEND_TURN, writer, _TURN_MILLISECONDS)

        deadline = time.monotonic() + log.TURN_WAIT_SECONDS
        while not self._run(_EVEN_IF_FULL + _TAKE_TURN, writer, _TURN_MILLISECONDS):
            if time.monotonic() > deadline:
                raise StoreUnavailableError(f"{self.description} is busy with another write")
            time.sleep(0.001)
        try:
            threading.Thread(target=extend, name="store-turn", daemon=True).start()
            yield
        finally:
            ended.set()
            with suppress(StoreError):  # it runs out by itself
                self._run(_EVEN_IF_FULL + _EXTEND_TURN, writer, 0)

    def receipt(self, key: str) -> str | None:
        reply = self._run(_READS + _RECEIPT, key, self.clock.now() - log.RECEIPT_SECONDS)
        return reply.decode() if reply else None

    def receipts(self) -> dict[str, str]:
        found = self._run(_READS + "return redis.call('HGETALL', receipts)")
        texts = [text.decode() for text in found]
        return dict(zip(texts[::2], texts[1::2], strict=True))

    def amend_receipts(self, replies: Mapping[str, str]) -> None:
        for key, reply in replies.items():
            self._run(_EVEN_IF_FULL + _AMEND_RECEIPT, key, reply)

    def scrub(self) -> list[str]:
        try:
            with self.turn():  # so these are what writers that died have gathered
                for key in self._client.scan_iter(STAGED + "*", count=1000):
                    self._client.unlink(key)
            return rewrite_files(self._client)
        except redis.RedisError as error:
            raise StoreUnavailableError(f"{self.description} is unavailable: {error}") from error

    def _control(self) -> str:
        return self._required(self._call("HGET", STATE, "control")).decode()

    def swap_control(self, before: str, after: str) -> bool:
        return self.swap_note("control", before, after)

    def note(self, name: str) -> str:
        return bytes(self._call("HGET", STATE, name) or b"").decode()

    def swap_note(self, name: str, before: str, after: str) -> bool:
        return bool(self._run(_EVEN_IF_FULL + _SWAP, name, before, after))

    def close(self) -> None:
        self._client.close()

    def _wall_time(self) -> float:
        """Redis's own, which is the same for every host."""
        seconds, microseconds = self._call("TIME")
        return int(seconds) + int(microseconds) / 1e6

    def _await_replicas(self, patience: float = 0.0) -> None:
        if self.waits_for_replicas:
            self._link.await_replicas(("EVAL", _EVEN_IF_FULL + _TOUCH, 1, STATE), patience)

    def _open(self, create: bool, accept_data_loss: bool) -> None:
        if not self._call("EVAL", "return redis.REDIS_VERSION", 0):  # an ACL may bar INFO
            raise StoreError(f"{self.description} is older than Redis 7, which is needed")
        found = self._call("HGET", STATE, "format")
        if found is None and not create:
            raise log.missing(self.description)
        log.check_format(int(found or 0), self.description)
        if not accept_data_loss:
            self._link.require_durability()
        if found is None:
            self.create()
        elif accept_data_loss and create:
            self.guard.forgive(self.look()[0].position)
        with suppress(OSError):  # the facts can be read without it
            self._make_data_dir()

    def _required(self, field: bytes | None) -> bytes:
        if field is None:
            raise StoreLostError(self.description, "has been emptied")
        return field

    def _writer(self) -> str:
        return f"{self._id}:{threading.get_ident()}"

    def _run(self, script: str, *arguments: object, patience: float = 0.0) -> Any:
        keys = *_KEYS, STAGED + self._writer()
        return self._call("EVAL", script, len(keys), *keys, *arguments, patience=patience)


def _in_commands(entries: Sequence[bytes]) -> list[list[bytes]]:
    commands: list[list[bytes]] = [[]]
    size = 0
    for entry in entries:
        if size > COMMAND_BYTES:
            commands, size = [*commands, []], 0
        commands[-1].append(entry)
        size += len(entry)
    return commands
