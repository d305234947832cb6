"""Tells the processes on one data folder that a write was made, without a system call."""

import mmap
import os
from pathlib import Path

_SIZE = 8


class ChangeFlag:
    """A shared word of memory that takes a new random value whenever it is set."""

    def __init__(self, data_dir: Path) -> None:
        with (data_dir / "store.flag").open("a+b") as file:
            file.truncate(_SIZE)
            self._word = mmap.mmap(file.fileno(), _SIZE)

    def set(self) -> None:
        self._word[:] = os.urandom(_SIZE)

    def value(self) -> bytes:
        return self._word[:]
