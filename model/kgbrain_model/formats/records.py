"""Named fields, from a table's row or a JSON object, to a statement, a label or a definition."""

import math
import re
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import Any

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Interval, Statement, expiry
from kgbrain_model.formats.collector import Collector, RowDetails
from kgbrain_model.formats.columns import DETAIL_FIELDS, NODE_FIELDS, TRIPLE_FIELDS, Fields
from kgbrain_model.formats.export_format import (
    DEFINITION_FIELD,
    INTERVAL_KIND,
    KIND_FIELD,
    VERSION,
    VERSION_FIELD,
)
from kgbrain_model.formats.json_stream import DECODER
from kgbrain_model.names import clean_text, excerpt, trim

Record = Mapping[str, object]  # holds only the fields that have a value

CLOCKS_DIFFER_BY = 300  # seconds, at most: an observation dated so far ahead is of now

_CLASS_RELATION = "instance_of"
_FALSE_MARKS = {"0", "0.0", "-1", "-1.0", "false"}  # as data for triple classification has them
_FLAGS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
_LAST_SECOND = 253_402_300_799  # of the year 9999


def add_record(collector: Collector, record: Record) -> None:
    number = collector.ids.exact if VERSION_FIELD in record else collector.ids.__getitem__
    _check_version(collector, record)
    if _flag(record, "inferred"):
        collector.left_out["inferred facts"] += 1
    elif record.get(KIND_FIELD) == INTERVAL_KIND:
        fields = {**_definition(record), "head": record.get("id")}
        triple = [collector.ids.names[number(_text(fields, field))] for field in TRIPLE_FIELDS]
        collector.history.append(_interval(triple, fields))
    elif KIND_FIELD in record:
        id = collector.ids.names[number(_text(record, "id"))]
        collector.definitions[_text(record, KIND_FIELD), id] = _definition(record)
    elif record.keys().isdisjoint(TRIPLE_FIELDS) and not record.keys().isdisjoint(NODE_FIELDS):
        _add_node(collector, number(_text(record, "id")), record)
    else:
        head, relation, tail = [number(_text(record, field)) for field in TRIPLE_FIELDS]
        collector.add(head, relation, tail, collector.add_details(_details(record)))


class SharedDetails:
    """Reads the fields that qualify a fact once for all the rows that have the same values."""

    def __init__(
        self, collector: Collector, fields: Fields, clean: Callable[[Any], object]
    ) -> None:
        qualifiers = (*DETAIL_FIELDS, "inferred", "label", VERSION_FIELD)
        self.fields = [field for field in qualifiers if field in fields]
        self.number = lru_cache(1 << 14, typed=True)(self._add)
        self._collector = collector
        self._clean = clean

    def _add(self, *values: object) -> int:
        record = record_of(self.fields, map(self._clean, values))
        if _flag(record, "inferred"):
            raise InputError("the row is no fact")
        _check_version(self._collector, record)
        return self._collector.add_details(_details(record))


def record_of[Value](fields: Fields, values: Iterable[Value]) -> dict[str, Value]:
    pairs = zip(fields, values, strict=False)
    return {field: value for field, value in pairs if field and value not in (None, "")}


def _details(record: Record) -> RowDetails:
    if "label" in record and str(record["label"]).lower() in _FALSE_MARKS:
        raise InputError("the label seems to mark a false fact; use denied, or rename the column")
    observed_at = _observed_at(record) if "observed_at" in record else None
    return RowDetails(
        _confidence(record) if "confidence" in record else 1.0,
        _flag(record, "denied"),
        _expiry(record, observed_at),
        clean_text(_text(record, "source")) if "source" in record else None,
        _time(record, "updated_at", zone=UTC) if "updated_at" in record else observed_at,
    )


def _check_version(collector: Collector, record: Record) -> None:
    if VERSION_FIELD in record:
        if not 1 <= _number(_text(record, VERSION_FIELD)) <= VERSION:
            raise _refuse(record, VERSION_FIELD, f"1 to {VERSION}; this needs a newer kgbrain")
        collector.order_by_date = False


def _add_node(collector: Collector, node: int, record: Record) -> None:
    id, exported = collector.ids.names[node], VERSION_FIELD in record
    description, classes = _description(record), _classes(record)
    names = [_text(record, "label")] if "label" in record else []
    if exported:
        names = [*(names or [""]), *_texts(record, "aliases")]
    elif names or not (description or classes):
        names = [trim(name) for name in (_text(record, "label"), *_texts(record, "aliases"))]
    collector.labels.add_names(id, names)
    if description:
        collector.labels.describe(id, description if exported else trim(description))
    for name in classes:
        collector.add(node, collector.ids[_CLASS_RELATION], collector.ids[name])


def _interval(triple: list[str], fields: Record) -> Interval:
    first, last, end = (_time(fields, name) for name in ("first_seen", "last_seen", "expires_at"))
    if not first <= last <= end:
        raise InputError("first_seen, last_seen and expires_at must follow each other")
    return Interval(first, Statement._make((*triple, *_details(fields)._replace(updated_at=last))))


def _definition(record: Record) -> Record:
    """A table holds it as JSON in a cell."""
    value = record.get(DEFINITION_FIELD)
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = DECODER.decode(value)
    if not isinstance(value, dict):
        raise InputError(f"{DEFINITION_FIELD} must be a JSON object")
    return value


def _description(record: Record) -> str:
    if "description" in record:
        return _text(record, "description")
    return "; ".join(_texts(record, "observations"))


def _classes(record: Record) -> list[str]:
    """An MCP entity has one. Neo4j joins them with semicolons, and its APOC with colons."""
    if "entity_type" in record:
        return [_text(record, "entity_type")]
    if isinstance(record.get("classes"), str):
        return [name for name in re.split("[;:]", _text(record, "classes")) if trim(name)]
    return _texts(record, "classes")


def _text(record: Record, name: str) -> str:
    value = record.get(name)
    if value is None:
        raise InputError(f"the {name} is missing")
    if not isinstance(value, str):
        raise InputError(f"the {name} must be text or a number")
    return value


def _refuse(record: Record, name: str, expected: str) -> InputError:
    return InputError(f"{name} is {excerpt(_text(record, name))}, but must be {expected}")


def _number(text: str) -> float:
    """NaN, which fails every range check, where `text` is no number."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def _confidence(record: Record) -> float:
    text = _text(record, "confidence").replace(",", ".")  # no thousands below 1
    value = _number(text[:-1]) / 100 if text.endswith("%") else _number(text)
    if not 0 <= value <= 1:
        raise _refuse(record, "confidence", "a number from 0 to 1")
    return value


def _flag(record: Record, name: str) -> bool:
    value = record.get(name, False)
    if isinstance(value, bool):
        return value
    flag = _FLAGS.get(_text(record, name).lower())
    if flag is None:
        raise _refuse(record, name, "true or false")
    return flag


def _observed_at(record: Record) -> float:
    """A sighting from the future would hold until then."""
    observed_at, now = _time(record, "observed_at"), time.time()
    if observed_at > now + CLOCKS_DIFFER_BY:
        raise _refuse(record, "observed_at", "in the past; check the clock")
    return min(observed_at, now)


def _expiry(record: Record, observed_at: float | None) -> float | None:
    if "expires_at" in record:
        return max(_time(record, "expires_at"), 0.0)
    if "ttl_seconds" not in record:
        return None
    seconds = _number(_text(record, "ttl_seconds"))
    if not 0 < seconds <= _LAST_SECOND - time.time():
        raise _refuse(record, "ttl_seconds", "a positive number")
    return expiry(seconds, observed_at)


def _time(record: Record, name: str, zone: tzinfo | None = None) -> float:
    """A time without a zone is in `zone`, if that is given."""
    seconds = _number(_text(record, name))
    if 0 <= seconds <= _LAST_SECOND:
        return seconds
    expected = "Unix seconds, or a time with its zone such as 2030-01-31T12:00Z"
    try:
        moment = datetime.fromisoformat(_text(record, name))
    except ValueError:
        raise _refuse(record, name, f"{expected}; --columns can skip a column") from None
    if not (moment.tzinfo or zone):
        raise _refuse(record, name, expected)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


def _texts(record: Record, name: str) -> list[str]:
    """A JSON list, also in a cell, or texts with | between them."""
    value = record.get(name, [])
    if isinstance(value, str):
        if not value.startswith("["):
            return [text.strip() for text in value.split("|") if text.strip()]
        with suppress(ValueError, RecursionError):
            value = DECODER.decode(value)
    if not isinstance(value, list) or not all(isinstance(text, str) for text in value):
        raise InputError(f"{name} must be a list of texts")
    return value
