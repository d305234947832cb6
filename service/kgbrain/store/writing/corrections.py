"""Which prevails when a new statement meets a stored denial or sighting of its triple."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kgbrain.knowledge.layers import ABSENT, DENIED, LASTING, SIGHTING
from kgbrain.store.writing.modes import Rows, Standings
from kgbrain_model.arrays import Doubles, Flags, Ints
from kgbrain_model.facts import BELIEVED


class Stored(NamedTuple):
    """[facts, 2]: what each layer has of them. It means nothing where a layer has nothing."""

    confidence: Doubles
    updated_at: Doubles


class Precedents(NamedTuple):
    standings: Standings
    stored: Callable[[Ints], Stored]
    # Of a directed relation: None where it is not known whether it changes.
    is_changing: Callable[[int], bool | None]


class Weighed(NamedTuple):
    lifted: Rows  # removals of what the statements overrule
    unheeded: Flags  # of each statement: a denial holds against it...
    dropped: Flags  # ...in its own layer, so that it cannot even be stored


def weigh(stated: Rows, precedents: Precedents) -> Weighed:
    """A denial holds against what is less sure, unless it spoke of a moment that has passed."""
    standing = precedents.standings(stated.facts)
    unheeded, dropped = np.zeros((2, len(standing)), np.bool_)
    meets = (standing == DENIED).any(axis=1) | (
        stated.is_lasting & (standing[:, SIGHTING] != ABSENT)
    )
    places = np.flatnonzero(meets & ~stated.details.denied)
    new, standing = stated.take(places), standing[places]
    if not len(places):
        return Weighed(new, unheeded, dropped)
    old, is_denial = precedents.stored(new.facts), standing == DENIED

    # Each of these is [statements, 1] or, against each layer, [statements, 2].
    confidence, is_lasting = new.details.confidence[:, None], new.is_lasting[:, None]
    is_later = new.details.updated_at[:, None] >= old.updated_at
    is_as_sure = confidence >= old.confidence
    changes, never_changes = _changing(new.facts[:, 1], precedents)
    denial_was_of_its_moment = np.column_stack([changes, ~never_changes])
    sighting_lifts = is_later & (
        (denial_was_of_its_moment & (confidence >= BELIEVED))
        | np.where(never_changes[:, None], confidence > old.confidence, is_as_sure)
    )
    holds = is_denial & ~np.where(is_lasting, is_as_sure, sighting_lifts)

    unheeded[places] = holds.any(axis=1)
    dropped[places] = np.where(new.is_lasting, holds[:, LASTING], holds[:, SIGHTING])
    lifted = is_denial & ~unheeded[places, None]
    is_outdated = is_lasting & is_later & is_as_sure & (standing != ABSENT) & ~is_denial
    lifted[:, SIGHTING] |= is_outdated[:, SIGHTING] & ~dropped[places]
    return Weighed(Rows.removing(new.facts, lifted), unheeded, dropped)


def _changing(relations: Ints, precedents: Precedents) -> tuple[Flags, Flags]:
    """Where the relation is known to change, and where it is known not to."""
    distinct, places = np.unique(relations, return_inverse=True)
    known = [precedents.is_changing(relation) for relation in distinct.tolist()]
    changes, never = (
        np.array([one is value for one in known], np.bool_) for value in (True, False)
    )
    return changes[places], never[places]
