"""Erases entities from the store, the models and every data folder."""

from kgbrain.forgetting.graphs import forget, forget_everywhere
from kgbrain.forgetting.recovering import recover, recover_graph
from kgbrain.forgetting.upkeep import Upkeep, finish

__all__ = ["Upkeep", "finish", "forget", "forget_everywhere", "recover", "recover_graph"]
