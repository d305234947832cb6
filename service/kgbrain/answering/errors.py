"""What can go wrong with a name."""

from kgbrain.schemas.replies import Kind, Meaning
from kgbrain_model.errors import KgbrainError


class NoSuchNameError(KgbrainError):
    def __init__(self, kind: Kind, name: str, nearest: list[str]) -> None:
        hint = f" The nearest: {', '.join(map(repr, nearest))}." if nearest else ""
        super().__init__(f"The {kind} {name!r} is unknown.{hint}")
        self.kind, self.name, self.nearest = kind, name, nearest


class AmbiguousNameError(KgbrainError):
    def __init__(self, kind: Kind, name: str, meanings: list[Meaning]) -> None:
        listed = " or ".join(f"{meaning.id!r} ({meaning.text})" for meaning in meanings)
        super().__init__(f"The {kind} {name!r} may mean {listed}.")
        self.kind, self.name, self.meanings = kind, name, meanings
