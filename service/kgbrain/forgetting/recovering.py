"""Ends the loss of a store and of its named graphs, without bringing back what was forgotten."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from kgbrain.forgetting.graphs import forget
from kgbrain.schemas.replies import Recovered, Remedy
from kgbrain.store import Store
from kgbrain.store.errors import (
    StoreError,
    StoreLostError,
    StoreUnavailableError,
    UnknownGraphError,
)
from kgbrain.store.loss import recovery
from kgbrain_model.errors import InputError

AT_ONCE = 64  # graphs: each spends seconds on waiting for offers


def recover(common: Store, remedy: Remedy, ids: Collection[str] = ()) -> Recovered:
    """The common graph, and then each named one that is lost. `ids` are forgotten in all those."""
    decision = common.guard.known.lineage.decision
    recovered = _recover(common, remedy, ids)
    lost, damaged = _unsound(common, decision)

    def outcome(store: Store) -> str:
        try:
            return _recover_graph(store, remedy, ids).outcome
        except InputError as error:
            return f"still lost: {error}"

    with ThreadPoolExecutor(AT_ONCE) as pool:
        outcomes = dict(zip(lost, pool.map(outcome, lost.values()), strict=True))
    return replace(recovered, graphs=outcomes | damaged)


def recover_graph(common: Store, name: str, remedy: Remedy, ids: Collection[str] = ()) -> Recovered:
    with suppress(StoreLostError):
        common.graphs.open(name)  # one that nobody knows of is not made by mistake
    return _recover_graph(common.graphs.as_found(name), remedy, ids)


def _recover_graph(store: Store, remedy: Remedy, ids: Collection[str]) -> Recovered:
    assert store.name
    recovered = _recover(store, remedy, ids)
    if not store.head().graph:  # its log has gone, and no process has known it
        if remedy == "put_back":
            raise InputError(recovery.NOT_HELD)
        store.graphs.create(store.name)
        recovered = replace(recovered, outcome="accepted")
    store.graphs.enlist(store.name)
    return recovered


def _recover(store: Store, remedy: Remedy, ids: Collection[str]) -> Recovered:
    recovered = recovery.recover(store, remedy, will_forget=bool(ids))
    if ids and recovered.outcome != "nothing_lost":
        store.graph_id = store.head().graph  # that of the replica which put it back
        return replace(recovered, revision=forget(store, ids).revision)
    return recovered


def _unsound(common: Store, decision: str) -> tuple[dict[str, Store], dict[str, str]]:
    """The graphs that are lost, and the outcomes of those that cannot be read at all."""
    lost, damaged = {}, {}
    for name in common.graphs.names():
        try:
            common.graphs.open(name, decision)
        except UnknownGraphError:
            continue
        except StoreLostError:
            lost[name] = common.graphs.as_found(name, decision)
        except StoreUnavailableError:
            raise
        except StoreError as error:
            damaged[name] = f"still lost: {error}"
    return lost, damaged
