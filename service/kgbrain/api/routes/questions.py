"""Asking."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from kgbrain.answering import check as checking
from kgbrain.answering import complete as completing
from kgbrain.api.batches import answer_batch
from kgbrain.api.routing import JSON, JsonRoute, service_of
from kgbrain.schemas.replies import Check, Completion, Completions
from kgbrain.schemas.requests import Batch, Claim, Query

router = APIRouter(route_class=JsonRoute, tags=["Ask"])


@router.post("/complete")
async def complete(request: Request, body: Query) -> Completion:
    """Finds the missing head or tail: stored facts first, then inferred answers."""
    async with service_of(request).turn(body.min_revision) as brain:
        return completing.complete(brain, body)


@router.post("/complete/batch", response_model=Completions)
async def complete_batch(request: Request, body: Batch) -> Response:
    """Answers many questions. One that fails has a problem document in its place."""
    return StreamingResponse(answer_batch(service_of(request), body.queries), media_type=JSON)


@router.post("/check")
async def check(request: Request, body: Claim) -> Check:
    """Gives a verdict on one statement, with its reasons."""
    async with service_of(request).turn(body.min_revision) as brain:
        return checking.check(brain, body)
