"""Times in the forms that tables hold them, beyond those of `as_times`."""

import datetime
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamx._convert import as_times
from occamx._convert.arrays import missing_objects
from occamx._convert.factors import as_factor
from occamx._types import Data, FloatArray
from occamx.ranking.rows import is_ordered

# Only a year that comes first leaves no doubt which is the month and which the day.
_DATE = re.compile(r"(\d{4})[-/](\d\d?)(?:[-/](\d\d?)([ T].+)?)?")
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])")


def read_order(data: Data, name: str, length: int) -> NDArray[Any]:
    """What puts rows in order of time. Text may be a bare year, or an ordered category."""
    try:
        return _read_times(data, name, length, years=True)
    except ValueError:
        if not is_ordered(data):
            raise
    return as_times(as_factor(data, name).codes, name, length=length)


def read_seconds(column: Data, name: str) -> FloatArray | None:
    """Dates or durations in seconds, with NaN for missing; None if the column holds others."""
    present: Any = slice(None)
    try:
        times = as_times(column, name)
    except (TypeError, ValueError):
        values = np.asarray(column)
        present = ~missing_objects(values)
        try:
            times = _read_times(values[present], name, None, years=False)
        except (TypeError, ValueError):
            return None
    seconds = np.full(len(column), np.nan)
    if len(times):
        times = times - np.datetime64(0, "s") if times.dtype.kind == "M" else in_fixed_units(times)
        seconds[present] = times / np.timedelta64(1, "s")
    return seconds


def in_fixed_units(times: NDArray[Any]) -> NDArray[Any]:
    """Milliseconds or finer, which every dataframe takes; a month or a year has its mean length."""
    unit = np.datetime_data(times.dtype)[0]
    return times if unit in ("us", "ns") else times.astype(f"{times.dtype.kind}8[ms]")


def _read_times(data: Data, name: str, length: int | None, *, years: bool) -> NDArray[Any]:
    try:
        return as_times(data, name, length=length)
    except (TypeError, ValueError):
        cells = np.asarray(data, dtype=object).ravel()
        if not len(cells) or _standard(cells[0], years) is cells[0]:
            raise
    return as_times([_standard(cell, years) for cell in cells], name, length=length)


def _standard(cell: Any, years: bool) -> Any:
    if isinstance(cell, datetime.time):
        return datetime.datetime.combine(datetime.date.min, cell, None) - datetime.datetime.min
    if not isinstance(cell, str):
        return cell
    if date := _DATE.fullmatch(cell):
        return f"{date[1]}-{date[2]:0>2}-{date[3] or 1:0>2}{date[4] or ''}"
    if quarter := _QUARTER.fullmatch(cell):
        return f"{quarter[1]}-{3 * int(quarter[2]) - 2:02}-01"
    return f"{cell}-01-01" if years and len(cell) == 4 and cell.isdigit() else cell
