"""Dates and durations as x. Curves are fitted to them in days."""

from __future__ import annotations

import datetime
import math
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from occamx._convert import as_frame, as_times, as_vector, check_positive
from occamx._types import Data, FloatArray

_DAY = np.timedelta64(1, "D")
_MICROSECONDS = 86_400e6  # in a day
_KINDS = {"M": "dates", "m": "durations"}
_ZONED = "dates with a time zone"
_MONTH = 30.436875  # days, on average
_MOST_SLIP = 4  # days, within the month: enough for its last working day, or its middle
_UNITS = {  # in days
    "year": 12 * _MONTH,
    "day": 1.0,
    "hour": 1 / 24,
    "minute": 1 / 1440,
    "second": 1e6 / _MICROSECONDS,
    "millisecond": 1e3 / _MICROSECONDS,
    "microsecond": 1 / _MICROSECONDS,
    "nanosecond": 1e-3 / _MICROSECONDS,
}


class Months(NamedTuple):
    """A monthly grid of dates. Unequal months jitter it, which would hide its aliasing."""

    first: np.datetime64
    """The month numbered 0."""
    numbers: FloatArray
    lags: FloatArray
    """For each number, its date in days since the origin, less its month's start."""

    @classmethod
    def of(cls, days: FloatArray, origin: np.datetime64) -> Months | None:
        """If the dates are at most one a month, and at about the same place in it."""
        for part in (days[:100], days):  # the first spares most other data a sort
            dates = np.unique(part)
            numbers = np.rint(dates / _MONTH)
            if not np.diff(numbers).all():
                return None
        # Some dates keep their distance from the start of the month, and others from its end.
        firsts = origin.astype("M8[M]") + np.arange(2).astype("m8[M]")
        grids = [cls(first, numbers, dates - _starts(first, numbers)) for first in firsts]
        grid = min(grids, key=lambda grid: np.ptp(grid.lags))
        return grid if len(dates) > 1 and np.ptp(grid.lags) <= _MOST_SLIP else None

    def knots(self, near: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The grid around these values: in true days, and in days of equal months."""
        numbers = np.unique(np.unique(np.rint(near / _MONTH))[:, np.newaxis] + [-1, 0, 1])
        lags = np.interp(numbers, self.numbers, self.lags)
        return _starts(self.first, numbers) + lags, numbers * _MONTH


class Timeline(NamedTuple):
    """What x was made of, and so what later values and periods must be made of."""

    kind: str = "numbers"
    origin: np.datetime64 | None = None
    """For dates, the earliest."""
    months: Months | None = None
    """If set, every month counts as equally long."""

    @classmethod
    def of(cls, x: Data) -> tuple[Timeline, FloatArray]:
        """And x as numbers."""
        values, kind = _read(x)
        timeline = cls(kind, values.min() if values.dtype.kind == "M" and len(values) else None)
        return timeline, timeline._measure(values)

    def read(self, x: Data) -> FloatArray:
        """One new value, or several."""
        values, kind = _read(x if hasattr(x, "__len__") and not isinstance(x, str) else [x])
        if kind != self.kind and len(values):
            bare = {"dates": "dates with no time zone"} if _ZONED in (kind, self.kind) else {}
            held, fitted = bare.get(kind, kind), bare.get(self.kind, self.kind)
            raise TypeError(f"x holds {held}, but the curve was fitted to {fitted}")
        days = self._measure(values)
        return np.interp(days, *self.months.knots(days)) if self.months and len(days) else days

    def for_cycles(self, x: FloatArray, period: Any) -> tuple[Timeline, FloatArray, float | None]:
        """With x and the period, which are measured in equal months if both come in months."""
        days = None if period is None else self._read_period(period)
        whole = None if days is None else round(days / _MONTH, 0) * _MONTH
        # The tolerance lets a year be 365 days.
        if self.origin is None or not math.isclose(days or 0, whole or 0, rel_tol=1e-3):
            return self, x, days
        if (months := Months.of(x, self.origin)) is None:
            return self, x, days
        return self._replace(months=months), np.rint(x / _MONTH) * _MONTH, whole

    def _read_period(self, period: Any) -> float:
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

    def describe(self, length: float) -> str:
        """As `duration`, in words."""
        if self.kind == "numbers":
            return f"{length:.6g}"
        if single := [unit for unit, days in _UNITS.items() if math.isclose(days, length)]:
            return f"1 {single[0]}"
        unit = _unit_for(length)
        return f"{length / _UNITS[unit]:.6g} {unit}s"

    def to_draw(
        self, x: FloatArray, name: str, modulo: float | None = None
    ) -> tuple[NDArray[Any], str]:
        """The values and their axis label. Matplotlib has no axis for durations."""
        zone = " UTC" * (self.kind == _ZONED)
        if modulo is not None:
            if self.origin is not None:
                name += f" since {np.datetime_as_string(self.origin, 'auto')}{zone},"
            name += f" modulo {self.describe(modulo)}"
        elif self.origin is not None:
            days = np.interp(x, *self.months.knots(x)[::-1]) if self.months else x
            dates = self.origin.astype("M8[us]") + np.rint(days * _MICROSECONDS).astype("m8[us]")
            return np.asarray(dates), f"{name}, in UTC" if zone else name
        if self.kind == "numbers":
            return x, name
        unit = _unit_for(modulo or np.abs(x).max())
        return x / _UNITS[unit], f"{name}, in {unit}s"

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
        return times, _ZONED if _has_zone(x) else _KINDS[times.dtype.kind]


def _has_zone(times: Data) -> bool:
    if (frame := as_frame(times)) is not None:
        times = frame[:, 0].to_native()
    dtype = getattr(times, "dtype", getattr(times, "type", None))
    if getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None):
        return True
    if (cells := np.asarray(times)).dtype.kind in "Mm":
        return False
    zoned = {
        bool(
            re.search("[T ].*[Z+-]", cell) if isinstance(cell, str) else getattr(cell, "tzinfo", 0)
        )
        for cell in cells.flat
    }
    if len(zoned) > 1:
        raise TypeError("x mixes dates that have a time zone with dates that have none")
    return True in zoned


def _starts(first: np.datetime64, numbers: FloatArray) -> FloatArray:
    """Of the months that many after `first`, in days since its own start."""
    return _in_days((first + numbers.astype("m8[M]")).astype("M8[D]") - first.astype("M8[D]"))


def _unit_for(length: float) -> str:
    return next((unit for unit, days in _UNITS.items() if length >= 2 * days), "nanosecond")


def _in_days(durations: NDArray[Any]) -> FloatArray:
    unit = np.datetime_data(durations.dtype)[0]
    if unit == "generic":
        raise TypeError("a duration needs a unit, as in np.timedelta64(7, 'D')")
    # Months and years have their average length.
    days: FloatArray = (durations.astype("m8[s]") if unit in ("Y", "M") else durations) / _DAY
    return days
