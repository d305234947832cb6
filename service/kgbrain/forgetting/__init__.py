"""Erases entities from the store, the models and every data folder."""

from kgbrain.forgetting.steps import Upkeep, finish, forget

__all__ = ["Upkeep", "finish", "forget"]
