"""Short ways to write and read, with a fact spelt "head relation tail"."""

import math
import time

from kgbrain.store.rules import Write
from kgbrain_model.facts import Question, Statement


def fact(text, ttl=None, **details):
    return Statement(*text.split(), expires_at=ttl and time.time() + ttl, **details)


def write(replica, mode, *texts, ttl=None, key=None, create=None, **details):
    statements = [fact(text, ttl, **details) for text in texts]
    return replica.write(Write(statements, mode, create=create, idempotency_key=key))


def tails(replica, head, relation):
    return [known.tail for known in replica.knowledge.known(Question(head, relation))]


def stored_records(store):
    records = []
    while page := store.read(records[-1][0] if records else 0).records:
        records += page
    return records


def purge(replica):
    """At once, without the time of grace."""
    replica.catch_up()
    replica._purge(math.inf)
