"""Rules, and what relations mean."""

from collections.abc import Iterable

from kgbrain.engine.telling import Telling, idempotency
from kgbrain.reasoning.traits import RELATION, RULE, definitions
from kgbrain.schemas.meanings import Declaration, Declarations, NewRule, NewRules
from kgbrain.schemas.replies import Rules, Written
from kgbrain.store.writing.writes import IdempotencyKey, Write


class Meaning(Telling):
    async def write_rules(self, body: NewRules, key: str | None = None) -> Written:
        once = idempotency(key, body)
        patterns = [pattern for rule in body.rules for pattern in (*rule.premises, rule.then)]
        ids = await self.ids_for({t for pattern in patterns for t in pattern if isinstance(t, str)})
        for pattern in patterns:
            pattern[:] = [ids[term] if isinstance(term, str) else term for term in pattern]
        return await self._define(RULE, body.rules, once)

    async def drop_rule(self, id: str, key: str | None = None) -> Written:
        once = idempotency(key, "drop rule", id)
        return Written(
            *await self.commit(Write(definitions={(RULE, id): None}, idempotency_key=once))
        )

    async def list_rules(self, min_revision: int = 0) -> Rules:
        async with self.turn(min_revision) as brain:
            rules = definitions(brain.knowledge, RULE)
            return Rules([{"id": id} | rules[id] for id in sorted(rules)])

    async def declare_relations(self, body: Declarations, key: str | None = None) -> Written:
        # A null is no default here: it withdraws a trait.
        once = idempotency(key, body.model_dump_json(exclude_unset=True))
        ids = await self.ids_for(
            [n for one in body.relations for n in (one.id, one.inverse_of) if n]
        )
        for declaration in body.relations:
            declaration.id = ids[declaration.id]
            if declaration.inverse_of:
                declaration.inverse_of = ids[declaration.inverse_of]
        return await self._define(RELATION, body.relations, once)

    async def _define(
        self, kind: str, items: Iterable[NewRule | Declaration], key: IdempotencyKey | None
    ) -> Written:
        given = {(kind, item.id): item.definition for item in items}
        return Written(*await self.commit(Write(definitions=given, idempotency_key=key)))
