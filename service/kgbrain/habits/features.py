"""What is known of each place that a thing may be in, as the network's input."""

import math
from typing import NamedTuple

import numpy as np

from kgbrain.habits import counting
from kgbrain.habits.counting import COMPANY, COUNTS, EVER, MOST_PLACES, NOWHERE, WIDELY, Situation
from kgbrain.habits.trails import Trail, looks_of, trail_of
from kgbrain.knowledge.chains import END, NEWEST, OLDER, Chains
from kgbrain.knowledge.history import DAY
from kgbrain_model.arrays import Doubles, Flags, Ints, as_id, kernel

HOUR = 3600.0
LONGEST_GAP = 30.0 * DAY  # also that of a thing which was never seen
MOST_COMPANY, COMPANY_LAG = 16, 3 * HOUR  # of the other things seen lately
SETTLED = 0.97  # if this share of the looks near the hour are at the last place, they are not asked
# Things of its kind lend at most so many looks, and none to a thing that has as many of its own.
BORROWED_LOOKS = 60.0

FEATURES = 2 * COUNTS + COMPANY + 9


class Asked(NamedTuple):
    """In the store's time and ids."""

    relation: int
    since: float  # older sightings do not count
    moment: float
    shifts: Doubles  # see `looks_of`
    is_such_a_day: Flags  # see `Situation`


class Described(NamedTuple):
    """The first place is the one where it was last seen. A further row is for all others."""

    places: Ints
    features: Doubles  # [places + 1, FEATURES]
    counts: Doubles  # [places + 1, COUNTS], the thing's own
    borrowed: Doubles  # the same, of its kind


@kernel
def _company_of(chains: Chains, head: int, others: Ints, asked: Asked) -> Ints:
    """Those that were seen lately, the latest arrivals first."""
    waited = np.full(len(others), np.inf)
    for at, other in enumerate(others):
        row = as_id(chains.entities[other, NEWEST]) if other != head else as_id(END)
        while row != END and chains.rows[row]["last_seen"] > asked.moment - COMPANY_LAG:
            one = chains.rows[row]
            if one["relation"] == asked.relation and one["first_seen"] <= asked.moment:
                waited[at] = asked.moment - one["first_seen"]
                break
            row = as_id(chains.links[row, OLDER])
    chosen, count = np.empty(MOST_COMPANY, np.int64), 0
    while count < min(MOST_COMPANY, len(others)) and waited.min() < np.inf:
        at = as_id(waited.argmin())
        chosen[count], waited[at], count = others[at], np.inf, count + 1
    return chosen[:count]


@kernel
def _ages(trail: Trail, slots: Ints, moment: float) -> tuple[Doubles, float]:
    """The hours since it was seen in each slot, and for which it had stayed in the last."""
    ages, arrived = np.full(MOST_PLACES + 1, LONGEST_GAP), moment
    for at in range(len(slots)):
        ages[slots[at]] = min(ages[slots[at]], moment - trail.last[at])
    for at in range(len(slots)):
        if slots[at] != slots[0]:
            break
        arrived = trail.first[at]
    return ages / HOUR, max(moment - arrived - ages[0], 0.0) / HOUR


@kernel
def _features(
    counts: Doubles, company: Doubles, ages: tuple[Doubles, float], situation: Situation
) -> Doubles:
    features, hours = np.zeros((len(counts), FEATURES)), situation.gap / HOUR
    for kind in range(COUNTS):
        total = counts[:, kind].sum()
        for slot in range(len(counts)):
            features[slot, kind] = math.log(counts[slot, kind] + 0.05) / 2
            features[slot, COUNTS + kind] = 2 * counts[slot, kind] / (total + 0.3)
    for slot in range(len(counts)):
        rest, is_last = features[slot, 2 * COUNTS :], slot == 0 and situation.last_place != NOWHERE
        for kind in range(COMPANY):
            rest[kind] = math.asinh(company[slot, kind])
        rest[-9] = math.log(ages[0][slot] + 0.5) / 3
        rest[-8] = math.exp(-ages[0][slot] / 6)
        rest[-7] = is_last * math.log(ages[1] + 0.5) / 3
        rest[-6], rest[-5] = is_last, slot == len(counts) - 1
        rest[-4] = is_last * math.exp(-hours)
        rest[-3] = is_last * math.log(hours + 0.02) / 2
        rest[-2] = math.log(hours + 0.02) / 2
        rest[-1] = math.log(counts[:, EVER].sum() + 1) / 3
    return features


@kernel
def describe(chains: Chains, head: int, kin: Ints, others: Ints, asked: Asked) -> Described:
    """`kin` are things of its kind, and `others` any that may move with it."""
    relation, since, moment = asked.relation, asked.since, asked.moment
    trail, places = trail_of(chains, head, relation, since, moment), np.full(MOST_PLACES, NOWHERE)
    looks, slots = looks_of(trail, moment, asked.shifts), counting.slots_of(trail, places)
    gap = min(moment - trail.last[0], LONGEST_GAP) if len(slots) else LONGEST_GAP
    situation = Situation(moment, places[0], gap, asked.is_such_a_day)
    counts = np.zeros((MOST_PLACES + 1, COUNTS))
    counting.count(counts, trail, looks, slots, situation)
    ages = _ages(trail, slots, moment)

    company = np.zeros((MOST_PLACES + 1, COMPANY))
    if counts[0, WIDELY] < SETTLED * counts[:, WIDELY].sum():
        near = counting.near_looks(looks, slots)
        for other in _company_of(chains, head, others, asked):
            theirs = trail_of(chains, other, relation, since, moment)
            if len(theirs.place):
                counting.add_company(company, near, theirs, situation)

    borrowed, wanted = np.zeros(counts.shape), BORROWED_LOOKS - len(looks.moment)
    if wanted > 0:
        for other in kin:
            theirs = trail_of(chains, other, relation, since, moment)
            looks, slots = looks_of(theirs, moment, asked.shifts), counting.slots_of(theirs, places)
            counting.count(borrowed, theirs, looks, slots, situation)
        borrowed *= min(1.0, wanted / max(borrowed[:, EVER].sum(), 1.0))

    found = np.count_nonzero(places != NOWHERE)
    counts, borrowed = counts[: found + 1], borrowed[: found + 1]
    features = _features(counts + borrowed, company, ages, situation)
    return Described(places[:found], features, counts, borrowed)
