"""SHA-256 of a folder's files."""

import hashlib
import mmap
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from kgbrain_model.threads import cores

# Each block waits for the GIL twice, and `hashlib.file_digest`'s are too small for a busy service.
BLOCK_BYTES = 4 << 20
REMEMBERED_SECONDS = 60  # at most: a start or a swap checks one folder several times in a row
SETTLED_SECONDS = 2  # a write this soon after the last may leave a file's times as they were


def checksums_of(files: Iterable[Path]) -> dict[str, str]:
    """By file name. It has threads of its own, so that no answer waits behind it."""
    largest_first = sorted(files, key=lambda file: -file.stat().st_size)
    with ThreadPoolExecutor(cores(), thread_name_prefix="checksums") as pool:
        digests = pool.map(_checksum, largest_first)
        return dict(sorted(zip((file.name for file in largest_first), digests, strict=True)))


def _checksum(file: Path) -> str:
    status = file.stat()
    if time.time() - status.st_ctime < SETTLED_SECONDS:
        return _digest(file)
    state = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return _remembered(file, state, time.monotonic() // REMEMBERED_SECONDS)


@lru_cache(64)
def _remembered(file: Path, *_: object) -> str:
    return _digest(file)


def _digest(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb", buffering=0) as stream, mmap.mmap(-1, BLOCK_BYTES) as block:
        while size := stream.readinto(block):  # unlike a bytearray, the block goes back to the OS
            digest.update(memoryview(block)[:size])
    return digest.hexdigest()
