"""`ring` and `nearest` on Series and dataframes, which keep their kind, labels and dtypes."""

from collections.abc import Iterator, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies
from numpy.typing import NDArray

from occamx._convert import as_frame, as_numbers, check_int
from occamx._types import BoolArray, Data, IntArray
from occamx.impute.filler import Filler, refuse_rounded_integers

# Below this many rows, handling columns one by one costs more than copying them into a matrix.
_SHORT_FRAME = 1 << 14


class _PandasColumn:
    """pandas is handled natively: narwhals refuses repeated labels, and loses nullable dtypes."""

    def __init__(self, series: Any, name: str) -> None:
        self.name = name
        self.original = series.array
        self.is_float = series.dtype.kind == "f"
        self.is_number = series.dtype.kind in "biuf" or series.dtype == object
        self.native = series

    def missing(self) -> BoolArray:
        return np.asarray(self.original.isna())

    def take(self, rows: IntArray) -> Any:
        return self.original.take(rows)

    def with_values(self, values: NDArray[Any]) -> Any:
        if not self.is_float:
            return values
        if isinstance(self.native.dtype, np.dtype):
            return values.astype(self.native.dtype, copy=False)
        return type(self.native)(values, dtype=self.native.dtype, copy=False).array


class _ArrowColumn:
    """A polars or Arrow column, in which both null and NaN are missing."""

    def __init__(self, series: Any, name: str) -> None:
        self.name = name
        self.original = series
        self.is_float = series.dtype.is_float()
        self.is_number = series.dtype.is_numeric() or series.dtype == nw.Boolean
        self.native = series.to_native()

    def missing(self) -> BoolArray:
        return np.asarray(self.original.is_null().to_numpy())

    def take(self, rows: IntArray) -> Any:
        return self.original[rows]

    def with_values(self, values: NDArray[Any]) -> Any:
        series = self.original
        dtype = series.dtype if self.is_float else nw.Float64()
        filled = nw.new_series(series.name, values, backend=series.implementation).cast(dtype)
        if series.null_count() and np.isnan(values).any():  # an unfilled null stays null
            return filled.zip_with(~filled.is_nan(), series.cast(dtype))
        return filled


_Column = _PandasColumn | _ArrowColumn


def fill_labelled(data: Data, filler: Filler, axis: int) -> Any:
    """A filled Series or dataframe, or None if `data` is neither."""
    if dependencies.is_pandas_dataframe(data):
        return _fill_pandas(data, filler, _frame_axis(axis))
    if dependencies.is_pandas_series(data):
        check_int(axis, "axis", minimum=-1, maximum=0)
        filled = _fill_column(_PandasColumn(data, "a"), filler)
        if filled is None:
            return data.copy()
        series = type(data)(filled, data.index, filled.dtype, data.name, copy=False)
        return series.__finalize__(data)
    if dependencies.is_polars_dataframe(data):
        return _fill_polars(data, filler, _frame_axis(axis))
    if (arrow := dependencies.get_pyarrow()) and isinstance(data, arrow.Array):
        return fill_labelled(arrow.chunked_array([data]), filler, axis).combine_chunks()
    if arrow and isinstance(data, arrow.RecordBatch):
        table = fill_labelled(arrow.table(data), filler, axis)
        return arrow.record_batch([each.combine_chunks() for each in table.columns], table.schema)

    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.Series):
        check_int(axis, "axis", minimum=-1, maximum=0)
        filled = _fill_column(_ArrowColumn(wrapped, "a"), filler)
        return (wrapped[:] if filled is None else filled).to_native()
    frame = as_frame(data)
    return None if frame is None else _fill_frame(frame, filler, _frame_axis(axis))


def _fill_frame(frame: Any, filler: Filler, axis: int) -> Any:
    columns = [_ArrowColumn(each, f"column {each.name!r}") for each in frame.iter_columns()]
    changed = [each for _, each in _fill_columns(columns, filler, axis)]
    return (frame.with_columns(changed) if changed else frame.clone()).to_native()


def _frame_axis(axis: int) -> int:
    return check_int(axis, "axis", minimum=-2, maximum=1) % 2


def _fill_pandas(frame: Any, filler: Filler, axis: int) -> Any:
    floats = _float_columns(list(frame.dtypes), (np.dtype(np.float64), np.dtype(np.float32)))
    if floats and len(floats) == frame.shape[1]:
        labels = frame.index if axis else frame.columns
        filled = filler.fill(frame.to_numpy(), axis, "a", labels)
        return type(frame)(filled, frame.index, frame.columns, copy=False).__finalize__(frame)
    if _gains_by_splitting(floats, len(frame), axis):
        others = np.setdiff1d(range(frame.shape[1]), floats)
        parts = [_fill_pandas(frame.iloc[:, part], filler, axis) for part in (floats, others)]
        joined = dependencies.get_pandas().concat(parts, axis=1)
        joined = joined.iloc[:, np.argsort(np.r_[floats, others])]
        return joined.set_axis(frame.columns, axis=1).__finalize__(frame)
    columns = [_PandasColumn(series, f"column {label!r}") for label, series in frame.items()]
    result = frame.copy()
    for position, values in _fill_columns(columns, filler, axis):
        series = type(columns[position].native)(values, frame.index, values.dtype, copy=False)
        result.isetitem(position, series)
    return result


def _float_columns(dtypes: list[Any], float_types: tuple[Any, ...]) -> list[int]:
    """The positions of the columns that have the commonest of these types."""
    return max(
        ([j for j, each in enumerate(dtypes) if each == one] for one in float_types), key=len
    )


def _gains_by_splitting(floats: list[int], rows: int, axis: int) -> bool:
    return axis == 0 and len(floats) >= 8 and rows < _SHORT_FRAME


def _fill_polars(frame: Any, filler: Filler, axis: int) -> Any:
    polars = dependencies.get_polars()
    floats = _float_columns(frame.dtypes, (polars.Float64, polars.Float32))
    if floats and len(floats) == frame.width:
        return _fill_uniform_polars(frame, filler, axis)
    if _gains_by_splitting(floats, len(frame), axis):
        block = _fill_uniform_polars(frame[:, floats], filler, axis)
        return block.hstack(_fill_polars(frame.drop(block.columns), filler, axis))[frame.columns]
    return _fill_frame(as_frame(frame), filler, axis)


def _fill_uniform_polars(frame: Any, filler: Filler, axis: int) -> Any:
    values = frame.fill_null(np.nan).to_numpy()  # twice as fast as converting the nulls
    filled = filler.fill(values, axis, "a", None if axis else frame.columns)
    result = type(frame)(dict(zip(frame.columns, filled.T, strict=True)))
    unfilled = [frame.columns[j] for j in np.flatnonzero(np.isnan(filled).any(axis=0))]
    nulls = [result[name].zip_with(result[name].is_not_nan(), frame[name]) for name in unfilled]
    return result.with_columns(nulls) if nulls else result


def _fill_columns(
    columns: Sequence[_Column], filler: Filler, axis: int
) -> Iterator[tuple[int, Any]]:
    """The position and new values of each column that may have changed."""
    if axis == 0:
        for position, column in enumerate(columns):
            if (filled := _fill_column(column, filler)) is not None:
                yield position, filled
    elif columns:
        values = np.array([_numbers(column) for column in columns], dtype=np.float64)
        filled = filler.fill(values, 0, "a")
        for position in np.flatnonzero(np.isnan(values).any(axis=1)).tolist():
            yield position, columns[position].with_values(filled[position])


def _fill_column(column: _Column, filler: Filler) -> Any:
    """The column's new values, or None if it has no gaps."""
    if not column.is_float:
        missing = column.missing()
        if not missing.any():
            return None
        if filler.k == 1:
            return column.take(filler.donors(missing, column.name))
    return column.with_values(filler.fill(_numbers(column), 0, column.name))


def _numbers(column: _Column) -> NDArray[Any]:
    if not column.is_number:
        raise TypeError(
            f"{column.name} is not numeric, so it can be filled only with k=1 and axis=0"
        )
    values = as_numbers(column.native, column.name)
    if column.is_float and values.dtype == np.float32:
        return values
    values = values.astype(np.float64, copy=False)
    if not column.is_float:
        refuse_rounded_integers(values, lambda: list(column.original), column.name)
    return values
