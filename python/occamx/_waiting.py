"""Ctrl-C during numpy's linear algebra, which does not look for it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Result = TypeVar("_Result")
_SLOW_SIZE = 700


def interruptibly(size: int, work: Callable[[], _Result]) -> _Result:
    """Run work on large matrices in a thread, which Ctrl-C leaves to finish unheeded."""
    if size < _SLOW_SIZE:
        return work()
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future.result()
