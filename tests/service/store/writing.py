"""Short ways to write and read, with a fact spelt "head relation tail"."""

from contextlib import suppress

import pytest

from kgbrain.store import rewriting
from kgbrain.store.errors import StoreFullError
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import IdempotencyKey, Write
from kgbrain_model.facts import Label, Question, Statement, lifetime
from tests.service.processes import wait_until


def fact(text, ttl=None, **details):
    return Statement(*text.split(), **{"expires_at": ttl and lifetime(ttl), **details})


def write(replica, mode, *texts, ttl=None, key=None, create=None, **details):
    statements = [fact(text, ttl, **details) for text in texts]
    key = key and IdempotencyKey(key, mode)
    return replica.write(Write(statements, mode, create=create, idempotency_key=key))


def tails(replica, head, relation):
    return [known.tail for known in replica.knowledge.known(Question(head, relation))]


def compact(replica):
    """At once, though it is not due."""
    rewriting.compact(replica.store)


def tell_one_of_everything(replica):
    write(replica, "add", "mug in sink", "mug in kitchen", "=1+1 in 007", source="owner, at home")
    write(replica, "add", "mug in hall", confidence=1 / 3)
    write(replica, "deny", "mug in bath", create=True)
    write(replica, "add", "mug in bath", "mug in hall", ttl=600)
    write(replica, "deny", "mug in sink", ttl=600)
    replica.write(Write(labels={"mug": Label("Mug", ("杯", "a|b")), "unused": Label("spare")}))


def contents(store):
    knowledge = Replica(store).knowledge
    return list(knowledge.statements()), dict(knowledge.labels)


def check_a_full_store_takes_removals(replica, fill):
    things = [f"thing{n}-{'x' * 150} in room" for n in range(5000)]
    write(replica, "add", "mug in hall", *things)
    write(replica, "deny", "mug in room")
    replica.write(Write(labels={"mug": Label("Mug")}))
    fill()
    more = [f"cup{n} in room" for n in range(2000)]
    with pytest.raises(StoreFullError):
        write(replica, "add", *more)
    write(replica, "retract", "mug in hall", key="k")
    write(replica, "clear", "mug in room")
    replica.write(Write(labels={"mug": None}))
    write(replica, "clear", *things)
    assert contents(replica.store) == ([], {})

    def has_room():  # Redis frees memory in the background
        with suppress(StoreFullError):
            return write(replica, "add", *more)

    wait_until(has_room, 10)
    assert b"thing" not in b"".join(replica.store.read(0).entries)
