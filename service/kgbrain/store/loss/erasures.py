"""Tells whether a named graph's replica has missed an erasure, though that graph's log is lost.

Every erasure in a named graph is counted in the common graph's head too, which every host follows
and every data folder remembers. A note there says which graph each one was in. One that the note
does not list, as when that was lost too, counts against every graph.
"""

import orjson

from kgbrain.store.entries import empty_commit
from kgbrain.store.log import Store
from kgbrain.store.rewriting import compact

NOTE = "erasures"
MOST_LISTED = 1000


def common_erasures(store: Store) -> int:
    """As far as this process knows."""
    return store.common.guard.known.lineage.erasures


def count_erasure(common: Store, digest: str) -> None:
    """Call it after the erasure's commit: a replica that catches up later must find that."""
    after = None
    if common.head().is_format_1:
        compact(common, only_if_needed=True)
    while after is None:
        with common.turn():
            commit = empty_commit(common.head())
            after = common.commit(commit._replace(only_removes=True, erases=True))
    while True:
        before = common.note(NOTE)
        listed = [*orjson.loads(before or "[]"), (after.lineage.erasures, digest)]
        if common.swap_note(NOTE, before, orjson.dumps(listed[-MOST_LISTED:]).decode()):
            return


def has_missed_erasure(graph: Store, seen: int) -> bool:
    """`seen` is what `common_erasures` gave just before the replica last caught up."""
    count = max(common_erasures(graph), graph.common.look()[0].lineage.erasures)
    listed = orjson.loads(graph.common.note(NOTE) or "[]")
    elsewhere = {number for number, digest in listed if digest != graph.digest}
    return not elsewhere.issuperset(range(seen + 1, count + 1))
