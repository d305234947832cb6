"""What holds now: the store's log, folded into columns."""

from kgbrain.knowledge.batch import Batch
from kgbrain.knowledge.reading import Knowledge

__all__ = ["Batch", "Knowledge"]
