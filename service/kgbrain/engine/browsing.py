"""Looking through what is known."""

from kgbrain.answering.brain import Brain
from kgbrain.answering.descriptions import search_entities
from kgbrain.answering.relations import describe_relation, search_relations
from kgbrain.engine.core import Core
from kgbrain.knowledge.paging import Filter, page_of
from kgbrain.schemas.replies import FactPage, Match, Matches, Relations, Stats, StoredFact
from kgbrain_model.facts import Label


class Browsing(Core):
    async def list_triples(
        self, wanted: Filter, limit: int, cursor: str | None = None, min_revision: int = 0
    ) -> FactPage:
        async with self.turn(min_revision) as brain:
            wanted = wanted._replace(
                head=wanted.head and brain.entities.id_for(wanted.head),
                relation=wanted.relation and brain.relations.id_for(wanted.relation),
                tail=wanted.tail and brain.entities.id_for(wanted.tail),
            )
            page = page_of(brain.knowledge, wanted, limit, cursor)
        triples = [
            StoredFact(*fact.triple, fact.confidence, fact.expires_at, fact.source, fact.updated_at)
            for fact in page.statements
        ]
        return FactPage(triples, page.cursor)

    async def search_entities(self, text: str, limit: int, min_revision: int = 0) -> Matches:
        async with self.turn(min_revision) as brain:
            return Matches([_match(brain, id) for id in search_entities(brain, text, limit)])

    async def search_relations(self, text: str, limit: int, min_revision: int = 0) -> Relations:
        async with self.turn(min_revision) as brain:
            ids = search_relations(brain, text, limit)
            return Relations([describe_relation(brain, _match(brain, id)) for id in ids])

    async def stats(self, min_revision: int = 0) -> Stats:
        async with self.turn(min_revision) as brain:
            knowledge = brain.knowledge
            return Stats(
                knowledge.counts.facts,
                len(knowledge.entities),
                len(knowledge.relations),
                knowledge.revision,
                brain.model_id,
                brain.predictor.provider,
            )


def _match(brain: Brain, id: str) -> Match:
    label = brain.knowledge.labels.find(id) or Label("")
    return Match(id, brain.label(id), list(label.aliases), label.description)
