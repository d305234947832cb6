"""The one rule for ids, and for the free text beside them, whichever way they come in."""

import re
import unicodedata

from kgbrain_model.errors import InputError

MAX_NAME_LENGTH = 1024  # characters in an id, a label, an alias or a source
MAX_DESCRIPTION_LENGTH = 10_000

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# All white space, and two invisible characters that Unicode does not count as such.
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\ufeff\u200b"
# Spaces, underscores and hyphens, except where they tell numbers apart: "1 2", "1-2", "-5".
_SEPARATORS = re.compile(r"(?<![\d\s_])[\s_]+|(?<=\d)[\s_]++(?!\d)|(?<=[^\W\d])-|(?<=\d)-(?=\D)")


def fold(name: str) -> str:
    """The spelling that `Coffee Mug`, `coffee_mug` and `CoffeeMug` share."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return folded if folded.isalnum() else _SEPARATORS.sub("", folded)


def parted(name: str) -> str:
    """`CoffeeMug` as `Coffee Mug`."""
    return _HUMP.sub(" ", name)


def trim(text: str) -> str:
    return text.strip(_PADDING)


_IRI = re.compile(r"[A-Za-z][\w+.-]*:(?:\S*[#/:])?([^\s#/:]+)")


def clean_id(text: str) -> str:
    """The id of an entity or relation: `text` in Unicode NFC, and otherwise exact."""
    is_plain = text.isascii() and text.isprintable() and len(text) <= MAX_NAME_LENGTH
    if is_plain and len(text.strip()) > 1:
        return text  # as most are, and a file may have millions
    name = clean_text(text)
    if not name.strip():
        raise InputError("a name is empty")
    if name.strip() == "?":
        raise InputError("'?' stands for the unknown side of a question and cannot be a name")
    if control := _CONTROL.search(name):
        raise InputError(f"{excerpt(name)} holds the control character {control.group()!r}")
    return name


def clean_given_id(text: str) -> str:
    """As `clean_id`, for a name in a request, which may end in a line break or a tab.

    Spaces stay for now, since a stored id may have them: see `NameSearch.id_for`.
    """
    trimmed = clean_id(trim(text))
    return trimmed if trimmed == text or _CONTROL.search(text) else clean_id(text)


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


def local_name(id: str) -> str:
    """The last part of an IRI or a prefixed name. Any other id is its own local name."""
    iri = _IRI.fullmatch(id) if ":" in id else None
    return iri[1] if iri else id


def excerpt(text: str) -> str:
    """A user's text as an error message may quote it: short, with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:60] + "…")
