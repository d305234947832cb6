"""Erasing entities from named graphs. They have no models or snapshots, so each takes one commit.

An entry in the common store's control document says how far it has come, for whoever must finish.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from kgbrain.forgetting.mentions import Mentions
from kgbrain.forgetting.records import MOST_LISTED, erase_records, stored_names
from kgbrain.forgetting.steps import (
    erase_in_common,
    erasure_lock,
    forget_in_common,
    id_for,
    ids_for,
)
from kgbrain.knowledge import Knowledge
from kgbrain.registry.control import (
    Control,
    Erasure,
    GraphErasure,
    place_of,
    read_control,
    update_control,
)
from kgbrain.schemas.replies import Forgotten
from kgbrain.store import Store, snapshot
from kgbrain.store.errors import (
    StoreError,
    StoreLostError,
    StoreUnavailableError,
    UnknownGraphError,
)
from kgbrain.store.graphs import digest_of
from kgbrain.store.log import new_stamp
from kgbrain.store.loss.erasures import count_erasure
from kgbrain.store.snapshot import Loaded
from kgbrain_model.errors import InputError

IN_COMMON = "The common graph holds some of them too, so they still show here: forget them there."


def forget(store: Store, names: Collection[str]) -> Forgotten:
    """In one graph, be it the common or a named one."""
    if not store.name:
        return forget_in_common(store, names)
    common, loaded = snapshot.load(store.common).knowledge, snapshot.load(store)
    own = loaded.knowledge.vocabulary.entities
    loaded.knowledge.index_names()
    ids = [name if name in common.entities else id_for(name, loaded.knowledge) for name in names]
    ids = list(dict.fromkeys(id if id in own else id_for(id, common) for id in ids))
    with erasure_lock(store):
        token = _begin(store.common, GraphErasure(place=place_of(store.common), only=store.digest))
        forgotten = _erase(store, loaded, ids, Mentions(ids, common))
        remains = _end_in_one(store, token)
    is_in_common = any(id in common.entities for id in ids)
    return replace(forgotten, remains=[IN_COMMON, *remains] if is_in_common else remains)


def forget_everywhere(common: Store, names: Collection[str]) -> Forgotten:
    if not common.graphs.count():
        return forget_in_common(common, names)
    with erasure_lock(common):
        ids, mentions = _in_common(common, names)
        erasure = GraphErasure(place=place_of(common), ids=ids)
        return _erase_everywhere(common, _begin(common, erasure), erasure, mentions)


def resume_in_graphs(common: Store, token: str, only: str | None) -> list[str]:
    """Returns what remains. Raises filelock.Timeout while a process on this host is at it."""
    if only is None:
        with erasure_lock(common).acquire(blocking=False):
            if (erasure := _unfinished(common, token)) is None:
                return []
            mentions = Mentions(erasure.ids, snapshot.load(common).knowledge)
            return _erase_everywhere(common, token, erasure, mentions).remains
    for name in common.graphs.names():
        if digest_of(name) == only:
            with suppress(UnknownGraphError, StoreLostError):
                store = common.graphs.open(name)
                with erasure_lock(store).acquire(blocking=False):
                    return _end_in_one(store, token) if _unfinished(common, token) else []
    count_erasure(common, only)  # the graph is lost, or has been dropped
    _note(common, token, None)
    return []


def _in_common(common: Store, names: Collection[str]) -> tuple[list[str], Mentions]:
    knowledge = snapshot.load(common).knowledge
    ids = ids_for(names, knowledge)
    return ids, Mentions(ids, knowledge)


def _begin(common: Store, erasure: GraphErasure) -> str:
    token = new_stamp()

    def add(control: Control) -> None:
        control.erasure = control.erasure or Erasure()
        control.erasure.in_graphs[token] = erasure

    update_control(common, add)
    return token


def _unfinished(common: Store, token: str) -> GraphErasure | None:
    erasure = read_control(common).erasure
    return erasure.in_graphs.get(token) if erasure else None


def _note(common: Store, token: str, progress: GraphErasure | None) -> None:
    """None ends the entry. One that another process has ended stays so."""

    def change(control: Control) -> None:
        entries = control.erasure.in_graphs if control.erasure else {}
        if progress is None:
            entries.pop(token, None)
        elif token in entries:
            entries[token] = progress

    update_control(common, change)


def _end_in_one(store: Store, token: str) -> list[str]:
    count_erasure(store.common, store.digest)
    remains = store.scrub()
    _note(store.common, token, None)
    return remains


def _erase_everywhere(
    common: Store, token: str, erasure: GraphErasure, mentions: Mentions
) -> Forgotten:
    """The common graph comes last, since its scrubbing covers all of a shared store."""
    ids, parts, remains = erasure.ids, [], []
    for digest, name in sorted((digest_of(name), name) for name in common.graphs.names()):
        if digest <= erasure.done:
            continue
        try:
            store = common.graphs.open(name)
            loaded = snapshot.load(store)
            loaded.knowledge.index_names()
            parts.append(_erase(store, loaded, _entities_among(ids, loaded.knowledge), mentions))
            remains += [] if store.is_shared else store.scrub()
        except UnknownGraphError:  # dropped meanwhile
            continue
        except StoreError as error:
            if isinstance(error, StoreUnavailableError) and not isinstance(error, StoreLostError):
                raise  # it will pass, and upkeep goes on from here
            remains.append(f"The graph {name} is lost: forget them there once it is recovered.")
        _note(common, token, GraphErasure(place=place_of(common), ids=ids, done=digest))
    parts.append(whole := erase_in_common(common, lambda _: ids, ending=token))

    def joined(field: str) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(getattr(part, field) for part in parts)))

    found = set(joined("forgotten"))
    return replace(
        whole,
        forgotten=[id for id in ids if id in found],
        unknown=[id for id in ids if id not in found],
        facts=sum(part.facts for part in parts),
        remains=remains + whole.remains,
        rules=joined("rules"),
        relabelled=joined("relabelled")[:MOST_LISTED],
        namesakes=joined("namesakes")[:MOST_LISTED],
    )


def _entities_among(ids: list[str], knowledge: Knowledge) -> list[str]:
    """One graph's entity may be another's relation, or its label for something else."""
    entities = []
    for id in ids:
        with suppress(InputError):
            entities.append(id_for(id, knowledge))
    return entities


def _erase(store: Store, loaded: Loaded, ids: list[str], in_common: Mentions) -> Forgotten:
    knowledge = loaded.knowledge
    unknown = set(ids).difference(stored_names(store, knowledge))
    mentions = Mentions(ids, knowledge)
    mentions.add_names_of(in_common)
    namesakes = mentions.namesakes(chain(knowledge.entities, knowledge.relations))
    removed = erase_records(store, loaded, mentions)
    store.change_flag.set()
    return removed.reply(ids, unknown, namesakes)
