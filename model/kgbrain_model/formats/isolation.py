"""Reading in a process of its own, which can neither stall this one nor take it down."""

import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress

from kgbrain_model.errors import InputError
from kgbrain_model.formats.contents import FileContents

_BASE_BYTES, _BYTES_PER_BYTE = 256 << 20, 12
_BASE_SECONDS, _BYTES_PER_SECOND = 5, 200_000
_TOO_LARGE = "expands or nests far beyond its size, or does not fit in memory, so it is not read"


def read_in_child(read: Callable[[], FileContents]) -> FileContents:
    """Both ways, pickle works through the pipe in small frames, and frees the GIL at each."""
    result: FileContents | Exception | None = None
    with subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread's buffer counts as memory
    ) as child:
        assert child.stdin
        assert child.stdout
        with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):  # the child has died
            with child.stdin:
                pickle.dump(read, child.stdin, pickle.HIGHEST_PROTOCOL)
            result = pickle.load(child.stdout)
    if isinstance(result, Exception):
        raise result
    if result is not None:
        return result
    if child.returncode < 0:
        raise InputError(_TOO_LARGE)
    raise RuntimeError(f"the process that reads the file ended with status {child.returncode}")


def cap_resources(size: int) -> None:
    """Limits this process to what a file of `size` bytes can need.

    In RDF, entities, prefixes, bases and nesting each let a few bytes stand for many, and a native
    parser that runs out of memory or stack takes its process with it. One cap covers them all.
    """
    if sys.platform == "win32":
        return
    import resource

    caps = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: _BASE_SECONDS + size // _BYTES_PER_SECOND}
    if sys.platform == "linux":  # macOS does not enforce it
        caps[resource.RLIMIT_DATA] = _BASE_BYTES + _BYTES_PER_BYTE * size
    for kind, cap in caps.items():
        hard = resource.getrlimit(kind)[1]
        if hard == resource.RLIM_INFINITY or cap < hard:
            resource.setrlimit(kind, (cap, cap))


def _serve() -> None:
    result: FileContents | Exception
    try:
        result = pickle.load(sys.stdin.buffer)()
    except InputError as error:
        result = error
    except MemoryError:
        result = InputError(_TOO_LARGE)
    except Exception:
        result = RuntimeError(f"reading the file failed: {traceback.format_exc()}")
    pickler = pickle.Pickler(sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
    pickler.fast = True  # no memo of every name
    pickler.dump(result)
