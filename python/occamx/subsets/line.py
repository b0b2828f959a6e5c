"""A fitted linear function of the user's table."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from occamx._native import core
from occamx._runtime import thread_count
from occamx._types import Data, FloatArray

Encode: TypeAlias = Callable[..., FloatArray]
"""From a table and its name to a design, as `Encoder.encode`."""


class Line(NamedTuple):
    """level + (x - centre) @ slopes: centring first keeps large offsets from costing digits."""

    centre: FloatArray
    slopes: FloatArray
    level: float
    has_dummies: bool

    def predict(self, X: Data, encode: Encode, n_jobs: int | None = None) -> FloatArray:
        """The kernel declines what needs encoding, and what is not finite."""
        centre, slopes, level, has_dummies = self
        threads = None if n_jobs is None else thread_count(n_jobs)
        found = None if has_dummies else core.linear.predict(X, centre, slopes, level, threads)
        if found is None:
            x = encode(X, "X", check_finite=False)
            found = core.linear.predict(x, centre, slopes, level, threads)
        if found is None:
            encode(X, "X")  # names a cell that is not finite
            raise ValueError("X has values so large that the linear predictor overflows")
        return found
