"""A short way from a JSON body to an endpoint, and from its result to bytes."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints

import orjson
from fastapi import Request, Response
from fastapi.routing import APIRoute

from kgbrain.api.problems import RefusalError
from kgbrain.engine.engine import Service
from kgbrain.schemas.requests import Body
from kgbrain_model.errors import InputError

JSON = "application/json"
PARSED_INLINE = 32_000  # bytes; a longer body is parsed in a thread
MAX_BRACKETS = 100_000  # parsed, an array or object takes many times the space of its text


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


class JsonRoute(APIRoute):
    """Serves an endpoint of the form `(request, body: Model)`.

    FastAPI documents it as usual. But orjson reads the body and writes the result, no
    dependencies are solved, and the result is not validated again.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint = self.endpoint
        shape = get_type_hints(endpoint)["body"]

        async def handle(request: Request) -> Response:
            if request.headers.get("content-type", "").partition(";")[0].strip().lower() != JSON:
                detail = f"Send the header 'Content-Type: {JSON}'."
                raise RefusalError(415, "unsupported_media_type", detail)
            data = request.scope["body"]
            if len(data) <= PARSED_INLINE:
                body = _parse(data, shape)
            else:
                body = await asyncio.to_thread(_parse, data, shape)
            result = await endpoint(request, body)
            if isinstance(result, Response):
                return result
            return Response(orjson.dumps(result), media_type=JSON)

        return handle


def _parse(data: bytearray, shape: type[Body]) -> Body:
    if data.count(b"[") + data.count(b"{") > MAX_BRACKETS:
        raise RefusalError(413, "too_large", f"The body may open {MAX_BRACKETS} brackets.")
    try:
        return shape.model_validate(orjson.loads(data))
    except orjson.JSONDecodeError as error:
        raise InputError(f"the body is not JSON: {error}") from None
