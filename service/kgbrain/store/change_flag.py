"""Tells the processes on one data folder that a write was made, without a system call."""

import mmap
import os
from pathlib import Path

_SIZE = 8


class ChangeFlag:
    """A shared word of memory that every ring sets to a new random value."""

    def __init__(self, data_dir: Path) -> None:
        with (data_dir / "store.bell").open("a+b") as file:
            file.truncate(_SIZE)
            self._word = mmap.mmap(file.fileno(), _SIZE)

    def ring(self) -> None:
        self._word[:] = os.urandom(_SIZE)

    def last_ring(self) -> bytes:
        return self._word[:]
