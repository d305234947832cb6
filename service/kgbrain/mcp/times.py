"""Moments as an LLM writes and reads them, in the home's time zone."""

import re
from datetime import datetime, time

from kgbrain.answering.brain import Brain
from kgbrain.schemas.requests import LAST_MOMENT
from kgbrain_model.errors import InputError
from kgbrain_model.names import excerpt

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_SPAN = rf"(\d{{1,9}}(?:\.\d+)?|an?) ({'|'.join(_SECONDS)})s?"
_HOUR = r"\d\d?(?::\d\d){1,2}|\d\d?(?::\d\d)? ?[ap]m"
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1}


def now(brain: Brain) -> float:
    return float(brain.knowledge.timeline.to_wall(brain.knowledge.now()))


def read_time(brain: Brain, text: str | None, *, end: bool = False) -> float | None:
    """In Unix seconds. A day with no hour means its start, or its `end`."""
    if (text := (text or "").strip().lower()) in ("", "now"):
        return None
    try:
        moment = _moment(brain, text, time.max if end else time.min)
        if 0 <= moment <= LAST_MOMENT:
            return moment
    except ValueError, OverflowError:
        pass
    raise InputError(
        f"I cannot read the time {excerpt(text)}. Write it as 2030-01-31T08:10, 08:10, "
        f"'yesterday 18:00', '2 hours ago' or 'in 1 day'. It is now {say_time(brain, now(brain))}."
    )


def say_time(brain: Brain, moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, brain.time_zone):%a %Y-%m-%d %H:%M}"


def say_period(brain: Brain, first: float, last: float) -> str:
    start, end = say_time(brain, first), say_time(brain, last)
    if start == end:
        return start
    day, _, hour = end.rpartition(" ")
    return f"{start} to {hour if start.startswith(day) else end}"


def _moment(brain: Brain, text: str, no_hour: time) -> float:
    if span := re.fullmatch(f"{_SPAN} ago", text) or re.fullmatch(f"in {_SPAN}", text):
        seconds = (1 if span[1].isalpha() else float(span[1])) * _SECONDS[span[2]]
        return now(brain) + (-seconds if text.endswith("ago") else seconds)
    if clock := re.fullmatch(rf"({'|'.join(_DAYS_AHEAD)})? ?(?:at )?({_HOUR})?", text):
        today = datetime.fromtimestamp(now(brain), brain.time_zone).toordinal()
        day = datetime.fromordinal(today + _DAYS_AHEAD.get(clock[1], 0))
        hour = _hour(clock[2]) if clock[2] else no_hour
        return datetime.combine(day, hour, brain.time_zone).timestamp()
    written = datetime.fromisoformat(text.upper())
    if len(text) <= len("2030-01-31"):
        written = datetime.combine(written, no_hour)
    return written.replace(tzinfo=written.tzinfo or brain.time_zone).timestamp()


def _hour(text: str) -> time:
    hour, minute, second, *_ = *map(int, re.findall(r"\d+", text)), 0, 0
    if text.endswith("m") and hour <= 12:
        hour = hour % 12 + 12 * text.endswith("pm")
    return time(hour, minute, second)
