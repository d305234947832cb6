"""A thing's believed sightings up to a moment, and what they say of the same hour on other days."""

from typing import NamedTuple

import numpy as np

from kgbrain.knowledge.chains import END, NEWEST, OLDER, USES, Chains
from kgbrain.knowledge.history import DAY
from kgbrain_model.arrays import Doubles, Ints, as_id, inner_kernel, kernel
from kgbrain_model.facts import BELIEVED

MOST_INTERVALS = 2048  # of one thing; a habit is read from the newest


class Trail(NamedTuple):
    """Intervals, newest first."""

    first: Doubles
    last: Doubles
    place: Ints


class Looks(NamedTuple):
    """For each interval and each of its days, the moment nearest to the hour asked about."""

    interval: Ints
    days_ago: Ints
    moment: Doubles
    offset: Doubles  # seconds from that hour


@kernel
def trail_of(chains: Chains, head: int, relation: int, since: float, until: float) -> Trail:
    """A negative head has none."""
    most = min(MOST_INTERVALS, chains.entities[head, USES]) if head >= 0 else 0
    room = Trail(np.empty(most), np.empty(most), np.empty(most, np.int64))
    count = _fill(room, chains, head, relation, (since, until)) if most else 0
    return Trail(room.first[:count], room.last[:count], room.place[:count])


@inner_kernel
def _fill(
    trail: Trail, chains: Chains, head: int, relation: int, period: tuple[float, float]
) -> int:
    (since, until), row, count = period, as_id(chains.entities[head, NEWEST]), 0
    while row != END and count < len(trail.place) and chains.rows[row]["last_seen"] >= since:
        one = chains.rows[row]
        is_believed = not one["denied"] and one["confidence"] >= BELIEVED
        if is_believed and one["relation"] == relation and one["first_seen"] <= until:
            trail.first[count], trail.last[count] = one["first_seen"], min(one["last_seen"], until)
            trail.place[count], count = one["tail"], count + 1
        row = as_id(chains.links[row, OLDER])
    return count


@kernel
def looks_of(trail: Trail, moment: float, shifts: Doubles) -> Looks:
    """`shifts` say, for each day back, how far the clocks have been put forward since."""
    most = len(trail.place) + len(shifts)
    interval, days_ago = np.empty(most, np.int64), np.empty(most, np.int64)
    moments, offsets, count = np.empty(most), np.empty(most), 0
    for at in range(len(trail.place)):
        nearest = as_id((moment - trail.last[at]) / DAY + 0.5)
        farthest = as_id((moment - trail.first[at]) / DAY + 0.5)
        for day in range(nearest, farthest + 1):
            if count < most:
                hour = moment - day * DAY + shifts[min(day, len(shifts) - 1)]
                interval[count], days_ago[count] = at, day
                moments[count] = min(max(hour, trail.first[at]), trail.last[at])
                offsets[count], count = abs(moments[count] - hour), count + 1
    return Looks(interval[:count], days_ago[:count], moments[:count], offsets[:count])


@inner_kernel
def distance(trail: Trail, at: int, moment: float) -> float:
    return float(max(trail.first[at] - moment, moment - trail.last[at], 0.0))


@inner_kernel
def nearest_from(trail: Trail, at: int, moment: float) -> int:
    """The interval nearest to a moment, from this one back."""
    while at + 1 < len(trail.place) and trail.first[at + 1] > moment:
        at += 1
    if at + 1 < len(trail.place) and distance(trail, at + 1, moment) < distance(trail, at, moment):
        return at + 1
    return at
