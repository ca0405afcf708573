"""Keeps libraries from starting threads of their own beside a pool's, and from hoarding memory."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

SECONDS_WORTH_A_TRIM = 0.2
_lock = threading.Lock()
_holders: list[Any] = []


@lru_cache(maxsize=1)
def _controller(modules_loaded: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is repeated only after an import."""
    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is the process's, so it is lifted when the last of several threads leaves."""
    with _lock:
        first = _holders[0] if _holders else None
        _holders.append(first or _controller(len(sys.modules)).limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            limit = _holders.pop()
            if not _holders:
                limit.restore_original_limits()


def single_threaded_openmp() -> None:
    """The limit is the calling thread's; use it in a pool's threads alone."""
    _controller(len(sys.modules)).limit(limits=1, user_api="openmp")


def return_freed_memory(worked: float) -> None:
    """Return it after so many seconds of work: glibc would keep it for the thread that freed it."""
    if worked > SECONDS_WORTH_A_TRIM and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
