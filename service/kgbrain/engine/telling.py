"""Writes."""

import asyncio
import hashlib
import time
from functools import cached_property
from typing import NamedTuple

from kgbrain.engine.core import Core
from kgbrain.schemas.replies import Written
from kgbrain.schemas.requests import Body, NewLabels, NewTriples
from kgbrain.store.writes import IdempotencyKey, Write
from kgbrain_model.facts import Statement
from kgbrain_model.formats import Columns, FileContents, read_upload


class Upload(NamedTuple):
    data: bytes
    filename: str  # tells the format
    columns: str | None
    max_bytes: int  # unpacked


def idempotency(key: str | None, *request: Body | str | bytes) -> IdempotencyKey | None:
    """The key with a digest of the request, for which the spelling of its JSON does not count."""
    if key is None:
        return None
    digest = hashlib.sha256()
    for part in request:
        text = part.model_dump_json(exclude_defaults=True) if isinstance(part, Body) else part
        digest.update(hashlib.sha256(text.encode() if isinstance(text, str) else text).digest())
    return IdempotencyKey(key, digest.hexdigest()[:32])


class Telling(Core):
    """A `key` makes a write safe to repeat."""

    async def write_triples(self, body: NewTriples, key: str | None = None) -> Written:
        now = time.time()
        statements = [
            Statement(
                triple.head,
                triple.relation,
                triple.tail,
                confidence=1.0 if triple.confidence is None else triple.confidence,
                expires_at=None if triple.ttl_seconds is None else now + triple.ttl_seconds,
                source=triple.source,
            )
            for triple in body.triples
        ]
        write = Write(
            statements, body.mode, create=body.create, idempotency_key=idempotency(key, body)
        )
        return Written(*await self.commit(write))

    async def write_labels(self, body: NewLabels, key: str | None = None) -> Written:
        labels = {item.id: item.as_label() for item in body.labels}
        return Written(
            *await self.commit(Write(labels=labels, idempotency_key=idempotency(key, body)))
        )

    async def drop_label(self, id: str, key: str | None = None) -> Written:
        """With its aliases and description."""
        write = Write(labels={id: None}, idempotency_key=idempotency(key, "drop label", id))
        return Written(*await self.commit(write))

    async def upload(self, upload: Upload, key: str | None = None) -> Written:
        def read() -> tuple[FileContents, IdempotencyKey | None]:
            data, filename, columns, max_bytes = upload
            contents = read_upload(data, filename, Columns.parse(columns), max_bytes=max_bytes)
            return contents, idempotency(key, filename, columns or "", data)

        async with self._uploading:
            return await self.add_contents(*await asyncio.to_thread(read))

    async def add_contents(
        self, contents: FileContents, key: IdempotencyKey | None = None
    ) -> Written:
        write = Write(contents.statements, labels=contents.labels, idempotency_key=key)
        return Written(
            *await self.commit(write),
            left_out=dict(contents.left_out),
            repeats=contents.repeats,
            near_twins=contents.near_twins,
        )

    @cached_property
    def _uploading(self) -> asyncio.Lock:
        """One parsed file is in memory at a time."""
        return asyncio.Lock()
