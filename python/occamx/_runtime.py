"""Threads, seeds and progress: what `n_jobs`, `random_state` and `progress` mean everywhere."""

import sys
import time
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from occamx._convert import check_int
from occamx._native import core
from occamx._types import RandomState

_MAX_THREADS = 256
_SECONDS_BEFORE_BAR = 2.0


class ProgressBar:
    """Call it with the fraction done; it draws a bar once the work has proved slow.

    `progress=None` draws only on a terminal or in a notebook, True always and at once, False never.
    """

    def __init__(self, label: str, progress: bool | None) -> None:
        if progress not in (None, True, False):
            raise TypeError(f"progress must be True, False or None, got {progress!r}")
        self._label = label
        self._progress = progress
        self._start = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        if self._progress:
            self(0.0)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __call__(self, fraction: float) -> None:
        if self._bar is not None:
            self._bar.update(min(fraction, 1.0) - self._bar.n)
        elif self._is_due():
            from tqdm.auto import tqdm

            self._bar = tqdm(
                desc=self._label,
                total=1.0,
                initial=min(fraction, 1.0),
                leave=False,
                bar_format="{l_bar}{bar}| {remaining} left",
            )

    def _is_due(self) -> bool:
        if self._progress is not None:
            return self._progress
        return time.monotonic() - self._start > _SECONDS_BEFORE_BAR and (
            "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        )


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every usable core, -2 all but one, and so on."""
    if n_jobs is None:
        return core.usable_cores()
    n_jobs = check_int(n_jobs, "n_jobs", minimum=None)
    if n_jobs == 0:
        raise ValueError("n_jobs cannot be 0: use 1 for one thread, or -1 for every core")
    return min(n_jobs, _MAX_THREADS) if n_jobs > 0 else max(1, core.usable_cores() + 1 + n_jobs)


def workers(n_jobs: int | None, bar: Callable[[float], None] | None = None) -> core.Workers:
    """The handle through which a kernel starts threads, sees Ctrl-C and moves `bar`."""
    return core.Workers(None if n_jobs is None else thread_count(n_jobs), bar)


def kernel_seed(random_state: RandomState) -> int:
    """A 64-bit seed for a kernel's random streams. A generator is advanced by one draw."""
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8), "little")
    try:
        return check_int(random_state, "random_state", minimum=0, maximum=2**64 - 1)
    except TypeError:
        raise TypeError(
            f"random_state must be an int, a numpy Generator or None, got {random_state!r}"
        ) from None
