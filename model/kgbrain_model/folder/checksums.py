"""SHA-256 of a folder's files."""

import hashlib
import mmap
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kgbrain_model.threads import cores

# Each block waits for the GIL twice, and `hashlib.file_digest`'s are too small for a busy service.
BLOCK_BYTES = 4 << 20


def checksums_of(files: Iterable[Path]) -> dict[str, str]:
    """By file name. It has threads of its own, so that no answer waits behind it."""
    largest_first = sorted(files, key=lambda file: -file.stat().st_size)
    with ThreadPoolExecutor(cores(), thread_name_prefix="checksums") as pool:
        digests = pool.map(_checksum, largest_first)
        return dict(sorted(zip((file.name for file in largest_first), digests, strict=True)))


def _checksum(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb", buffering=0) as stream, mmap.mmap(-1, BLOCK_BYTES) as block:
        while size := stream.readinto(block):  # unlike a bytearray, the block goes back to the OS
            digest.update(memoryview(block)[:size])
    return digest.hexdigest()
