"""Telling."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Query, Request

from kgbrain.api.middleware import MEGABYTE, UPLOAD_PATH
from kgbrain.api.routing import JsonRoute, service_of
from kgbrain.schemas.replies import Written
from kgbrain.schemas.requests import NewLabels, NewTriples, Text
from kgbrain.store.writes import Receipt
from kgbrain_model.errors import InputError
from kgbrain_model.facts import Statement
from kgbrain_model.formats import Columns, read_upload

MAX_KEY_LENGTH = 255
UNPACKED = 2  # a gzip file may unpack to this many times the limit on uploads

_KEY_DOCUMENTATION = {
    "parameters": [
        {
            "name": "Idempotency-Key",
            "in": "header",
            "description": "A repeat with the same key returns the first reply and writes nothing.",
            "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
        }
    ]
}
_FILE_DOCUMENTATION = {
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {
                "schema": {"type": "string", "examples": ["mug7\tmade_of\tceramic\n"]}
            }
        },
    }
}

router = APIRouter(route_class=JsonRoute, tags=["Tell"])
upload_router = APIRouter(tags=["Tell"])


@router.post("/triples", openapi_extra=_KEY_DOCUMENTATION)
async def write_triples(request: Request, body: NewTriples) -> Written:
    """Adds, replaces, retracts or denies facts: durably, and all or nothing."""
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
    receipt = await service_of(request).write(statements, {}, _key(request), body.mode, body.create)
    return _written(request, receipt)


@router.post("/labels", openapi_extra=_KEY_DOCUMENTATION)
async def write_labels(request: Request, body: NewLabels) -> Written:
    """Says what people call entities and relations."""
    labels = {item.id: item.as_label() for item in body.labels}
    return _written(request, await service_of(request).write([], labels, _key(request)))


@upload_router.post(UPLOAD_PATH, openapi_extra=_KEY_DOCUMENTATION | _FILE_DOCUMENTATION)
async def import_file(
    request: Request,
    filename: Annotated[
        Text, Query(description="Its ending tells the format.", examples=["a.tsv"])
    ],
    columns: Annotated[
        Text | None,
        Query(description="What the columns hold; - skips one.", examples=["head,relation,tail"]),
    ] = None,
) -> Written:
    """Adds the facts and labels of a file, or none of them."""
    service, key = service_of(request), _key(request)
    max_bytes = UNPACKED * service.settings.max_upload_mb * MEGABYTE
    async with service.importing:
        data = bytes(request.scope["body"])
        contents = await asyncio.to_thread(
            read_upload, data, filename, Columns.parse(columns), max_bytes=max_bytes
        )
        written = _written(request, await service.write(contents.statements, contents.labels, key))
    written.left_out = dict(contents.left_out)
    written.repeats, written.near_twins = contents.repeats, contents.near_twins
    return written


def _key(request: Request) -> str | None:
    key = request.headers.get("idempotency-key")
    if key and len(key) > MAX_KEY_LENGTH:
        raise InputError(f"Idempotency-Key is longer than {MAX_KEY_LENGTH} characters")
    return key or None


def _written(request: Request, receipt: Receipt) -> Written:
    request.app.state.metrics.ingested.inc(receipt.accepted)
    return Written(receipt.accepted, receipt.created, receipt.revision)
