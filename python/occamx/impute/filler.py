"""The search of `ring` and `nearest`, on numpy arrays."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamx._convert import as_numbers, as_times, check_int
from occamx._convert.lanes import as_lanes, check_axis, is_column_major
from occamx._native import core
from occamx._runtime import workers
from occamx._types import BoolArray, Data, IntArray
from occamx._warnings import warn

_NO_LIMIT = 2**62
_EXACT_INTEGERS = 2.0**53


class Filler:
    """One call's options, checked once and applied to any number of arrays."""

    def __init__(
        self,
        k: int,
        max_gap: int | None,
        n_jobs: int | None,
        *,
        ends_join: bool,
        times: Data = None,
    ) -> None:
        self.k = check_int(k, "k", minimum=1)
        self._max_gap = _NO_LIMIT if max_gap is None else check_int(max_gap, "max_gap")
        self.complete = max_gap is None
        """Whether every cell so far is known to have been filled."""
        self._ends_join = ends_join
        self._workers = workers(n_jobs)
        self._times = None if times is None else _as_positions(times)
        self._order = None
        if self._times is not None and (self._times[1:] < self._times[:-1]).any():
            self._order = np.argsort(self._times, kind="stable")
            self._times = self._times[self._order]

    def fill_numbers(self, data: Data, axis: int, name: str) -> NDArray[Any]:
        """A filled copy of a list or array."""
        values = as_numbers(data, name)
        axis = check_axis(axis, values, name)
        if values.dtype.kind != "f":
            self._check_length(values.shape[axis])
            return values.copy(order="K")
        if not (isinstance(data, np.ndarray) and data.dtype.kind == "f"):
            refuse_rounded_integers(values, lambda: np.ma.asarray(data, object).compressed(), name)
        if values.dtype.char in "fd":
            return self.fill(values, axis, name)
        filled = self.fill(values.astype(np.float64), axis, name)
        return np.where(np.isnan(values), filled.astype(values.dtype), values)

    def donors(self, missing: BoolArray, name: str) -> IntArray:
        """For k = 1, the row that each row takes its value from: itself, unless it is filled."""
        rows = np.arange(len(missing))
        donors = self.fill(np.where(missing, np.nan, rows), 0, name)
        return np.where(np.isnan(donors), rows, donors).astype(np.int64)

    def fill(
        self,
        values: NDArray[Any],
        axis: int,
        name: str,
        labels: Sequence[Any] | None = None,
        space: NDArray[Any] | None = None,
    ) -> NDArray[Any]:
        """A filled copy of a float32 or float64 array.

        `labels` name a matrix's lanes. `space` is a vector that the result may be written to.
        """
        self._check_length(values.shape[axis])
        if is_column_major(values):
            return self.fill(values.T, values.ndim - 1 - axis, name, labels).T
        if self._order is not None:
            values = values.take(self._order, axis)
        filled = np.empty(values.shape, values.dtype) if space is None else space
        empty_lane, undefined_mean = core.ring.fill(
            as_lanes(values, axis),
            filled,
            self.k,
            self._max_gap,
            self._ends_join,
            self._times,
            self._workers,
        )
        self.complete &= not (empty_lane or undefined_mean)
        if empty_lane:
            warn(f"{name} has no observed value{_empty_lanes(values, axis, labels)} to fill from")
        if undefined_mean:
            warn(f"cells of {name} stay missing where their donors include both inf and -inf")
        if self._order is not None:
            as_lanes(values, axis)[:, self._order] = as_lanes(filled, axis)  # `values` is our copy
            return values
        return filled

    def _check_length(self, length: int) -> None:
        if self._times is not None and len(self._times) != length:
            raise ValueError(f"times has {len(self._times)} values, but there are {length} cells")


def refuse_rounded_integers(
    floats: NDArray[Any], originals: Callable[[], Iterable[Any]], name: str
) -> None:
    """Raise if turning integers into `floats` changed one. The slow check is rarely needed."""
    if (np.abs(floats) >= _EXACT_INTEGERS).any():
        for value in originals():
            if isinstance(value, Integral) and float(value) != int(value):
                raise ValueError(
                    f"{name} holds the integer {value}, which float64 would round; "
                    "an integer Series filled with k=1 keeps it exact"
                )


def _as_positions(times: Data) -> NDArray[Any]:
    """int64 where that is exact, since nanosecond timestamps do not fit a float64."""
    positions = as_times(times, "times")
    if positions.dtype in ("datetime64[M]", "datetime64[Y]"):
        positions = positions.astype("datetime64[D]")  # months differ in length
    if positions.dtype == np.uint64:
        positions = positions ^ np.uint64(2**63)  # shifts them into int64, in the same order
    return np.ascontiguousarray(positions, np.float64 if positions.dtype.kind == "f" else np.int64)


def _empty_lanes(values: NDArray[Any], axis: int, labels: Sequence[Any] | None) -> str:
    empty = np.isnan(values).all(axis)
    if values.ndim != 2:
        return "" if values.ndim == 1 else f" in {empty.sum()} of its lanes"
    names = [j if labels is None else labels[j] for j in np.flatnonzero(empty).tolist()]
    return f" at {', '.join(map(repr, names[:10]))}{', ...' * (len(names) > 10)}"
