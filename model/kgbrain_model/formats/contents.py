"""What every reader produces."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label, Statement
from kgbrain_model.names import clean_id


@dataclass
class FileContents:
    statements: list[Statement] = field(default_factory=list)  # in the file's order
    labels: dict[str, Label] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)  # by kind, such as "numeric literals"


class LineError(InputError):
    """What is wrong on one line. The caller adds the file's name."""

    def __init__(self, line: int, cause: object) -> None:
        super().__init__(line, str(cause))

    def __str__(self) -> str:
        return "line {}: {}".format(*self.args)


class Ids(dict[str, str]):
    """Text to id. Each name is checked once, and all its uses share one string."""

    def __missing__(self, text: str) -> str:
        name = self[text] = clean_id(text)
        return name


class Collector:
    """Gathers the contents of one file."""

    def __init__(self) -> None:
        self.ids = Ids()
        self.statements: list[Statement] = []
        self.left_out: Counter[str] = Counter()
        self._names: dict[str, list[str]] = {}
        self._named: set[tuple[str, str]] = set()

    def add_names(self, id: str, names: Iterable[str]) -> None:
        """The first name that an id is given becomes its label, and the others its aliases."""
        fresh = [name for name in names if (id, name) not in self._named]
        self._names.setdefault(id, []).extend(fresh)
        self._named.update((id, name) for name in fresh)

    def contents(self) -> FileContents:
        labels = {}
        for id, (text, *aliases) in self._names.items():
            labels[id] = Label(text, tuple(aliases))
        return FileContents(self.statements, labels, dict(self.left_out))
