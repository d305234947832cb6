"""A short way from a JSON body to an endpoint, and from its result to bytes."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints

import orjson
from fastapi import Request, Response
from fastapi.routing import APIRoute

from kgbrain.api.problems import RefusalError
from kgbrain.serving.service import Service

JSON = "application/json"
PARSED_INLINE = 32_000  # bytes; a longer body is parsed in a thread


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


class JsonRoute(APIRoute):
    """Serves an endpoint of the form `(request, body: Model)`.

    FastAPI documents it as usual. But the body is validated straight from its bytes, and the
    result is not validated again, which together save about as much as answering costs.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint = self.endpoint
        parse = get_type_hints(endpoint)["body"].model_validate_json

        async def handle(request: Request) -> Response:
            if request.headers.get("content-type", "").partition(";")[0].strip().lower() != JSON:
                detail = f"Send the header 'Content-Type: {JSON}'."
                raise RefusalError(415, "unsupported_media_type", detail)
            data = request.scope["body"]
            body = (
                parse(data) if len(data) <= PARSED_INLINE else await asyncio.to_thread(parse, data)
            )
            result = await endpoint(request, body)
            if isinstance(result, Response):
                return result
            return Response(orjson.dumps(result), media_type=JSON)

        return handle
