"""Looking through what is known, and what is missing."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from kgbrain.answering.brain import Brain
from kgbrain.answering.names import NameIndex
from kgbrain.api.routing import service_of
from kgbrain.engine.suggesting import Suggester
from kgbrain.schemas.replies import FactPage, Match, Matches, Stats, StoredFact, Suggestions
from kgbrain.schemas.requests import MAX_ITEMS, Name, Revision, Text

MAX_MATCHES = 1000
MAX_SUGGESTIONS = 100

MatchLimit = Annotated[int, Query(ge=1, le=MAX_MATCHES)]

router = APIRouter(tags=["Browse"])


@router.get("/triples")
async def list_triples(
    request: Request,
    head: Name | None = None,
    relation: Name | None = None,
    tail: Name | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_ITEMS)] = 100,
    cursor: str | None = None,
    min_revision: Revision = 0,
) -> FactPage:
    """Lists the facts that hold, a page at a time. The filters are exact ids."""
    async with service_of(request).turn(min_revision) as brain:
        facts, following = brain.knowledge.page(head, relation, tail, limit=limit, cursor=cursor)
    triples = [
        StoredFact(*fact.triple, fact.confidence, fact.expires_at, fact.source, fact.updated_at)
        for fact in facts
    ]
    return FactPage(triples, following)


@router.get("/entities")
async def search_entities(
    request: Request, q: Text = "", limit: MatchLimit = 20, min_revision: Revision = 0
) -> Matches:
    """Searches the ids, labels and aliases of entities."""
    async with service_of(request).turn(min_revision) as brain:
        return _matches(brain, brain.entities, q, limit)


@router.get("/relations")
async def search_relations(
    request: Request, q: Text = "", limit: MatchLimit = 20, min_revision: Revision = 0
) -> Matches:
    """Searches the ids, labels and aliases of relations."""
    async with service_of(request).turn(min_revision) as brain:
        return _matches(brain, brain.relations, q, limit)


@router.get("/suggestions")
async def suggestions(
    request: Request,
    entity: Name | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_SUGGESTIONS)] = 10,
    min_revision: Revision = 0,
) -> Suggestions:
    """The likeliest missing facts, about one entity or the whole graph."""
    suggester: Suggester = request.app.state.suggester
    return await suggester.suggest(entity, limit, min_revision)


@router.get("/stats")
async def stats(request: Request, min_revision: Revision = 0) -> Stats:
    """How much is known, and which model answers."""
    async with service_of(request).turn(min_revision) as brain:
        knowledge = brain.knowledge
        return Stats(
            knowledge.fact_count,
            len(knowledge.entities),
            len(knowledge.relations),
            knowledge.revision,
            brain.model_id,
            brain.predictor.provider,
        )


def _matches(brain: Brain, index: NameIndex, text: str, limit: int) -> Matches:
    labels = brain.knowledge.labels
    return Matches(
        [
            Match(id, brain.label(id), list(labels[id].aliases) if id in labels else [])
            for id in index.search(text, limit)
        ]
    )
