"""Rules, and what relations mean."""

from typing import Annotated

from fastapi import APIRouter, Path, Request

from kgbrain.api.routes.writes import KEY_DOCUMENTATION, key_of
from kgbrain.api.routing import Route, engine_of
from kgbrain.schemas.meanings import Declarations, NewRules
from kgbrain.schemas.replies import Rules, Written
from kgbrain.schemas.requests import Name, Revision

router = APIRouter(route_class=Route, tags=["Define"])


@router.post("/relations", openapi_extra=KEY_DOCUMENTATION)
async def declare_relations(request: Request, body: Declarations) -> Written:
    """Declares traits of relations. Null withdraws a declaration."""
    return await engine_of(request).declare_relations(body, key_of(request))


@router.post("/rules", openapi_extra=KEY_DOCUMENTATION)
async def write_rules(request: Request, body: NewRules) -> Written:
    """States rules. Each replaces the one that has its id."""
    return await engine_of(request).write_rules(body, key_of(request))


@router.get("/rules")
async def list_rules(request: Request, min_revision: Revision = 0) -> Rules:
    """Lists the rules, by id."""
    return await engine_of(request).list_rules(min_revision)


@router.delete("/rules/{id:path}", openapi_extra=KEY_DOCUMENTATION)
async def drop_rule(request: Request, id: Annotated[Name, Path(examples=["room"])]) -> Written:
    """Drops a rule, and with it all that it entailed."""
    return await engine_of(request).drop_rule(id, key_of(request))
