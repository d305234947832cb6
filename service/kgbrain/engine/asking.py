"""Questions."""

from collections.abc import AsyncIterator, Iterable
from functools import cached_property
from pathlib import Path

from kgbrain.answering.brain import Brain
from kgbrain.answering.check import check
from kgbrain.answering.complete import complete
from kgbrain.answering.query import query
from kgbrain.engine.batches import answer_batch
from kgbrain.engine.core import Core
from kgbrain.engine.suggesting import Suggester
from kgbrain.schemas.meanings import JoinedQuery
from kgbrain.schemas.replies import Check, Completion, Results, Suggestions
from kgbrain.schemas.requests import Claim, Query
from kgbrain.settings import AnswerSettings
from kgbrain_model.folder import load_model


class Asking(Core):
    async def complete(self, query: Query) -> Completion:
        async with self.turn(query.min_revision) as brain:
            return complete(brain, query)

    @staticmethod
    def complete_from_model(model: Path, query: Query, settings: AnswerSettings) -> Completion:
        """From a model's own facts, with no store."""
        return complete(Brain.of_model(load_model(model), settings), query)

    def complete_batch(
        self, queries: Iterable[object]
    ) -> AsyncIterator[list[Completion | Exception]]:
        """The results, a few at a time. A query that fails has its error in its place."""
        return answer_batch(self, queries)

    async def check(self, claim: Claim) -> Check:
        async with self.turn(claim.min_revision) as brain:
            return check(brain, claim)

    async def query(self, asked: JoinedQuery) -> Results:
        async with self.turn(asked.min_revision) as brain:
            return query(brain, asked)

    async def suggest(self, entity: str | None, limit: int, min_revision: int = 0) -> Suggestions:
        return await self._suggester.suggest(entity, limit, min_revision)

    @cached_property
    def _suggester(self) -> Suggester:
        return Suggester(self)
