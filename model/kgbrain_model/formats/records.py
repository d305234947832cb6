"""Named fields, from a table's row or a JSON object, to a statement or a label."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from datetime import datetime

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Statement
from kgbrain_model.formats.contents import Collector
from kgbrain_model.formats.export_format import VERSION, VERSION_FIELD
from kgbrain_model.names import clean_text, excerpt

Record = Mapping[str, object]

TRIPLE_FIELDS = ("head", "relation", "tail")
LABEL_FIELDS = ("id", "label")
FALSE_MARKS = {"0", "0.0", "-1", "-1.0", "false"}  # as data for triple classification has them
_FIELDS = {
    *TRIPLE_FIELDS,
    *LABEL_FIELDS,
    *("confidence", "denied", "inferred", "source", "expires_at", "ttl_seconds", "updated_at"),
    *("aliases", VERSION_FIELD),
}
_SYNONYMS = {
    "subject": "head",
    "predicate": "relation",
    "relationship": "relation",
    "object": "tail",
}
_FLAGS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
_LAST_SECOND = 253_402_300_799  # of the year 9999


def field_names(titles: Sequence[str]) -> list[str | None]:
    """The field that each column title or JSON key stands for, or None for an extra one."""
    words = ["_".join(title.lower().split()) for title in titles]
    words = [_SYNONYMS.get(word, word) for word in words]
    present = set(words)
    if "target" in present and not present & {"head", "tail"}:  # an edge list
        words = [{"source": "head", "target": "tail"}.get(word, word) for word in words]
    if "name" in present and not present & {"relation", "label"}:
        words = ["label" if word == "name" else word for word in words]
    return [word if word in _FIELDS else None for word in words]


def check_distinct(fields: Sequence[str | None]) -> None:
    seen = set()
    for name in filter(None, fields):
        if name in seen:
            raise InputError(f"the {name} is given twice")
        seen.add(name)


def add_record(collector: Collector, record: Record) -> None:
    """`record` holds only the fields that have a value."""
    if VERSION_FIELD in record and _number(_text(record, VERSION_FIELD)) != VERSION:
        raise _refuse(record, VERSION_FIELD, f"{VERSION}; a later format needs a newer kgbrain")
    if _flag(record, "inferred"):
        collector.left_out["inferred facts"] += 1
    elif record.keys().isdisjoint(TRIPLE_FIELDS) and not record.keys().isdisjoint(LABEL_FIELDS):
        emptied = VERSION_FIELD in record and "label" not in record
        names = ["" if emptied else _text(record, "label"), *_aliases(record)]
        collector.add_names(collector.ids[_text(record, "id")], map(clean_text, names))
    else:
        collector.statements.append(_statement(collector, record))


def _statement(collector: Collector, record: Record) -> Statement:
    ids = collector.ids
    if "label" in record and str(record["label"]).lower() in FALSE_MARKS:
        raise InputError("the label seems to mark a false fact; use denied, or rename the column")
    # Another program's `updated_at` column is about its own rows, so only an export's counts.
    dated = VERSION_FIELD in record and "updated_at" in record
    return Statement(
        ids[_text(record, "head")],
        ids[_text(record, "relation")],
        ids[_text(record, "tail")],
        _confidence(record) if "confidence" in record else 1.0,
        _flag(record, "denied"),
        _expiry(record),
        clean_text(_text(record, "source")) if "source" in record else None,
        _time(record, "updated_at") if dated else None,
    )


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


def _expiry(record: Record) -> float | None:
    if "expires_at" in record:
        return _time(record, "expires_at")
    if "ttl_seconds" not in record:
        return None
    now, lifetime = time.time(), _number(_text(record, "ttl_seconds"))
    if not 0 < lifetime <= _LAST_SECOND - now:
        raise _refuse(record, "ttl_seconds", "a positive number")
    return now + lifetime


def _time(record: Record, name: str) -> float:
    seconds = _number(_text(record, name))
    if 0 <= seconds <= _LAST_SECOND:
        return seconds
    expected = "Unix seconds, or a time with its zone such as 2030-01-31T12:00Z"
    try:
        moment = datetime.fromisoformat(_text(record, name))
    except ValueError:
        raise _refuse(record, name, expected) from None
    if moment.tzinfo is None:
        raise _refuse(record, name, expected)
    return moment.timestamp()


def _aliases(record: Record) -> list[str]:
    value = record.get("aliases", [])
    if isinstance(value, str):
        if not value.startswith("["):
            return [alias.strip() for alias in value.split("|") if alias.strip()]
        value = parse_json(value)
    if not isinstance(value, list) or not all(isinstance(alias, str) for alias in value):
        raise InputError("aliases must be a list of names")
    return value


_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def parse_json(text: str) -> object:
    """Numbers stay as they were written, since 10280 and 1.10 may be names."""
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if error.lineno > 1 else ""
        raise InputError(f"not valid JSON at {line}column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
