"""The steps of an erasure. Each may be repeated, so any process can finish one that was cut short.

1. The control document takes salted digests of the ids. No run can publish or start from then on.
2. The models are retired.
3. The log is written anew.
4. The digests are dropped, and the erasure gets a new stamp.
5. The store's files are scrubbed, and each host that sees the stamp sweeps its data folder.
"""

import hashlib
import logging
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import chain

import filelock

from kgbrain.forgetting.data_folder import sweep
from kgbrain.forgetting.mentions import Mentions
from kgbrain.forgetting.models import names_in_models, retire_models
from kgbrain.forgetting.records import (
    Removed,
    erase_records,
    has_lasting_statement,
    stored_names,
)
from kgbrain.knowledge import Knowledge
from kgbrain.knowledge.directory import Directory
from kgbrain.registry.control import Control, Erasure, place_of, read_control, update_control
from kgbrain.schemas.replies import Forgotten
from kgbrain.store import Store, snapshot
from kgbrain.store.log import new_stamp
from kgbrain.store.snapshot import Loaded
from kgbrain_model.errors import InputError
from kgbrain_model.names import excerpt, trim

RUN_STOP_SECONDS = 10.0

log = logging.getLogger(__name__)


def forget_in_common(store: Store, names: Collection[str]) -> Forgotten:
    """Returns when this host is done. A name that is nowhere to be found is scrubbed for, too."""
    with erasure_lock(store):
        return erase_in_common(store, lambda knowledge: ids_for(names, knowledge))


def erase_in_common(
    store: Store, find_ids: Callable[[Knowledge], list[str]], ending: str = ""
) -> Forgotten:
    """Hold the lock. `ending` leaves `Erasure.in_graphs` before the files are scrubbed."""
    loaded = snapshot.load(store)
    knowledge = loaded.knowledge
    ids = find_ids(knowledge)
    erasure = update_control(store, lambda control: _record(control, ids, place_of(store)))
    unknown = set(ids).difference(stored_names(store, knowledge))
    if unknown:
        unknown.difference_update(names_in_models(store))
    mentions = Mentions(ids, knowledge)
    namesakes = mentions.namesakes(chain(knowledge.entities, knowledge.relations))
    removed = _erase(store, loaded, mentions, [_digest(erasure, id) for id in ids], ending)
    del loaded, knowledge
    remains = scrub(store)
    snapshot.load(store)  # questions wait for a flagged change, so it must be quick to load
    store.change_flag.set()
    deadline = time.monotonic() + RUN_STOP_SECONDS
    while not sweep(store) and time.monotonic() < deadline:
        time.sleep(0.1)
    control = read_control(store)
    log.info("forgotten", extra={"entities": len(ids), "facts": removed.statements})
    retraining = control.requested or control.lease is not None
    return replace(removed.reply(ids, unknown, namesakes), remains=remains, retraining=retraining)


def erasure_lock(store: Store) -> filelock.BaseFileLock:
    """Held while erasing, so that this host can tell at once when a process has died at it."""
    return filelock.FileLock(store.data_dir / "erasure.lock")


def ids_for(names: Collection[str], knowledge: Knowledge) -> list[str]:
    return list(dict.fromkeys(id_for(name, knowledge) for name in names))


def id_for(name: str, knowledge: Knowledge) -> str:
    """Only an id will do, since nothing can be undone."""
    id = name if name in knowledge.vocabulary.entities else trim(name)
    if id in knowledge.relations and id not in knowledge.entities:
        raise InputError(f"{excerpt(id)} is a relation, and only entities can be forgotten")
    is_stored = id in knowledge.vocabulary.entities or id in knowledge.sources
    if not is_stored and (meant := Directory(knowledge).entities.called(id)):
        ids = " or ".join(map(excerpt, meant[:5]))
        raise InputError(f"{excerpt(id)} is not an id, so nothing was forgotten: give {ids}")
    return id


def _digest(erasure: Erasure, name: str) -> str:
    return hashlib.blake2b(name.encode(), key=erasure.salt.encode(), digest_size=16).hexdigest()


def _record(control: Control, ids: list[str], place: str) -> Erasure:
    erasure = control.erasure = control.erasure or Erasure()
    erasure.salt, erasure.place = erasure.salt or new_stamp(), place
    erasure.digests += [_digest(erasure, id) for id in ids]
    control.requested |= control.lease is not None
    control.lease = None
    return erasure


def resume(store: Store) -> None:
    """Finds the ids again, among the names that have not been erased yet."""
    erasure = read_control(store).erasure
    if erasure and erasure.digests:
        loaded, digests = snapshot.load(store), set(erasure.digests)
        names = chain(stored_names(store, loaded.knowledge), names_in_models(store))
        ids = {name for name in names if _digest(erasure, name) in digests}
        _erase(store, loaded, Mentions(ids, loaded.knowledge), digests)
        log.info("finished forgetting what another process had begun to")


def _erase(
    store: Store, loaded: Loaded, mentions: Mentions, digests: Collection[str], ending: str = ""
) -> Removed:
    retire_models(store, mentions, in_any_case=has_lasting_statement(loaded.knowledge, mentions))
    removed = erase_records(store, loaded, mentions)

    def conclude(control: Control) -> None:
        erasure = control.erasure = control.erasure or Erasure()  # a restore may have come between
        erasure.digests = [digest for digest in erasure.digests if digest not in digests]
        erasure.salt = erasure.salt if erasure.digests else ""
        erasure.stamp, erasure.at, erasure.scrubbed = new_stamp(), store.clock.wall_now(), False
        erasure.place = place_of(store)
        erasure.in_graphs.pop(ending, None)
        if control.last and mentions.are_in(control.last.reason):
            control.last.reason = "the reason named an entity that has been forgotten"

    update_control(store, conclude)
    return removed


def scrub(store: Store) -> list[str]:
    """Returns a sentence on each file of the store that is out of reach."""
    before = read_control(store).erasure
    if before is None or before.scrubbed:
        return before.remains if before else []
    remains = store.scrub()

    def note(control: Control) -> None:
        if control.erasure and control.erasure.stamp == before.stamp:
            control.erasure.scrubbed, control.erasure.remains = True, remains

    update_control(store, note)
    return remains
