"""A run's state on disk, beside the model folder that it will become."""

import pickle
from pathlib import Path
from typing import Any

import torch

from kgbrain_model.errors import InputError

FORMAT = 2


class Checkpoint:
    def __init__(self, out: Path, run: str) -> None:
        """`run` identifies the facts and the settings."""
        self.path = out.with_name(f".{out.name}.checkpoint")
        self._draft = out.with_name(f".{out.name}.checkpoint-draft")
        self._identity = [FORMAT, run]

    def save(self, state: dict[str, Any]) -> None:
        with self._draft.open("wb") as stream:
            torch.save({"identity": self._identity, **state}, stream)
        self._draft.replace(self.path)

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            state: dict[str, Any] = torch.load(self.path, "cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
            raise InputError(f"{self.path} is damaged: train without --resume") from None
        if state["identity"] != self._identity:
            raise InputError(
                f"{self.path} is from a run with other facts or settings, or on another device: "
                "give the same ones, or train without --resume"
            )
        return state

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self._draft.unlink(missing_ok=True)
