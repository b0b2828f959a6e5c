"""Reads and rewrites single columns of a user's table, whatever its kind."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamx._convert import as_frame, as_numbers
from occamx._convert.arrays import missing_objects
from occamx._convert.tables import as_cells
from occamx._types import Data, FloatArray
from occamx.ranking.rows import take_rows
from occamx.ranking.times import read_seconds


def read_numbers(data: Data, name: str) -> FloatArray | None:
    """One float64 matrix, if the table holds nothing but numbers."""
    try:
        cells = as_cells(data if hasattr(type(data), "columns") else _dense(data, name), name)
    except TypeError:
        return None
    return cells.astype(np.float64, copy=False)


def read_columns(data: Data, name: str) -> dict[str, NDArray[Any]]:
    """Numbers and times as float64 with NaN for missing; anything else as text, with "" for it."""
    if (frame := as_frame(data)) is not None:
        raw = {str(column.name): column.to_native() for column in frame.iter_columns()}
        if len(raw) < len(frame.columns):
            raise ValueError(
                f"two columns of {name} have names that read the same: {frame.columns}"
            )
    else:
        raw = {f"x{index}": column for index, column in enumerate(_dense(data, name).T)}
    return {label: _read(column, f"column {label!r} of {name}") for label, column in raw.items()}


def with_column(data: Data, index: int, values: FloatArray) -> Data:
    """A copy of the table with other values in one column."""
    if (frame := as_frame(data)) is None:
        array = _dense(data, "X")
        array = array.astype(np.float64 if array.dtype.kind in "biu" else array.dtype)
        array[:, index] = values
        return array.reshape(np.shape(data))
    import narwhals.stable.v2 as nw

    column = nw.new_series(frame.columns[index], values, backend=frame.implementation)
    return frame.with_columns(column).to_native()


def with_column_from(data: Data, index: int, source: Data) -> Data:
    """A copy of the table with one column from another like it, which keeps that column's type."""
    if (frame := as_frame(data)) is None:
        array = _dense(data, "X").copy()
        array[:, index] = _dense(source, "X")[:, index]
        return array.reshape(np.shape(data))
    import narwhals.stable.v2 as nw

    column = nw.maybe_reset_index(nw.from_native(source, eager_only=True))[:, index]
    return nw.maybe_reset_index(frame).with_columns(column).to_native()


def holds_numbers(data: Data, index: int) -> bool:
    """Whether a column's type takes any number, unlike that of dates or of categories."""
    if (frame := as_frame(data)) is not None:
        return frame[:, index].dtype.is_numeric()
    return read_numbers(_dense(take_rows(data, np.arange(1)), "X")[:, index], "X") is not None


def _dense(data: Data, name: str) -> NDArray[Any]:
    array: NDArray[Any] = np.asanyarray(data.toarray() if hasattr(data, "toarray") else data)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must be rows by columns, but has shape {array.shape}")
    return array if array.ndim == 2 else array[:, np.newaxis]


def _read(column: Data, name: str) -> NDArray[Any]:
    try:
        return as_numbers(column, name).astype(np.float64)
    except TypeError:
        if (seconds := read_seconds(column, name)) is not None:
            return seconds
    values = np.asarray(column)
    missing = missing_objects(values)
    return np.where(missing, "", values).astype(str)
