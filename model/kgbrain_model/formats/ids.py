"""The ids in one file, numbered as they appear."""

from kgbrain_model.formats.export_format import unguard_cell
from kgbrain_model.names import clean_id, trim


class Ids(dict[str, int]):
    """A name as it is written, to the number of its trimmed id. Each is checked once."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._padded: dict[str, int] = {}

    def __missing__(self, text: str) -> int:
        name = clean_id(trim(text))
        number = self[text] = self._append(text) if name == text else self[name]
        return number

    def exact(self, text: str) -> int:
        """For an export, whose ids keep any spaces around them."""
        if text == trim(text):
            return self[text]
        name = clean_id(text)
        if name not in self._padded:
            self._padded[name] = self._append(name)
        return self._padded[name]

    def of_exported_cell(self, cell: str) -> int:
        return self.exact(unguard_cell(cell))

    def _append(self, name: str) -> int:
        self.names.append(name)
        return len(self.names) - 1
