"""The one rule for ids, and for the free text beside them, whichever way they come in."""

import re
import unicodedata

from kgbrain_model.errors import InputError

MAX_NAME_LENGTH = 1024  # characters in an id, a label, an alias or a source
MAX_DESCRIPTION_LENGTH = 10_000

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def clean_id(text: str) -> str:
    """The id of an entity or relation: `text` in Unicode NFC, and otherwise exact."""
    name = clean_text(text)
    if not name.strip():
        raise InputError("a name is empty")
    if name.strip() == "?":
        raise InputError("'?' stands for the unknown side of a question and cannot be a name")
    if control := _CONTROL.search(name):
        raise InputError(f"{excerpt(name)} holds the control character {control.group()!r}")
    return name


def clean_description(text: str) -> str:
    return clean_text(text, MAX_DESCRIPTION_LENGTH)


def clean_text(text: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """A label, alias or source in Unicode NFC."""
    # Normalising is quadratic in a run of accents, so hopeless lengths are not normalised.
    if len(text) <= 4 * max_length:
        text = unicodedata.normalize("NFC", text)
    if len(text) > max_length:
        raise InputError(f"{excerpt(text)} is longer than {max_length} characters")
    if _SURROGATE.search(text):
        raise InputError(f"{excerpt(text)} holds a lone surrogate, which is not Unicode text")
    return text


def excerpt(text: str) -> str:
    """A user's text as an error message may quote it: short, with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:60] + "…")
