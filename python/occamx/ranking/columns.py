"""Reads and rewrites single columns of a user's table, whatever its kind."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamx._convert import as_frame, as_numbers, as_times
from occamx._convert.arrays import is_missing_object
from occamx._types import Data, FloatArray


def read_columns(data: Data, name: str) -> dict[str, NDArray[Any]]:
    """Numbers and times as float64 with NaN for missing; anything else as text, with "" for it."""
    if (frame := as_frame(data)) is not None:
        raw = {str(column.name): column.to_native() for column in frame.iter_columns()}
    else:
        array = np.asanyarray(data.toarray() if hasattr(data, "toarray") else data)
        if array.ndim not in (1, 2):
            raise ValueError(f"{name} must be rows by columns, but has shape {array.shape}")
        raw = {f"x{index}": column for index, column in enumerate(np.atleast_2d(array.T))}
    return {label: _read(column, f"column {label!r} of {name}") for label, column in raw.items()}


def with_column(data: Data, index: int, values: FloatArray) -> Data:
    """A copy of the table with other values in one column."""
    if (frame := as_frame(data)) is None:
        array = np.array(data.toarray() if hasattr(data, "toarray") else data)
        array = array.astype(np.float64) if array.dtype.kind in "biu" else array
        np.atleast_2d(array.T)[index] = values
        return array
    import narwhals.stable.v2 as nw

    column = nw.new_series(frame.columns[index], values, backend=frame.implementation)
    return frame.with_columns(column).to_native()


def _read(column: Data, name: str) -> NDArray[Any]:
    try:
        return as_numbers(column, name).astype(np.float64)
    except TypeError:
        values = np.asarray(column)
    present = ~np.frompyfunc(is_missing_object, 1, 1)(values).astype(bool)
    try:
        times = as_times(values[present], name)
    except (TypeError, ValueError):
        return np.where(present, values, "").astype(str)
    origin = np.datetime64(0, "s") if times.dtype.kind == "M" else np.timedelta64(0, "s")
    seconds = np.full(len(values), np.nan)
    seconds[present] = (times - origin) / np.timedelta64(1, "s")
    return seconds
