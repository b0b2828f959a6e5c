"""Bounds on parameters, and the map that removes them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from occamx._types import FloatArray

_TINY, _HUGE = 1e-300, 1e300


def open_interval(lower: FloatArray, upper: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The extreme values that a user's function is shown: never a bound itself."""
    least = np.maximum(np.nextafter(lower, np.inf), lower + _TINY)
    most = np.minimum(np.nextafter(upper, -np.inf), upper - _TINY)
    return np.maximum(least, -_HUGE), np.minimum(most, _HUGE)


class Bounds:
    """Takes the log of the distance from one bound, or the logit between two."""

    def __init__(self, bounds: Any, names: Sequence[str]) -> None:
        pairs = _pairs(bounds, names)
        self._names = names
        self._lower, self._upper = np.transpose(list(map(_check_pair, pairs, names)))
        bounded = np.isfinite(self._lower) | np.isfinite(self._upper)
        self._bounded: list[int] = np.flatnonzero(bounded).tolist()

    def remove(self, points: FloatArray) -> FloatArray:
        """Refuses a point on or beyond a bound. Without bounds, `points` itself is returned."""
        free = points.copy() if self._bounded else points
        for j in self._bounded:
            column, lower, upper = points[..., j], self._lower[j], self._upper[j]
            if (wrong := (column <= lower) | (column >= upper)).any():
                raise ValueError(
                    f"draws of {self._names[j]!r} must lie strictly between its bounds {lower:g} "
                    f"and {upper:g}, but one is {column[wrong][0]}"
                )
            above = np.log(column - lower) if lower > -math.inf else 0
            free[..., j] = above - (np.log(upper - column) if upper < math.inf else 0)
        return free

    def restore(self, free: FloatArray) -> FloatArray:
        if not self._bounded:
            return free
        points = free.copy()
        with np.errstate(over="ignore"):
            for j in self._bounded:
                column, lower, upper = free[:, j], self._lower[j], self._upper[j]
                if upper == math.inf:
                    points[:, j] = lower + np.exp(column)
                elif lower == -math.inf:
                    points[:, j] = upper - np.exp(-column)
                else:
                    gap = (upper - lower) / (1 + np.exp(np.abs(column)))
                    points[:, j] = np.where(column < 0, lower + gap, upper - gap)
        return points.clip(*open_interval(self._lower, self._upper), out=points)

    def log_jacobians(self, free: FloatArray) -> FloatArray:
        """Of `restore`, for each row."""
        logs = np.zeros(len(free))
        for j in self._bounded:
            column, width = free[:, j], self._upper[j] - self._lower[j]
            if width < math.inf:
                logs += math.log(width) - np.abs(column) - 2 * np.log1p(np.exp(-np.abs(column)))
            else:
                logs += column if self._upper[j] == math.inf else -column
        return logs


def _pairs(bounds: Any, names: Sequence[str]) -> Sequence[Any]:
    """One for each name. An array-valued parameter's entry serves all its elements."""
    if bounds is None:
        return [None] * len(names)
    if not isinstance(bounds, Mapping):
        if not hasattr(bounds, "__len__") or len(bounds) != len(names):
            raise ValueError(
                f"bounds must map names to (lower, upper), or list {len(names)} such pairs"
            )
        return list(bounds)
    given = {str(name): pair for name, pair in bounds.items()}
    stems = [name.partition("[")[0] for name in names]
    if unknown := sorted(given.keys() - {*names, *stems}):
        raise ValueError(f"bounds names {unknown[0]!r}, but the parameters are {list(names)}")
    return [given.get(name, given.get(stem)) for name, stem in zip(names, stems, strict=True)]


def _check_pair(pair: Any, name: str) -> tuple[float, float]:
    rule = f"the bounds of {name!r} must be (lower, upper), in order, with None for no bound"
    try:
        lower, upper = (None, None) if pair is None else pair
        lower = -math.inf if lower is None else float(lower)
        upper = math.inf if upper is None else float(upper)
    except (TypeError, ValueError):
        raise ValueError(f"{rule}; got {pair!r}") from None
    if not lower < upper:
        raise ValueError(f"{rule}; got {pair!r}")
    return lower, upper
