"""Timings of requests and of commands, and the figures made from them."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from http.client import HTTPConnection
from typing import NamedTuple

import orjson

from tests.service.processes import KGBRAIN, environment

Figures = dict[str, float]

DEFAULTS = {"OMP_NUM_THREADS": None, "KGBRAIN_TEXT_MODEL": None}  # which the tests override
# Linux counts a parent's memory into its child's peak, so the parent must be a small one.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.check_call(sys.argv[1:])
print("", time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Finished(NamedTuple):
    seconds: float
    peak_mb: float
    output: bytes


def run(*arguments: object, env: Mapping[str, str | None] = {}) -> Finished:
    """A kgbrain command, from the start of its process."""
    command = [*KGBRAIN, *map(str, arguments)]
    done = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *command],
        env=environment({**DEFAULTS, **env}),
        stdout=subprocess.PIPE,
    )
    if done.returncode:
        raise SystemExit(f"failed: {' '.join(command)}")
    output, seconds, peak_kb = done.stdout.rsplit(b" ", 2)
    return Finished(float(seconds), int(peak_kb) / 1024, output)


def call(connection: HTTPConnection, path: str, body: object = None) -> float:
    """Seconds for one request, which is a GET if there is no body."""
    data = body if body is None or isinstance(body, bytes) else orjson.dumps(body)
    started = time.perf_counter()
    method = "GET" if body is None else "POST"
    connection.request(method, path, data, {"Content-Type": "application/json"})
    response = connection.getresponse()
    reply = response.read()
    if response.status >= 300:
        raise SystemExit(f"{path}: {response.status} {reply[:200]!r}")
    return time.perf_counter() - started


def timed[Item](work: Callable[[Item], object], items: Iterable[Item]) -> list[float]:
    seconds = []
    for item in items:
        started = time.perf_counter()
        work(item)
        seconds.append(time.perf_counter() - started)
    return seconds


def spread(name: str, seconds: Iterable[float]) -> Figures:
    ms = sorted(1e3 * one for one in seconds)
    return {f"{name} p50, ms": ms[len(ms) // 2], f"{name} p99, ms": ms[len(ms) * 99 // 100]}
