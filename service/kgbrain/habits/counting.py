"""Weighted counts of where a thing was at moments like the one asked about."""

import math
from typing import NamedTuple

import numpy as np

from kgbrain.habits.trails import Looks, Trail, distance, nearest_from
from kgbrain_model.arrays import Doubles, Flags, Ints, inner_kernel, kernel

MINUTE = 60.0
MOST_PLACES = 24  # the most recent ones; all others count as elsewhere
NOWHERE = -1

# A look counts by how near it is to the hour: the deviations of three bell curves.
NARROW, MIDDLING, WIDE = 12 * MINUTE, 35 * MINUTE, 100 * MINUTE
RECENT_DAYS = 5.0
SHORTEST_GAP, GAP_SPREAD = 10 * MINUTE, 0.6  # gaps are compared by the logarithm of their ratio

# The kinds of count. An AFTER one is of looks that came a like gap after one at the last place.
(
    EVER,
    NARROWLY,
    AT_THIS_HOUR,
    WIDELY,
    LATELY,
    ON_THIS_WEEKDAY,
    ON_SUCH_DAYS,
    AFTER_EVER,
    AFTER_NARROWLY,
    AFTER_AT_THIS_HOUR,
    AFTER_WIDELY,
) = range(11)
COUNTS = 11

# What another thing's last sighting says is judged by looks at the same moment, and at a like lag.
TOGETHER, AT_A_LAG = 0, 1
COMPANY_SECONDS = 30 * MINUTE, 60 * MINUTE, 120 * MINUTE  # it fades over each of these
COMPANY = 8
AT_THE_SAME_TIME = 45 * MINUTE  # roughly
PRIOR_LOOKS = 2.0


class Situation(NamedTuple):
    moment: float
    last_place: int  # or NOWHERE
    gap: float  # since it was last seen
    is_such_a_day: Flags  # by days ago, modulo 7: a weekday as this is, or a day of the weekend


class Near(NamedTuple):
    """The looks that are near the hour."""

    moments: Doubles
    weights: Doubles
    slots: Ints


@inner_kernel
def _bell(deviations: float) -> float:
    return math.exp(-0.5 * deviations * deviations) if abs(deviations) < 4 else 0.0


@kernel
def slots_of(trail: Trail, places: Ints) -> Ints:
    """The slot of each interval's place. New ones take the free slots, and then the last."""
    slots = np.empty(len(trail.place), np.int64)
    for at, place in enumerate(trail.place):
        slot = 0
        while slot < MOST_PLACES and places[slot] != place and places[slot] != NOWHERE:
            slot += 1
        if slot < MOST_PLACES:
            places[slot] = place
        slots[at] = slot
    return slots


@inner_kernel
def count(counts: Doubles, trail: Trail, looks: Looks, slots: Ints, situation: Situation) -> None:
    """Adds the looks to `counts`, which is [slots, COUNTS]."""
    before = 0
    for look, at in enumerate(looks.interval):
        own, offset, days = counts[slots[at]], looks.offset[look], looks.days_ago[look]
        narrow, middling = _bell(offset / NARROW), _bell(offset / MIDDLING)
        wide = _bell(offset / WIDE)
        own[EVER] += 1
        own[NARROWLY] += narrow
        own[AT_THIS_HOUR] += middling
        own[WIDELY] += wide
        if wide:
            own[LATELY] += wide * math.exp(-days / RECENT_DAYS)
            own[ON_THIS_WEEKDAY] += wide * (days % 7 == 0 and days > 0)
            own[ON_SUCH_DAYS] += wide * situation.is_such_a_day[days % 7]

        moment = looks.moment[look]
        then = moment - situation.gap
        before = max(before - 1, at if trail.first[at] < moment else at + 1)
        if before < len(trail.place):
            before = nearest_from(trail, before, then)
            if trail.place[before] == situation.last_place:
                gap = moment - min(max(then, trail.first[before]), trail.last[before])
                ratio = (max(gap, 0.0) + SHORTEST_GAP) / (situation.gap + SHORTEST_GAP)
                alike = _bell(math.log(ratio) / GAP_SPREAD)
                own[AFTER_EVER] += alike
                own[AFTER_NARROWLY] += math.sqrt(alike) * narrow
                own[AFTER_AT_THIS_HOUR] += alike * middling
                own[AFTER_WIDELY] += alike * wide


@kernel
def near_looks(looks: Looks, slots: Ints) -> Near:
    near = np.flatnonzero(looks.offset < 2.5 * WIDE)
    moments, weights, own = np.empty(len(near)), np.empty(len(near)), np.empty(len(near), np.int64)
    for at, look in enumerate(near):
        moments[at], own[at] = looks.moment[look], slots[looks.interval[look]]
        weights[at] = _bell(looks.offset[look] / WIDE)
    return Near(moments, weights, own)


@inner_kernel
def _compare(met: Doubles, agreed: Doubles, near: Near, other: Trail, lag: float) -> None:
    """Counts where the other was seen so long before a look, and where at its last place."""
    at = 0
    for look in range(len(near.moments)):
        then, slot = near.moments[look] - lag, near.slots[look]
        at = nearest_from(other, max(at - 1, 0), then)
        apart = distance(other, at, then) / AT_THE_SAME_TIME
        weight = near.weights[look] / (1 + apart * apart) ** 2
        met[slot] += weight
        agreed[slot] += weight * (other.place[at] == other.place[0])


@kernel
def add_company(company: Doubles, near: Near, other: Trail, situation: Situation) -> None:
    """Adds, for each slot, how much likelier the other thing's last place is when this is there.

    `company` is [slots, COMPANY], of logarithms.
    """
    lag = situation.moment - other.last[0]
    short, middling, long = [math.exp(-lag / seconds) for seconds in COMPANY_SECONDS]
    for way in (TOGETHER, AT_A_LAG):
        met, agreed = np.zeros(len(company)), np.zeros(len(company))
        _compare(met, agreed, near, other, way * lag)
        usual = (agreed.sum() + 0.1) / (met.sum() + 0.2)
        for slot in range(len(company)):
            if met[slot]:
                here = (agreed[slot] + PRIOR_LOOKS * usual) / (met[slot] + PRIOR_LOOKS)
                gain = math.log(here / usual)
                company[slot, 4 * way] += short * gain
                company[slot, 4 * way + 1] += long * gain
                company[slot, 4 * way + 2] += middling * gain * (lag < situation.gap)
                company[slot, 4 * way + 3] += middling * gain * abs(gain)
