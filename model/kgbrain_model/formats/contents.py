"""What every reader produces."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Interval, Label

if TYPE_CHECKING:
    from kgbrain_model.statements import Statements


class Numbered(NamedTuple):
    """The makings of `Statements`, which a reading process can make without loading numba."""

    entities: list[str]
    relations: list[str]
    sources: list[str]
    facts: NDArray[np.int64]
    details: list[NDArray[Any]] | None  # None where all facts are plain


@dataclass
class FileContents:
    numbered: Numbered
    labels: dict[str, Label] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)  # by kind, such as "numeric literals"
    repeats: int = 0  # rows that were dropped because a later one states the same fact
    near_twins: list[list[str]] = field(default_factory=list)  # such as pan and Pan
    definitions: dict[tuple[str, str], Any] = field(default_factory=dict)  # by kind and id
    history: list[Interval] = field(default_factory=list)

    @cached_property
    def statements(self) -> "Statements":
        """In the file's order, or from the oldest to the newest if it dates them."""
        from kgbrain_model.graph.names import Names
        from kgbrain_model.graph.vocabulary import Vocabulary
        from kgbrain_model.statements import Details, Statements

        entities, relations, sources, facts, columns = self.numbered
        details = Details._make(columns) if columns else Details.plain(len(facts))
        vocabulary = Vocabulary(Names(entities), Names(relations))
        return Statements(vocabulary, facts, details, Names(sources))


class LineError(InputError):
    """What is wrong on one line. The caller adds the file's name."""

    def __init__(self, line: int, cause: object) -> None:
        super().__init__(line, str(cause))

    def __str__(self) -> str:
        return "line {}: {}".format(*self.args)
