"""Files and folders that appear whole and durably, or not at all."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from kgbrain_model.errors import KgbrainError
from kgbrain_model.folder import sync


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to make a file or folder at, which becomes `target` if the block succeeds."""
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if target.is_file():
            shutil.copymode(target, draft)
        for path in (*draft.rglob("*"), draft):
            sync(path)
        draft.replace(target)
        sync(target.parent)


@contextmanager
def output(path: Path | None) -> Iterator[BinaryIO]:
    """A command's result: stdout, a device or pipe, or a file that a failure leaves as it was."""
    try:
        if path is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif path.exists() and not path.is_file():
            with path.open("wb") as stream:
                yield stream
        else:
            with replacing(path.resolve()) as draft, draft.open("wb") as stream:
                yield stream
    except BrokenPipeError:  # the reader has had enough, which typer reports by exit code alone
        raise
    except OSError as error:
        raise KgbrainError(f"cannot write {path or 'stdout'}: {error.strerror}") from error
