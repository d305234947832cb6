"""Files and folders that appear whole and durably, or not at all."""

import fcntl
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from kgbrain_model.errors import KgbrainError
from kgbrain_model.folder import sync

PARTIAL = ".partial-"  # begins the name of a draft
_OWN_DRAFT = PARTIAL + "kgbrain-"  # in a folder that others use too
_PRIVATE = 0o600


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to make a folder at, which becomes `target` if the block succeeds."""
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        yield draft
        for path in (*draft.rglob("*"), draft):
            sync(path)
        draft.replace(target)
        sync(target.parent)


@contextmanager
def output(path: Path | None) -> Iterator[BinaryIO]:
    """A command's result: stdout, a device or pipe, or a file that only its owner can read.

    A failure leaves an earlier file as it was.
    """
    try:
        with _opened(path) as stream:
            try:
                yield stream
            except OSError as error:
                if error.filename is None:  # as when a stream fails
                    raise
                raise KgbrainError(f"cannot use {error.filename}: {error.strerror}") from error
            stream.flush()
    except BrokenPipeError:  # the reader has had enough, which typer reports by exit code alone
        raise
    except OSError as error:
        raise KgbrainError(f"cannot write {path or 'stdout'}: {error.strerror}") from error


def set_aside(path: Path) -> Path | None:
    """Adds its time to a file's name, so that another can take its place. None if there is none."""
    if not path.is_file():
        return None
    path = path.resolve()
    written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    kept = path.with_stem(f"{path.stem}-{written:%Y%m%d-%H%M%S}")
    while kept.exists():
        kept = kept.with_stem(f"{kept.stem}+")
    return path.rename(kept)


def remove_abandoned(folder: Path, prefix: str = PARTIAL) -> None:
    """The drafts of processes that have died."""
    for draft in folder.glob(prefix + "*"):
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
            continue
        with suppress(OSError), draft.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()


def _opened(path: Path | None) -> AbstractContextManager[BinaryIO]:
    if path is None:
        return nullcontext(sys.stdout.buffer)
    if path.exists() and not path.is_file():
        return path.open("wb")
    return _private_file(path.resolve())


@contextmanager
def _private_file(target: Path) -> Iterator[BinaryIO]:
    """It has no name until it is whole, so a kill leaves nothing.

    Where the file system cannot do that, the next file in its folder clears the draft away.
    """
    remove_abandoned(target.parent, _OWN_DRAFT)
    draft = target.with_name(_OWN_DRAFT + secrets.token_hex(8))
    try:
        descriptor = os.open(target.parent, os.O_TMPFILE | os.O_WRONLY, _PRIVATE)
    except AttributeError, OSError:
        descriptor = os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, _PRIVATE)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX)
            yield stream
            stream.flush()
            os.fsync(descriptor)
            if not draft.exists():  # with a `dir_fd`, Python calls linkat, which follows the link
                os.link(f"/proc/self/fd/{descriptor}", draft, src_dir_fd=descriptor)
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()
    sync(target.parent)
