"""A data folder: train.*, and optionally valid.*, test.*, *_negatives.* and labels.*."""

import logging
from pathlib import Path
from typing import NamedTuple

from kgbrain_model.errors import InputError
from kgbrain_model.facts import BELIEVED, Label, Statement, Triple
from kgbrain_model.formats.files import LABEL_FILES, read_file, stem_and_format
from kgbrain_training.data.training_data import TrainingData

_log = logging.getLogger(__name__)


def read_training_data(path: Path, *, labelled: bool = True) -> TrainingData:
    """From one file or a data folder, of which no test* file is opened."""
    train = _find(path, "train") if path.is_dir() else path
    if train is None:
        raise InputError(f"{path}: the folder has no train.tsv, train.csv or other train file")
    facts, denied, labels, qualified = _read_part(train)
    valid, valid_denied, valid_labels, _ = _read_part(_find(path, "valid"))
    labels = valid_labels | labels
    for name in reversed(LABEL_FILES) if labelled else ():
        labels |= _read_part(_find(path, name)).labels
    if valid:
        stated = {*facts, *denied}
        valid = [fact for fact in valid if fact not in stated]
    negatives = read_split(path, "valid_negatives") + valid_denied
    return TrainingData(facts, valid, denied, negatives, labels=labels, qualified=qualified)


def read_split(folder: Path, name: str) -> list[Triple]:
    """The distinct triples of `name`.*, or none if there is no such file."""
    facts, denied, *_ = _read_part(_find(folder, name))
    return facts + denied if name.endswith("_negatives") else facts


def _find(folder: Path, name: str) -> Path | None:
    found = []
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        stem, format = stem_and_format(path.name)
        if stem == name and format and not path.is_dir():
            found.append(path)
    if len(found) > 1:
        names = " and ".join(path.name for path in found)
        raise InputError(f"{folder}: holds {names}; keep only one")
    return found[0] if found else None


class _Part(NamedTuple):
    believed: list[Triple]
    denied: list[Triple]
    labels: dict[str, Label]
    qualified: list[Statement]


def _read_part(path: Path | None) -> _Part:
    """The last word on a triple counts."""
    if path is None:
        return _Part([], [], {}, [])
    contents = read_file(path)
    lasting = [statement for statement in contents.statements if statement.expires_at is None]
    latest = {statement[:3]: statement for statement in lasting}
    facts = [triple for triple, s in latest.items() if not s.denied and s.confidence >= BELIEVED]
    denied = [triple for triple, s in latest.items() if s.denied]
    left_out = contents.left_out | {
        "sightings": len(contents.statements) - len(lasting),
        f"facts with a confidence below {BELIEVED}": len(latest) - len(facts) - len(denied),
    }
    if summary := ", ".join(f"{kind}: {count:,}" for kind, count in left_out.items() if count):
        _log.warning("Left out of %s: %s", path, summary)
    qualified = [s for s in latest.values() if s.confidence < 1 or s.source is not None]
    return _Part(facts, denied, contents.labels, qualified)
