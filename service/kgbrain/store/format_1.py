"""Reads the log of release 0.1.0. The first write replaces it with one of today's format.

Its records are JSON arrays, and a superseded one is gone:

    [revision, head, relation, tail, [confidence, denied, expires_at, source, updated_at]]
    [revision, id, text, aliases]

A record with no confidence is a removal.
"""

from collections.abc import Iterator

from kgbrain.knowledge import Knowledge
from kgbrain.store.log import Store
from kgbrain_model.facts import Label, Statement

PAGE_RECORDS = 5_000


def read_format_1(store: Store) -> Knowledge:
    labels = {}

    def statements() -> Iterator[Statement]:
        revision = 0
        while page := store.read_format_1(revision, PAGE_RECORDS):
            for record in page:
                match record:
                    case [_, id, text, aliases]:
                        labels[id] = Label(text, tuple(aliases))
                    case [_, head, relation, tail, state]:
                        yield Statement(head, relation, tail, *state)
            revision = page[-1][0]

    return Knowledge.of(statements(), labels)
