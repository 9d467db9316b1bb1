"""Threads for independent jobs: at most four unless asked, and never nested with those of BLAS."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from inferlab.core.errors import require_whole

T = TypeVar("T")
R = TypeVar("R")

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0
_own = threading.local()


def threads(jobs: int | None = None) -> int:
    """How many threads to use when the caller asked for `jobs`."""
    if jobs is None:
        return min(4, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    require_whole("jobs", jobs, 1)
    return jobs


@cache
def _controller() -> Any:
    return ThreadpoolController()


@contextmanager
def single_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is global, so the last holder to leave is the one that lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@contextmanager
def pool(executor: Executor | None = None, jobs: int | None = None) -> Iterator[Executor]:
    """The caller's executor, or threads of our own. Each calling thread keeps its own, with their scratch memory."""
    with single_blas():
        if executor is None:
            key = os.getpid(), threads(jobs)
            if getattr(_own, "key", None) != key:
                _own.key, _own.pool = key, ThreadPoolExecutor(key[1], thread_name_prefix="inferlab")
        yield executor or _own.pool


def run_all(
    function: Callable[[T], R], items: Iterable[T], executor: Executor | None = None, jobs: int | None = None
) -> list[R]:
    """[function(item) for item in items], in parallel."""
    with pool(executor, jobs) as workers:
        return list(workers.map(function, items))
