"""Ends a loss, by putting back what a replica holds or by accepting the store as it is.

Replicas may hold different revisions, so they make offers in the store's alarm, and the one that
holds most is chosen. Either way the store takes a decision, which every process follows.
"""

import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from kgbrain.knowledge import Knowledge
from kgbrain.schemas.replies import Recovered, Remedy
from kgbrain.store import snapshot
from kgbrain.store.errors import StoreError, StoreUnavailableError
from kgbrain.store.log import ALARM, Head, Store, new_stamp
from kgbrain.store.loss.erasures import has_missed_erasure
from kgbrain.store.loss.guard import Alarm, Offer
from kgbrain.store.rewriting import rewrite
from kgbrain_model.errors import InputError

OFFER_SECONDS = 2.0  # for every replica to notice, and to answer
PUT_BACK_SECONDS = 240.0
NOT_HELD = (
    "no running service holds what the store has lost: restore a backup with "
    "`kgbrain restore --replace`, or accept the loss"
)

logger = logging.getLogger(__name__)


class Held(NamedTuple):
    """What a replica has in memory."""

    knowledge: Knowledge
    head: Head
    lock: AbstractContextManager[object]
    common_erasures: int  # that the common graph was known to have had, when it last caught up


def recover(store: Store, remedy: Remedy, *, will_forget: bool = False) -> Recovered:
    """Any process may call it. Only one that follows the store can hold what it lost.

    What has missed an erasure is put back only for a caller that `will_forget` again.
    """
    store.create()
    store.announce()
    if raise_alarm(store) is None:
        time.sleep(OFFER_SECONDS)  # a store that was made just now is news to the replicas
        if raise_alarm(store) is None:
            return Recovered("nothing_lost", store.head().revision)
    if remedy == "put_back":
        _have_put_back(store, will_forget)
    else:
        time.sleep(OFFER_SECONDS)
        with store.guard.lifted(), store.turn():
            knowledge, head, _ = snapshot.load(store)
            knowledge.expire(store.clock.now())
            _decide(store, knowledge, head, control=None)
    revision = store.head().revision
    store.remember()
    return Recovered("put_back" if remedy == "put_back" else "accepted", revision)


def take_part(store: Store, held: Held, name: str) -> None:
    """What a replica does, again and again, while the store is lost."""
    alarm = raise_alarm(store)
    if alarm is None or not alarm.request or held.head.position.leads_to(store.look()[0].position):
        return
    lineage = held.head.lineage

    def offer(alarm: Alarm) -> None:
        has_missed = bool(store.name) and has_missed_erasure(store, held.common_erasures)
        alarm.offers[name] = Offer(held.head.revision, lineage.height, lineage.erasures, has_missed)

    if name not in alarm.offers:
        _amend(store, offer)
    elif alarm.chosen == name and not alarm.failure:
        control = store.guard.control
        if store.name and lineage.height < alarm.commits:
            logger.warning("%s loses its keys, since one may have been revoked", store.description)
            control = ""
        try:
            with store.guard.lifted(), store.turn(), held.lock:
                store.clock.impose()  # the knowledge holds times of that clock
                _decide(store, held.knowledge, held.head, control)
        except (StoreError, MemoryError) as error:
            failure = str(error) or "out of memory"
            _amend(store, lambda alarm: setattr(alarm, "failure", failure))


def _have_put_back(store: Store, will_forget: bool) -> None:
    request = new_stamp()

    def ask(alarm: Alarm) -> None:
        alarm.request, alarm.offers, alarm.chosen, alarm.failure = request, {}, None, None

    def choose(alarm: Alarm) -> None:
        if alarm.request == request:  # else another operator has asked since
            best = max(alarm.offers, key=alarm.offers.__getitem__, default="")
            offer = alarm.offers.get(best)
            is_stale = offer and (
                offer.erasures < alarm.erasures or offer.has_missed_common_erasure
            )
            if is_stale and not will_forget:
                raise InputError(
                    "the service that holds what the store has lost has missed an erasure, so "
                    "putting it back would bring back what was forgotten: name those ids with "
                    "--forget (`forget` over HTTP) to erase them again, or accept the loss"
                )
            alarm.chosen = best

    _amend(store, ask)
    time.sleep(OFFER_SECONDS)
    _amend(store, choose)
    deadline = time.monotonic() + PUT_BACK_SECONDS
    while alarm := _amend(store, lambda alarm: None):
        if alarm.chosen == "":
            raise InputError(NOT_HELD)
        if alarm.failure or time.monotonic() > deadline:
            cause = alarm.failure or "the service that holds it does not answer"
            raise StoreUnavailableError(f"what the store has lost was not put back: {cause}")
        time.sleep(0.05)


def _decide(store: Store, knowledge: Knowledge, head: Head, control: str | None) -> None:
    """Within a turn. Revisions go on from the highest, as clients expect."""
    before, note = store.look()
    if (alarm := Alarm.in_force(note, before.position)) is None:
        return  # another decision came first
    after = head._replace(
        epoch=Head.fresh().epoch,
        revision=max(alarm.revision, before.revision, head.revision) + 1,
        time=store.clock.now(),
    )
    commit = rewrite(knowledge, before, after, keep_feed=False)  # listeners start again
    if not store.commit(commit._replace(control=control)):
        raise StoreUnavailableError(f"{store.description} is busy with another write")
    store.change_flag.set()
    if store.name:
        store.keys_flag.set()
    logger.warning("%s is in use again, at revision %d", store.description, after.revision)


def raise_alarm(store: Store) -> Alarm | None:
    """Tells the store what this process knows of a loss. None if nobody knows of one."""
    while True:
        known = store.guard.known
        head, note = store.look()
        if (reason := store.guard.loss(known, head.position, note)) is None:
            return None
        alarm = Alarm.in_force(note, head.position)
        alarm = alarm or Alarm(decision=head.lineage.decision, reason=reason, revision=0)
        alarm.revision = max(alarm.revision, known.revision)
        seen = known.lineage, store.guard.read_file().lineage
        alarm.erasures = max(alarm.erasures, head.lineage.erasures, *(one.erasures for one in seen))
        alarm.commits = max(alarm.commits, *(one.height for one in seen))
        if (after := alarm.model_dump_json()) == note or store.swap_note(ALARM, note, after):
            return alarm


def _amend(store: Store, edit: Callable[[Alarm], object]) -> Alarm | None:
    """None once a decision has ended the alarm."""
    while True:
        head, note = store.look()
        if (alarm := Alarm.in_force(note, head.position)) is None:
            return None
        edit(alarm)
        if (after := alarm.model_dump_json()) == note or store.swap_note(ALARM, note, after):
            return alarm
