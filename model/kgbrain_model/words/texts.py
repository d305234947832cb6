"""The text that stands for an entity or a relation."""

import re

from kgbrain_model.facts import Label
from kgbrain_model.names import local_name, parted

_TOKEN = re.compile(r"[^\s!-/:-@\[-`{-~]+")  # between spaces and ASCII punctuation
_DIGIT = re.compile(r"\d")
_CAN_BE_SAID = re.compile(r"(?=.{3}).*[aeiou]|.*[^\x00-\x7f]", re.IGNORECASE)


def text_of(id: str, label: Label | None) -> str:
    """Empty for an opaque id with no label."""
    if label is None:
        return as_words(id)
    name = label.text if label.text not in ("", id) else as_words(id)
    names = ", ".join(filter(None, (name, *label.aliases)))
    return ": ".join(filter(None, (names, label.description)))


def as_words(id: str) -> str:
    """`coffeeMug_2` is "coffee Mug". Codes such as `e4711` and `/m/02mjmr` are no words."""
    name = local_name(id)
    tokens = _TOKEN.findall(parted(name))
    stems = (token.rstrip("0123456789") for token in tokens)
    words = [stem for stem in stems if stem and not _DIGIT.search(stem)]
    if _DIGIT.search(name):
        letters = sum(map(str.isalpha, name))
        if 2 * sum(map(len, words)) < letters or not any(map(_CAN_BE_SAID.match, words)):
            return ""
    return " ".join(words) if any(len(word) > 1 or not word.isascii() for word in words) else ""
