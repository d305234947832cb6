"""Each head's intervals, chained in the order in which they ended, and how a new one joins them.

Intervals are taken one at a time, so the result is the same however the log is cut into batches.
"""

from typing import NamedTuple

import numpy as np

from kgbrain.knowledge.records import ADDED, ERASING, KEPT, Records
from kgbrain_model.arrays import Ints, as_id, inner_kernel, kernel
from kgbrain_model.facts import BELIEVED
from kgbrain_model.graph.index import Counts

END = 0  # row 0 holds nothing, so that a column of zeros is a column of empty chains
GONE = -1  # the head of a row that is in no chain
OLDER, NEWER = 0, 1
NEWEST, LAST_TOUCHED, USES = 0, 1, 2

# A sighting joins one that has not expired, but the gap allowed lies between these seconds.
SHORTEST_GAP, LONGEST_GAP = 60.0, 3600.0
AT_ONCE = 10.0  # tails that are added in turn within these seconds are held together
LOOK_BACK, LOOK_AHEAD = 4096, 64  # rows searched for one to join


class Chains(NamedTuple):
    rows: Records
    links: Counts  # [rows, 2]
    entities: Counts  # [entities, 3]
    relations: Counts  # [relations]: how many intervals each has


@inner_kernel
def _count(chains: Chains, row: int, gain: int) -> None:
    one = chains.rows[row]
    chains.entities[one["head"], USES] += gain
    chains.entities[one["tail"], USES] += gain
    chains.relations[one["relation"] >> 1] += gain


@inner_kernel
def _tie(chains: Chains, head: int, older: int, newer: int) -> None:
    if older != END:
        chains.links[older, NEWER] = newer
    if newer != END:
        chains.links[newer, OLDER] = older
    else:
        chains.entities[head, NEWEST] = older


@inner_kernel
def _remove(chains: Chains, row: int) -> None:
    head = as_id(chains.rows[row]["head"])
    older, newer = as_id(chains.links[row, OLDER]), as_id(chains.links[row, NEWER])
    _tie(chains, head, older, newer)
    chains.entities[head, LAST_TOUCHED] = newer if older == END else older
    _count(chains, row, -1)
    chains.rows[row]["head"] = GONE


@inner_kernel
def _place(chains: Chains, head: int, last_seen: float) -> tuple[int, int]:
    """The rows between which one that ends then belongs. Reports come in order, late or not."""
    older, newer = as_id(chains.entities[head, LAST_TOUCHED]), as_id(END)
    if older != END:
        newer = as_id(chains.links[older, NEWER])
    while newer != END and chains.rows[newer]["last_seen"] <= last_seen:
        older, newer = newer, as_id(chains.links[newer, NEWER])
    while older != END and chains.rows[older]["last_seen"] > last_seen:
        older, newer = as_id(chains.links[older, OLDER]), older
    return older, newer


@inner_kernel
def _is_broken(chains: Chains, earlier: int, later: int, row: int, side: int) -> bool:
    """Whether something contrary was seen between two intervals. `row` starts the search."""
    new, other = (later, earlier) if side == OLDER else (earlier, later)
    rows, one = chains.rows, chains.rows[new]
    start, end = rows[earlier]["last_seen"], rows[later]["first_seen"]
    has_one_tail = not one["denied"] and (one["action"] != ADDED or end - start > AT_ONCE)
    while row != other:
        met = rows[row]
        if met["tail"] == one["tail"]:
            is_contrary = met["denied"] != one["denied"] and start <= met["last_seen"] <= end
        else:
            is_between = start < met["first_seen"] and met["last_seen"] < end
            is_contrary = has_one_tail and is_between and not met["denied"]
        if is_contrary and met["relation"] == one["relation"] and met["confidence"] >= BELIEVED:
            return True
        row = as_id(chains.links[row, side])
    return False


@inner_kernel
def _joinable(chains: Chains, new: int, start: int, side: int) -> int:
    """The nearest row on that side that says the same, if the new one continues it."""
    rows, one, row = chains.rows, chains.rows[new], start
    for _ in range(LOOK_BACK if side == OLDER else LOOK_AHEAD):
        met = rows[row]
        if row == END or met["last_seen"] < one["first_seen"] - LONGEST_GAP:
            break
        if (
            met["tail"] == one["tail"]
            and met["relation"] == one["relation"]
            and met["denied"] == one["denied"]
            and (met["confidence"] >= BELIEVED) == (one["confidence"] >= BELIEVED)
        ):
            earlier, later = (row, new) if side == OLDER else (new, row)
            gap = rows[later]["first_seen"] - rows[earlier]["last_seen"]
            if gap <= 0:
                return row
            lifetime = rows[earlier]["expires_at"] - rows[earlier]["last_seen"]
            is_near = one["action"] != KEPT and gap <= min(max(lifetime, SHORTEST_GAP), LONGEST_GAP)
            return row if is_near and not _is_broken(chains, earlier, later, start, side) else END
        row = as_id(chains.links[row, side])
    return END


@inner_kernel
def _erase(chains: Chains, head: int, relation: int, tail: int) -> None:
    row = as_id(chains.entities[head, NEWEST])
    while row != END:
        if chains.rows[row]["relation"] == relation and chains.rows[row]["tail"] == tail:
            _remove(chains, row)
        row = as_id(chains.links[row, OLDER])


@kernel
def fold(chains: Chains, size: int, intervals: Records) -> int:
    """The rows have room for all the intervals. Returns how many are then in use or gone."""
    rows = chains.rows
    for given in intervals:
        head = as_id(given["head"])
        if given["action"] == ERASING:
            _erase(chains, head, as_id(given["relation"]), as_id(given["tail"]))
            continue
        new = size
        rows[new] = given
        older, newer = _place(chains, head, given["last_seen"])
        before, after = _joinable(chains, new, older, OLDER), _joinable(chains, new, newer, NEWER)
        if before == END and after == END:
            size += 1
        else:
            first_seen = given["first_seen"]
            if after != END:
                rows[size] = rows[after]  # the details are those of the latest sighting
            for joined in (before, after):
                if joined != END:
                    first_seen, new = min(first_seen, rows[joined]["first_seen"]), joined
                    _remove(chains, joined)
            rows[new] = rows[size]
            rows[new]["first_seen"] = first_seen
            older, newer = _place(chains, head, rows[new]["last_seen"])
        rows[new]["action"] = KEPT
        _tie(chains, head, older, new)
        _tie(chains, head, new, newer)
        chains.entities[head, LAST_TOUCHED] = new
        _count(chains, new, 1)
    return size


@kernel
def rows_of(chains: Chains, head: int, relation: int, since: float, most: int) -> Ints:
    """Newest first, back to those that ended at `since`. A negative relation stands for any."""
    found, count = np.empty(min(most, chains.entities[head, USES]), np.int64), 0
    row = as_id(chains.entities[head, NEWEST])
    while row != END and count < len(found) and chains.rows[row]["last_seen"] >= since:
        if relation < 0 or chains.rows[row]["relation"] == relation:
            found[count], count = row, count + 1
        row = as_id(chains.links[row, OLDER])
    return found[:count]
