"""The home's days and hours. A zone of None is the machine's own."""

from datetime import datetime, tzinfo
from functools import lru_cache

import numpy as np

from kgbrain.knowledge.history import DAY
from kgbrain_model.arrays import Doubles, Flags

DAYS_BACK = 400  # before that, summer time is taken to have been as it was then
SATURDAY = 5
_QUARTER_HOUR = 900  # no zone changes its day or its clocks within one


def local(moment: float, zone: tzinfo | None) -> datetime:
    return (
        datetime.fromtimestamp(moment, zone)
        if zone
        else datetime.fromtimestamp(moment).astimezone()
    )


def days_before(moment: float, zone: tzinfo | None) -> tuple[Doubles, Flags]:
    """By days ago: how far the clocks have been put forward since, and (for a week) whether that
    day was a working day as this one is, or a day of the weekend as this one is."""
    return _days_before(moment // _QUARTER_HOUR * _QUARTER_HOUR, zone)


@lru_cache(64)
def _days_before(moment: float, zone: tzinfo | None) -> tuple[Doubles, Flags]:
    today = local(moment, zone)
    is_weekend = (today.weekday() - np.arange(7)) % 7 >= SATURDAY
    return _offset(today) - _offsets(int(moment // DAY), zone), is_weekend == is_weekend[0]


@lru_cache(16)
def _offsets(today: int, zone: tzinfo | None) -> Doubles:
    noons = (max(today - days + 0.5, 1) * DAY for days in range(DAYS_BACK))
    return np.array([_offset(local(noon, zone)) for noon in noons])


def _offset(time: datetime) -> float:
    return offset.total_seconds() if (offset := time.utcoffset()) else 0.0
