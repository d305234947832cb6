"""What every request passes on its way in: access, admission, the limit on its body, and timing."""

import asyncio
import logging
import time

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kgbrain.api.access import HEALTH_PATHS, Access
from kgbrain.api.metrics import Metrics
from kgbrain.api.problems import RefusalError, problem_response
from kgbrain.api.protocol import IS_STREAM
from kgbrain.settings import ServeSettings

MEGABYTE = 2**20
MAX_JSON_BYTES = 4 * MEGABYTE
SMALL_BODY_BYTES = 16 * 1024  # there is always room for a question, whatever uploads have taken
# A body is dropped once it has fallen this many seconds behind the slowest rate.
BODY_SECONDS, SLOWEST_BYTES_A_SECOND = 30, 1024
UPLOAD_PATH = "/triples/import"
CHANGES_PATH, EVENT_STREAM = "/changes", "text/event-stream"

_REPLY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]

log = logging.getLogger(__name__)


class Middleware:
    """Plain ASGI middleware. It reads a request's whole body, and then hands it on."""

    def __init__(self, app: ASGIApp, settings: ServeSettings, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics
        self._access = Access(settings)
        self._max_upload = settings.max_upload_mb * MEGABYTE
        # What the requests in progress may still take between them.
        self._free_places = settings.max_requests
        self._free_streams = settings.max_listeners
        self._free_bytes = self._max_upload + 4 * MAX_JSON_BYTES

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), None

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_REPLY_HEADERS]
            await send(message)

        try:
            await self._admit(scope, receive, send_noting_status)
        except ClientDisconnect:
            return None
        except Exception as error:
            if status is not None:
                raise
            await problem_response(error)(scope, receive, send_noting_status)
        seconds = 0.0 if IS_STREAM in scope else time.perf_counter() - started
        route = scope["route"].path if "route" in scope else "other"
        self._metrics.count_request(route, status or 0, seconds)
        log.debug("request", extra={"route": route, "status": status, "seconds": seconds})
        return None

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, headers = scope["path"], dict(scope["headers"])
        self._access.check(scope["method"], path, headers)
        if path in HEALTH_PATHS:
            return await self._app(scope, receive, send)
        if path.endswith(CHANGES_PATH) and EVENT_STREAM.encode() in headers.get(b"accept", b""):
            return await self._stream(scope, receive, send)
        parts: list[bytes] = []
        try:
            limit = self._max_upload if path == UPLOAD_PATH else MAX_JSON_BYTES
            self._require_room(0, int(headers.get(b"content-length", 0)), limit)
            await self._read_into(parts, receive, limit)
            parts[:] = [b"".join(parts)]
            await self._serve(scope, _replaying(parts[0], receive), send)
        finally:
            self._free_bytes += sum(map(len, parts))

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A request takes a place only once it is all here, so slow senders keep nobody out."""
        if self._free_places == 0:
            raise _overloaded()
        self._free_places -= 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._free_places += 1

    async def _stream(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Listeners stay, so they have places of their own."""
        if self._free_streams == 0:
            raise RefusalError(503, "overloaded", "Too many are listening. Poll, or try later.")
        self._free_streams -= 1
        try:
            scope[IS_STREAM] = True
            await self._app(scope, receive, send)
        finally:
            self._free_streams += 1

    async def _read_into(self, parts: list[bytes], receive: Receive, limit: int) -> None:
        held, more, patience = 0, True, float(BODY_SECONDS)
        while more:
            started = time.monotonic()
            try:
                async with asyncio.timeout(patience):
                    message = await receive()
            except TimeoutError:
                raise RefusalError(408, "request_timeout", "The body arrives too slowly.") from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            part, more = message["body"], message.get("more_body", False)
            self._require_room(held, len(part), limit)
            self._free_bytes -= len(part)
            parts.append(part)
            held += len(part)
            patience += len(part) / SLOWEST_BYTES_A_SECOND - (time.monotonic() - started)
            patience = min(patience, BODY_SECONDS)

    def _require_room(self, held: int, wanted: int, limit: int) -> None:
        if held + wanted > limit:
            raise RefusalError(413, "too_large", f"The body may hold {limit // MEGABYTE} MiB.")
        if wanted > self._free_bytes and held + wanted > SMALL_BODY_BYTES:
            raise _overloaded()


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def receive_again() -> Message:
        return waiting.pop() if waiting else await receive()

    return receive_again


def _overloaded() -> RefusalError:
    return RefusalError(503, "overloaded", "Too many requests are in progress. Try again shortly.")
