"""Tells the processes on one data folder that a write was made. Looking takes no system call."""

import mmap
import os
from contextlib import suppress
from pathlib import Path

_SIZE = 8


class ChangeFlag:
    """A shared word that takes a new random value whenever it is set.

    Where the disk has no room for it, or is read-only, it stays as it is: polling still works.
    """

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "store.flag"
        self._word: mmap.mmap | bytes = bytes(_SIZE)
        self._inode: int | None = None
        self.follow_file()

    def set(self) -> None:
        """Not through the mapping, where a full disk would kill the process."""
        with suppress(OSError), open(self._path, "r+b", buffering=0, opener=_made_private) as file:
            file.write(os.urandom(_SIZE))

    def value(self) -> bytes:
        return self._word[:]

    def follow_file(self) -> None:
        """Maps the file again if it has been deleted or replaced."""
        with suppress(OSError):
            if not (self._path.exists() and self._path.stat().st_size):
                self.set()
        with suppress(OSError, ValueError), self._path.open("rb") as file:  # it may be empty
            if (inode := os.fstat(file.fileno()).st_ino) != self._inode:
                self._word = mmap.mmap(file.fileno(), _SIZE, access=mmap.ACCESS_READ)
                self._inode = inode


def _made_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)
