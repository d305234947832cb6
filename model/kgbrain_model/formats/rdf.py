"""RDF is parsed in a process of its own, with memory and processor time capped by the file's size.

Entities, prefixes, bases and nesting each let a few bytes stand for many, and a native parser that
runs out of memory or stack takes its process with it. One cap covers them all.
"""

import pickle
import subprocess
import sys

from kgbrain_model.errors import InputError
from kgbrain_model.formats.contents import FileContents

_BASE_BYTES, _BYTES_PER_BYTE = 256 << 20, 50
_BASE_SECONDS, _BYTES_PER_SECOND = 5, 200_000


def read_rdf(text: str, filename: str, syntax: str) -> FileContents:
    """`syntax` is "nt", "ttl" or "rdf"."""
    child = subprocess.run(
        [sys.executable, "-P", "-c", f"from {__name__} import _parse_stdin; _parse_stdin()"],
        input=pickle.dumps((text, filename, syntax)),
        capture_output=True,
        check=False,
    )
    if child.returncode < 0 or b"MemoryError" in child.stderr:
        raise InputError("expands or nests far beyond its size, so it is not read")
    if child.returncode:
        raise RuntimeError(f"the RDF parser failed: {child.stderr.decode(errors='replace')}")
    result: FileContents | InputError = pickle.loads(child.stdout)
    if isinstance(result, InputError):
        raise result
    return result


def _parse_stdin() -> None:
    from kgbrain_model.formats.rdf_graph import parse_rdf

    text, filename, syntax = pickle.load(sys.stdin.buffer)
    _cap_resources(len(text))
    result: FileContents | InputError
    try:
        result = parse_rdf(text, filename, syntax)
    except InputError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)


def _cap_resources(size: int) -> None:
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
