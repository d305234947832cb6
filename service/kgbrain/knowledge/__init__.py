"""What holds now, in memory. Every process builds its own from the store's log."""

from kgbrain.knowledge.reading import Knowledge
from kgbrain.knowledge.state import Change

__all__ = ["Change", "Knowledge"]
