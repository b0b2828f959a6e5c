"""Dates and durations as x. Curves are fitted to them in days."""

from __future__ import annotations

import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from occamx._convert import as_times, as_vector, check_positive
from occamx._types import Data, FloatArray

_DAY = np.timedelta64(1, "D")
_MICROSECONDS = 86_400e6  # in a day
_KINDS = {"M": "dates", "m": "durations"}


class Timeline(NamedTuple):
    """What x was made of, and so what later values and periods must be made of."""

    kind: str = "numbers"
    origin: np.datetime64 | None = None
    """For dates, the earliest."""

    @classmethod
    def of(cls, x: Data) -> tuple[Timeline, FloatArray]:
        """And x as numbers."""
        values, kind = _read(x)
        timeline = cls(kind, values.min() if kind == "dates" and len(values) else None)
        return timeline, timeline._measure(values)

    def read(self, x: Data) -> FloatArray:
        """One new value, or several."""
        values, kind = _read(x if hasattr(x, "__len__") and not isinstance(x, str) else [x])
        if kind != self.kind and len(values):
            raise TypeError(f"x holds {kind}, but the curve was fitted to {self.kind}")
        return self._measure(values)

    def read_period(self, period: Any) -> float:
        is_duration = isinstance(period, datetime.timedelta | np.timedelta64)
        if is_duration == (self.kind == "numbers"):
            wanted = "a number" if is_duration else "a duration, such as np.timedelta64(7, 'D')"
            raise TypeError(f"x holds {self.kind}, so period must be {wanted}; got {period!r}")
        if is_duration:
            period = float(_in_days(as_times([period], "period"))[0])
        return check_positive(period, "period")

    def duration(self, length: float) -> Any:
        """A difference of two numbers, as one of two values of x."""
        if self.kind == "numbers":
            return length
        if length < 1e-3:
            return np.timedelta64(round(length * _MICROSECONDS * 1000), "ns")
        return np.timedelta64(round(length * _MICROSECONDS), "us")

    def to_draw(self, x: FloatArray) -> NDArray[Any]:
        """Dates again, or else the numbers: matplotlib has no axis for durations."""
        if self.origin is None:
            return x
        return np.asarray(self.origin.astype("M8[us]") + (x * _MICROSECONDS).astype("m8[us]"))

    def _measure(self, values: NDArray[Any]) -> FloatArray:
        if values.dtype.kind == "f":
            return values
        if self.origin is None:
            return _in_days(values)
        # Whole days go apart: a difference in nanoseconds overflows at 292 years.
        days, first = values.astype("M8[D]"), self.origin.astype("M8[D]")
        return _in_days(days - first) + _in_days((values - days) - (self.origin - first))


def _read(x: Data) -> tuple[NDArray[Any], str]:
    try:
        return as_vector(x, "x"), "numbers"
    except TypeError:
        times = as_times(x, "x")
        return times, _KINDS[times.dtype.kind]


def _in_days(durations: NDArray[Any]) -> FloatArray:
    unit = np.datetime_data(durations.dtype)[0]
    if unit == "generic":
        raise TypeError("a duration needs a unit, as in np.timedelta64(7, 'D')")
    # Months and years have their average length.
    days: FloatArray = (durations.astype("m8[s]") if unit in ("Y", "M") else durations) / _DAY
    return days
