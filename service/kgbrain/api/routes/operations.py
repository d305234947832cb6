"""Retraining, models, health and metrics."""

import asyncio
from typing import Literal, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, TypeAdapter

from kgbrain.api.routing import service_of
from kgbrain.registry.status import request_retrain, retrain_status
from kgbrain.schemas.replies import Health, Models, Readiness, Retraining
from kgbrain.schemas.requests import Name

Reply = TypeVar("Reply")

router = APIRouter(tags=["Operate"])


@router.post("/retrain", status_code=202)
async def start_retraining(request: Request) -> Retraining:
    """Asks the retrain worker for a run."""
    service = service_of(request)
    return _as(Retraining, await service.ask_store(request_retrain, service.store))


@router.get("/retrain")
async def retraining(request: Request) -> Retraining:
    """The state and progress of retraining, and its last outcome."""
    service = service_of(request)
    return _as(Retraining, await service.ask_store(retrain_status, service.store))


@router.get("/models")
async def models(request: Request) -> Models:
    """The versions of the model, newest first, with their measured quality."""
    service = service_of(request)
    versions = await service.ask_store(service.registry.versions)
    active = next((version for version in versions if version.active), None)
    return Models(versions, active.id if active else None, active is not None and active.pinned)


@router.post("/models/{id}/activate")
async def activate_model(request: Request, id: Name) -> Models:
    """Rolls back or forward to a version, and pins it against promotion and pruning."""
    service = service_of(request)
    await service.ask_store(service.registry.activate, id)
    await service.ask_store(service.keeper.refresh_model)
    return await models(request)


@router.get("/healthz")
async def liveness() -> Health:
    """The process is alive."""
    return Health()


@router.get("/readyz")
async def readiness(request: Request) -> Readiness:
    """Questions are answered. The status is `degraded` while the store cannot be reached."""
    service = service_of(request)
    brain, reachable = service.keeper.brain, service.replica.available
    status: Literal["ready", "degraded"] = "ready" if reachable else "degraded"
    return Readiness(status, reachable, service.revision, brain.model_id, brain.predictor.provider)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    text = await asyncio.to_thread(request.app.state.metrics.render)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


def _as(reply: type[Reply], record: BaseModel) -> Reply:
    """The public fields of one of the store's records."""
    return TypeAdapter(reply).validate_python(record.model_dump(mode="json"))
