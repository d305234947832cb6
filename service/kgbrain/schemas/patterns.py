"""Patterns as requests and replies write them. Like `replies`, this needs no other library."""

from typing import TypeAlias

# A name, a variable such as "?x", or {"id": name} for a name that begins with "?".
WrittenTerm: TypeAlias = str | dict[str, str]
WrittenPattern: TypeAlias = list[WrittenTerm]


def is_variable(term: WrittenTerm) -> bool:
    return isinstance(term, str) and term.startswith("?")


def variables_of(patterns: list[WrittenPattern]) -> list[str]:
    """In the order of their first use."""
    terms = (term for pattern in patterns for term in pattern if isinstance(term, str))
    return list(dict.fromkeys(filter(is_variable, terms)))
