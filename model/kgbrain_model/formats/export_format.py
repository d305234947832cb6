"""What the writer and the readers of an export agree on."""

import re

# Every record carries the version, so a sorted, filtered or joined export stays an export.
VERSION_FIELD = "kgbrain_format"
VERSION = 2  # 1 had no descriptions
# A record with these and an id is a definition, such as a rule: its kind, and a JSON object.
KIND_FIELD, DEFINITION_FIELD = DEFINITION_FIELDS = "kgbrain_kind", "kgbrain_definition"
# An interval of the history is written so too, with its head as the id: it is no fact.
INTERVAL_KIND = "history"

# A spreadsheet that expects another separator starts a cell after any of these.
_SEPARATOR = r"(?<=[,;\t\r\n])"
_FORMULA = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
_NEEDS_GUARD = re.compile(rf"""^(?=[\s']|{_FORMULA})|{_SEPARATOR}(?='|[ "]*{_FORMULA})""")
_GUARD = re.compile(rf"(?:^|{_SEPARATOR})'")


def guard_cell(text: str) -> str:
    """Put an apostrophe wherever a spreadsheet could start a formula or drop a leading space."""
    return _NEEDS_GUARD.sub("'", text)


def unguard_cell(text: str) -> str:
    return _GUARD.sub("", text) if "'" in text else text
