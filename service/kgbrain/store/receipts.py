"""The store keeps the reply to a write under its Idempotency-Key."""

import hashlib

import orjson

from kgbrain.store.log import Store
from kgbrain.store.writing.writes import IdempotencyKey, Receipt
from kgbrain_model.errors import InputError


def to_keep(key: IdempotencyKey, receipt: Receipt) -> tuple[str, str]:
    return _digest(key), orjson.dumps([*receipt, key.request]).decode()


def first_receipt(store: Store, key: IdempotencyKey) -> Receipt | None:
    reply = store.receipt(_digest(key))
    if reply is None:
        return None
    accepted, created, revision, *request = orjson.loads(reply)  # format 1 kept no request
    if request and request != [key.request]:
        raise InputError("this Idempotency-Key was used for a different request: send a new one")
    return Receipt(accepted, created, revision)


def _digest(key: IdempotencyKey) -> str:
    return hashlib.sha256(key.key.encode(errors="surrogatepass")).hexdigest()[:32]
