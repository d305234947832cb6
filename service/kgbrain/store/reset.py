"""Replaces all that a log holds."""

import time

from kgbrain.knowledge import Knowledge
from kgbrain.store.change_flag import ChangeFlag
from kgbrain.store.log import Commit, Head, Store
from kgbrain.store.writes import Plan, Write


def reset(store: Store, write: Write, changes: int) -> None:
    """Atomic. The new epoch makes readers start over; revisions go on rising, as clients expect."""
    plan = Plan(write, Knowledge(), time.time())
    plan.add_statements(write.statements)
    plan.add_labels(list(write.labels.items()))
    committed = False
    while not committed:
        with store.turn():
            before = store.head()
            records = plan.records(before.revision)
            after = Head.fresh()._replace(revision=before.revision + len(records), changes=changes)
            committed = store.commit(Commit(before, after, records))
    ChangeFlag(store.data_dir).ring()
