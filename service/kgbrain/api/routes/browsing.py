"""Looking through what is known, and what is missing."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from kgbrain.api.routing import Route, engine_of
from kgbrain.knowledge.paging import Filter
from kgbrain.schemas.replies import FactPage, Matches, Relations, Stats, Suggestions
from kgbrain.schemas.requests import MAX_ITEMS, Name, Revision, Text

MAX_MATCHES = 1000
MAX_SUGGESTIONS = 100

MatchLimit = Annotated[int, Query(ge=1, le=MAX_MATCHES)]

router = APIRouter(route_class=Route, tags=["Browse"])


@router.get("/triples")
async def list_triples(
    request: Request,
    head: Name | None = None,
    relation: Name | None = None,
    tail: Name | None = None,
    source: Text | None = None,
    denied: Annotated[bool, Query(description="List the denials instead.")] = False,
    limit: Annotated[int, Query(ge=1, le=MAX_ITEMS)] = 100,
    cursor: str | None = None,
    min_revision: Revision = 0,
) -> FactPage:
    """Lists the facts that hold, a page at a time. The filters are exact ids."""
    wanted = Filter(head, relation, tail, source, denied)
    return await engine_of(request).list_triples(wanted, limit, cursor, min_revision)


@router.get("/entities")
async def search_entities(
    request: Request, q: Text = "", limit: MatchLimit = 20, min_revision: Revision = 0
) -> Matches:
    """Searches the ids, labels and aliases of entities, and takes descriptions: "blue mug"."""
    return await engine_of(request).search_entities(q, limit, min_revision)


@router.get("/relations")
async def search_relations(
    request: Request, q: Text = "", limit: MatchLimit = 20, min_revision: Revision = 0
) -> Relations:
    """Searches the ids, labels and aliases of relations, and gives their traits."""
    return await engine_of(request).search_relations(q, limit, min_revision)


@router.get("/suggestions")
async def suggestions(
    request: Request,
    entity: Name | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_SUGGESTIONS)] = 10,
    min_revision: Revision = 0,
) -> Suggestions:
    """The missing facts that would teach the most, about one entity or the whole graph."""
    return await engine_of(request).suggest(entity, limit, min_revision)


@router.get("/stats")
async def stats(request: Request, min_revision: Revision = 0) -> Stats:
    """How much is known, and which model answers."""
    return await engine_of(request).stats(min_revision)
