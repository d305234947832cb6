"""Short ways to write and read, with a fact spelt "head relation tail"."""

from kgbrain.store import rewriting
from kgbrain.store.replica import Replica
from kgbrain.store.writes import IdempotencyKey, Write
from kgbrain_model.facts import Label, Question, Statement, lifetime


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
