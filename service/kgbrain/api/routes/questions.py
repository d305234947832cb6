"""Asking."""

from collections.abc import AsyncIterator

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from kgbrain.api.problems import problem_of
from kgbrain.api.routing import JSON, Route, engine_of
from kgbrain.schemas.meanings import JoinedQuery
from kgbrain.schemas.replies import Check, Completion, Completions, Results
from kgbrain.schemas.requests import Batch, Claim, Query

router = APIRouter(route_class=Route, tags=["Ask"])


@router.post("/complete")
async def complete(request: Request, body: Query) -> Completion:
    """Finds the missing head or tail: stored facts, entailed ones and guesses."""
    return await engine_of(request).complete(body)


@router.post("/complete/batch", response_model=Completions)
async def complete_batch(request: Request, body: Batch) -> Response:
    """Answers many questions. One that fails has a problem document in its place."""
    parts = engine_of(request).complete_batch(body.queries)
    return StreamingResponse(_as_json(parts), media_type=JSON)


@router.post("/check")
async def check(request: Request, body: Claim) -> Check:
    """Gives a verdict on one statement, with its reasons."""
    return await engine_of(request).check(body)


@router.post("/query")
async def query(request: Request, body: JoinedQuery) -> Results:
    """Matches several patterns at once, over stored and entailed facts and perhaps guesses."""
    return await engine_of(request).query(body)


async def _as_json(parts: AsyncIterator[list[Completion | Exception]]) -> AsyncIterator[bytes]:
    yield b'{"results":['
    separator = b""
    async for part in parts:
        results = [problem_of(one) if isinstance(one, Exception) else one for one in part]
        yield separator + orjson.dumps(results)[1:-1]
        separator = b","
    yield b"]}"
