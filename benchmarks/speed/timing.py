"""Timings of requests and of commands, and the figures made from them."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable
from http.client import HTTPConnection
from tempfile import TemporaryFile
from typing import NamedTuple, TypeVar

import orjson

from kgbrain_model.threads import cores
from tests.service.processes import KGBRAIN, environment

Figures = dict[str, float]
Item = TypeVar("Item")

EVERY_CORE = {"OMP_NUM_THREADS": str(cores())}


class Finished(NamedTuple):
    seconds: float
    peak_mb: float
    output: bytes


def run(*arguments: object) -> Finished:
    """A kgbrain command, from the start of its process."""
    command, started = [*KGBRAIN, *map(str, arguments)], time.perf_counter()
    with TemporaryFile() as output:
        process = subprocess.Popen(command, env=environment(EVERY_CORE), stdout=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if process.returncode:
            raise SystemExit(f"failed: {' '.join(command)}")
        output.seek(0)
        return Finished(seconds, usage.ru_maxrss / 1024, output.read())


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


def timed(work: Callable[[Item], object], items: Iterable[Item]) -> list[float]:
    seconds = []
    for item in items:
        started = time.perf_counter()
        work(item)
        seconds.append(time.perf_counter() - started)
    return seconds


def spread(name: str, seconds: Iterable[float]) -> Figures:
    ms = sorted(1e3 * one for one in seconds)
    return {f"{name} p50, ms": ms[len(ms) // 2], f"{name} p99, ms": ms[len(ms) * 99 // 100]}
