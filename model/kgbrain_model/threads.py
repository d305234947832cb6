"""Runs GIL-free work on every core that this process may use."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

MOST_THREADS = 16

_cores_left_free = 0


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(min((allowed or 1) - _cores_left_free, MOST_THREADS), 1)


def leave_a_core_free() -> None:
    """Call it before torch is imported, and before any work in threads."""
    global _cores_left_free
    _cores_left_free = 1
    os.environ.setdefault("OMP_NUM_THREADS", str(cores()))


def in_threads[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` must not call this in turn, since all callers share the threads."""
    return list(_pool().map(work, items))


def meanwhile[Result](work: Callable[[], Result]) -> Future[Result]:
    """Start `work` beside the caller. It is always the same thread, so that its cache is warm."""
    return _helper().submit(work)


@cache
def _helper() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, thread_name_prefix="meanwhile")


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="kernels")
