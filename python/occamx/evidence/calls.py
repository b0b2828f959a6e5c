"""Calls a user's log density on many points: plain or vectorised, here or on joblib's workers."""

from __future__ import annotations

import pickle
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs, wrap_non_picklable_objects
from numpy.typing import NDArray

from occamx._cluster import share
from occamx._runtime import thread_count
from occamx._types import BoolArray, FloatArray

# Fixed, because a matrix product's last bits depend on its shape and `n_jobs` must change none.
_ROWS_PER_CALL = 128

# In a worker: the function of the latest run, so that its data travel once.
_received: dict[str, _Function] = {}


class LikelihoodError(ValueError):
    """The user's function raised, or returned something other than a log density."""


class LogDensity:
    """Evaluates and counts rows of points. Every failure becomes an error that shows its point."""

    def __init__(
        self,
        function: Callable[..., Any],
        label: str,
        names: Sequence[str],
        vectorized: bool,
        n_jobs: int | None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"{label} must be a function, got {function!r}")
        if vectorized not in (True, False):
            raise TypeError(f"vectorized must be True or False, got {vectorized!r}")
        thread_count(n_jobs)  # validates it
        self.label = label
        self.n_calls = 0
        self._function = _Function(function, label, tuple(names), vectorized)
        self._n_workers = effective_n_jobs(n_jobs)
        self._token = uuid.uuid4().hex
        self._payload: Any = None

    def __call__(self, points: FloatArray) -> FloatArray:
        self.n_calls += len(points)
        unit = _ROWS_PER_CALL if self._function.vectorized else 1
        each = unit * -(-len(points) // (unit * self._n_workers))
        if each >= len(points):
            return self._function(points)
        starts = range(0, len(points), each)
        return self._spread([points[row : row + each].tobytes() for row in starts])

    def where(self, possible: BoolArray, points: FloatArray) -> FloatArray:
        """The other points get -inf without a call."""
        if possible.all():
            return self(points)
        values = np.full(len(points), -np.inf)
        if possible.any():
            values[possible] = self(points[possible])
        return values

    def describe(self, point: FloatArray) -> str:
        return self._function.describe(point)

    def _spread(self, parts: list[bytes]) -> FloatArray:
        """The function goes with the first parts, and again only to a worker that lacks it.

        All travels as bytes: Dask scatters arrays, and those are lost if their worker dies.
        """
        results: list[FloatArray | None] = [None] * len(parts)
        parallel = Parallel(self._n_workers, batch_size=1)
        if self._payload is None:
            self._payload = share(pickle.dumps(portable(self._function)))
        elif isinstance(self._payload, bytes):  # a handle is light enough to go with every part
            results = parallel(delayed(_evaluate)(self._token, None, part) for part in parts)
        if missed := [index for index, result in enumerate(results) if result is None]:
            jobs = (delayed(_evaluate)(self._token, self._payload, parts[i]) for i in missed)
            for index, result in zip(missed, parallel(jobs), strict=True):
                results[index] = result
        return np.concatenate([result for result in results if result is not None])


def portable(function: Callable[..., Any]) -> Any:
    """Something that unpickles as `function`, even if that holds a lambda or a closure."""
    return wrap_non_picklable_objects(function, keep_wrapper=False)


def _evaluate(token: str, payload: Any, part: bytes) -> Any:
    function = _received.get(token)
    if function is None:
        if payload is None:
            return None
        if not isinstance(payload, bytes):  # left with one worker, joblib runs jobs in process
            payload = payload.result()
        _received.clear()
        function = _received[token] = pickle.loads(payload)
    return function(np.frombuffer(part).reshape(-1, len(function.names)))


@dataclass(frozen=True)
class _Function:
    function: Callable[..., Any]
    label: str
    names: tuple[str, ...]
    vectorized: bool

    def __call__(self, points: FloatArray) -> FloatArray:
        values = np.empty(len(points))
        # Far out in a prior, overflow to -inf is a right answer; NaN is refused below.
        with np.errstate(all="ignore"):
            for start in range(0, len(points), _ROWS_PER_CALL):
                rows = slice(start, start + _ROWS_PER_CALL)
                values[rows] = self._attempt(points[rows])
        if not values.max() < np.inf:
            row = np.argmin(values < np.inf)
            found = "NaN" if np.isnan(values[row]) else "+inf"
            raise LikelihoodError(
                f"{self.label} returned {found} at {self.describe(points[row])}; "
                "return -inf for a point that is impossible"
            )
        return values

    def _attempt(self, points: FloatArray) -> NDArray[Any]:
        """After a failure, the rows are tried one by one to find which is to blame."""
        try:
            own = points.copy()  # the function may write to its argument
            values = np.asarray(
                self.function(own) if self.vectorized else list(map(self.function, own))
            )
        except Exception as error:
            if len(points) == 1 or self.vectorized:
                self._blame_a_row(points)
                raise LikelihoodError(
                    f"{self.label} raised {error!r} {self._where(points)}"
                ) from error
            return np.concatenate([self._attempt(row[np.newaxis]) for row in points])
        if values.dtype.kind in "fiu" and values.size == len(points) and values.ndim > 0:
            return values.reshape(-1)
        if not self.vectorized:
            self._blame_a_row(points)
            values = values[0, ...]
        found = f"shape {values.shape}" if values.dtype.kind in "fiu" else repr(values.tolist())
        wanted = "one number for each row, as vectorized=True" if self.vectorized else "one number"
        raise LikelihoodError(
            f"{self.label} must return {wanted}, but returned {found:.80} {self._where(points)}"
        )

    def _blame_a_row(self, points: FloatArray) -> None:
        if len(points) > 1:
            for row in points:
                self._attempt(row[np.newaxis])

    def _where(self, points: FloatArray) -> str:
        place = "at" if len(points) == 1 else f"for {len(points)} rows that start with"
        return f"{place} {self.describe(points[0])}"

    def describe(self, point: FloatArray) -> str:
        return ", ".join(map("{}={!r}".format, self.names, point.tolist()))
