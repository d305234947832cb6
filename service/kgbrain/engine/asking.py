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
from kgbrain.words.vectors import VectorsPendingError
from kgbrain_model.folder import load_model


class Asking(Core):
    async def complete(self, query: Query) -> Completion:
        return await self.with_words(lambda brain: complete(brain, query), query.min_revision)

    @staticmethod
    def complete_from_model(model: Path, query: Query, settings: AnswerSettings) -> Completion:
        """From a model's own facts, with no store."""
        brain = Brain.of_model(load_model(model), settings)
        brain.lexicon.vectors.can_wait = True
        while True:
            try:
                return complete(brain, query)
            except VectorsPendingError as pending:
                pending.job.result()

    def complete_batch(
        self, queries: Iterable[object]
    ) -> AsyncIterator[list[Completion | Exception]]:
        """The results, a few at a time. A query that fails has its error in its place."""
        return answer_batch(self, queries)

    async def check(self, claim: Claim) -> Check:
        return await self.with_words(lambda brain: check(brain, claim), claim.min_revision)

    async def query(self, asked: JoinedQuery) -> Results:
        return await self.with_words(lambda brain: query(brain, asked), asked.min_revision)

    async def suggest(self, entity: str | None, limit: int, min_revision: int = 0) -> Suggestions:
        return await self._suggester.suggest(entity, limit, min_revision)

    @cached_property
    def _suggester(self) -> Suggester:
        return Suggester(self)
