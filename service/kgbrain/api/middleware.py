"""What every request passes on its way in: access, admission, the limit on its body, and timing."""

import asyncio
import logging
import time
from collections.abc import Iterable

from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kgbrain.api.access import HEALTH_PATHS, Access, Headers
from kgbrain.api.metrics import Metrics
from kgbrain.api.problems import RefusalError, problem_response
from kgbrain.settings import ServeSettings

MEGABYTE = 2**20
MAX_JSON_BYTES = 4 * MEGABYTE
BODY_SILENCE_SECONDS = 30
UPLOAD_PATH = "/triples/import"

_REPLY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]

log = logging.getLogger(__name__)


class Middleware:
    """Plain ASGI middleware. It leaves the request's body in `scope["body"]`.

    A POST to a `direct` route goes straight to its handler, past the router and other middleware.
    """

    def __init__(
        self, app: ASGIApp, settings: ServeSettings, metrics: Metrics, direct: Iterable[APIRoute]
    ) -> None:
        self._app, self._metrics = app, metrics
        self._direct = {route.path: (route, route.get_route_handler()) for route in direct}
        self._access = Access(settings)
        self._max_upload = settings.max_upload_mb * MEGABYTE
        # What the requests in progress may still take between them.
        self._free_places = settings.max_requests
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
        seconds = time.perf_counter() - started
        route = scope["route"].path if "route" in scope else "other"
        self._metrics.count_request(route, status or 0, seconds)
        log.debug("request", extra={"route": route, "status": status, "seconds": seconds})
        return None

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, headers = scope["path"], dict(scope["headers"])
        self._access.check(scope["method"], path, headers)
        if path in HEALTH_PATHS:
            return await self._app(scope, receive, send)
        if self._free_places == 0:
            raise _overloaded()
        body = bytearray()
        self._free_places -= 1
        try:
            limit = self._max_upload if path == UPLOAD_PATH else MAX_JSON_BYTES
            await self._read_into(body, receive, headers, limit)
            scope["body"] = body
            if scope["method"] == "POST" and path in self._direct:
                scope["route"], handle = self._direct[path]
                response = await handle(Request(scope))
                return await response(scope, receive, send)
            return await self._app(scope, receive, send)
        finally:
            self._free_places += 1
            self._free_bytes += len(body)
            # The server keeps a connection's last scope until its next request.
            scope.pop("body", None)

    async def _read_into(
        self, body: bytearray, receive: Receive, headers: Headers, limit: int
    ) -> None:
        self._require_room(0, int(headers.get(b"content-length", 0)), limit)
        more = True
        while more:
            try:
                async with asyncio.timeout(BODY_SILENCE_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise RefusalError(408, "request_timeout", "The body stopped arriving.") from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            part, more = message["body"], message.get("more_body", False)
            self._require_room(len(body), len(part), limit)
            self._free_bytes -= len(part)
            body += part

    def _require_room(self, held: int, wanted: int, limit: int) -> None:
        if held + wanted > limit:
            raise RefusalError(413, "too_large", f"The body may hold {limit // MEGABYTE} MiB.")
        if wanted > self._free_bytes:
            raise _overloaded()


def _overloaded() -> RefusalError:
    return RefusalError(503, "overloaded", "Too many requests are in progress. Try again shortly.")
