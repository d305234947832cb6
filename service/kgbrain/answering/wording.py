"""Names, facts and times as a robot would say them."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from kgbrain.answering.brain import Brain
from kgbrain_model.facts import Triple
from kgbrain_model.names import local_name, parted
from kgbrain_model.vocabularies import spellings

MOST_RELATIONS = 2048  # whose wording is kept

_SLOT = re.compile(r"\{(head|tail)\}")
_PREPOSITION = re.compile(
    "about|above|against|at|behind|below|beside|between|by|for|from|in|inside|into|near|of|on|"
    "onto|outside|over|to|under|with|within"
)
# A helping verb, or one such as "contains", but not "always" or "famous".
_VERB = re.compile(r"is|are|were|have|had|do|did|can|cannot|could|may|must|should|will|\w+s")
_NOT_A_VERB = re.compile(r"always|sometimes|perhaps|\w+(ss|us)")
_PHRASES = {
    spelling: phrase
    for name, phrase in {
        "instance_of": "is a",
        "rdf:type": "is a",
        "subclass_of": "is a kind of",
        "rdfs:subClassOf": "is a kind of",
    }.items()
    for spelling in spellings(name)
}
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def spoken(brain: Brain, id: str) -> str:
    """The label, or else the id as a robot would say it."""
    label = brain.knowledge.labels.find(id)
    return label.text if label and label.text else local_name(id).replace("_", " ")


def template(brain: Brain, relation: str) -> str:
    """How a relation's facts are said."""
    if says := brain.reasoning.rulebook.traits(relation).says:
        return says
    phrase = _phrase(relation, spoken(brain, relation), relation in brain.knowledge.labels)
    return f"{{head}} {phrase} {{tail}}"


def say(brain: Brain, triple: Triple) -> str:
    head, relation, tail = triple
    return fill(template(brain, relation), spoken(brain, head), spoken(brain, tail))


def fill(wording: str, head: str, tail: str) -> str:
    return _as_format(wording, tail[:1].lower() in "aeio").format(head, tail)


def speaker(brain: Brain) -> Callable[[Triple], str]:
    """As `say`, and quicker for facts that share names. Valid until the knowledge changes."""
    names: dict[str, str] = {}
    templates: dict[str, str] = {}

    def say_fact(triple: Triple) -> str:
        head, relation, tail = triple
        return fill(
            templates.get(relation) or templates.setdefault(relation, template(brain, relation)),
            names.get(head) or names.setdefault(head, spoken(brain, head)),
            names.get(tail) or names.setdefault(tail, spoken(brain, tail)),
        )

    return say_fact


def ago(seconds: float) -> str:
    for unit, length in _UNITS:
        if (count := int(seconds // length)) > 0:
            return f"{count} {unit}{'s' if count > 1 else ''} ago"
    return "just now"


def listed(clauses: Sequence[str]) -> str:
    *others, last = clauses
    return f"{', '.join(others)}{',' if len(others) > 1 else ''} and {last}" if others else last


@lru_cache(MOST_RELATIONS)
def _as_format(wording: str, is_before_a_vowel: bool) -> str:
    """For `str.format`, to which any other brace is then plain text."""
    if is_before_a_vowel:
        wording = wording.replace(" a {tail}", " an {tail}")
    parts = _SLOT.split(wording.removesuffix("."))
    parts[::2] = (text.replace("{", "{{").replace("}", "}}") for text in parts[::2])
    parts[1::2] = ("{0}" if slot == "head" else "{1}" for slot in parts[1::2])
    return "".join(parts)


@lru_cache(MOST_RELATIONS)
def _phrase(relation: str, phrase: str, is_labelled: bool) -> str:
    """What stands between a head and a tail: "safe for" needs a verb, and "contains" is one."""
    if not is_labelled:
        phrase = _PHRASES.get(relation) or parted(phrase).lower()
    words = phrase.lower().split()
    has_verb = any(_VERB.fullmatch(word) and not _NOT_A_VERB.fullmatch(word) for word in words)
    return phrase if has_verb or not any(map(_PREPOSITION.fullmatch, words)) else f"is {phrase}"
