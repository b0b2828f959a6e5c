"""Fills the columns of each dataframe library in that library's own types.

narwhals would serve all three, but it refuses repeated labels, loses pandas' nullable dtypes, and
takes ten times as long on a short column as the filling does.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamx._convert import as_numbers
from occamx._types import BoolArray
from occamx.impute.filler import Filler, refuse_rounded_integers


class PandasColumn:
    def __init__(self, series: Any, name: str) -> None:
        self.name, self.native, self._dtype = name, series, series.dtype
        self.is_float = self._dtype.kind == "f"
        self.is_double = self._dtype.type is np.float64
        self.is_number = self._dtype.kind in "biuf" or self._dtype.type is np.object_

    @property
    def cells(self) -> Any:
        return self.native.array

    def missing(self) -> BoolArray | None:
        if isinstance(self._dtype, np.dtype) and self._dtype.kind in "biu":
            return None
        return missing if (missing := np.asarray(self.cells.isna())).any() else None

    def take(self, rows: NDArray[Any]) -> Any:
        return self.cells.take(rows)

    def with_values(self, values: NDArray[Any], *, complete: bool) -> Any:
        if not self.is_float:
            return values
        if isinstance(self._dtype, np.dtype):
            return values.astype(self._dtype, copy=False)
        return type(self.native)(values, dtype=self._dtype, copy=False).array

    def for_frame(self, values: Any) -> Any:
        """New values, or for None a copy of the old, in a form whose dtype a DataFrame keeps."""
        if values is None:
            is_numpy = isinstance(self._dtype, np.dtype)
            values = (self.native.to_numpy() if is_numpy else self.cells).copy()
        if values.dtype.kind == "O":
            return type(self.native)(values, self.native.index, values.dtype, copy=False)
        return values


class PolarsColumn:
    """Both null and NaN are missing, and an unfilled cell stays whichever it was."""

    def __init__(self, series: Any, name: str) -> None:
        self.name, self._label = name, series.name
        self.native = self.cells = series.alias("")  # polars reads names such as "^a$" as patterns
        self.is_float = (dtype := series.dtype).is_float()
        self.is_double = dtype == sys.modules["polars"].Float64
        self.is_number = self.is_float or dtype.is_numeric() or dtype.to_python() is bool

    def missing(self) -> BoolArray | None:
        return as_numbers(self.native.is_null(), self.name) if self.native.has_nulls() else None

    def take(self, rows: NDArray[Any]) -> Any:
        return self.native[rows].alias(self._label)

    def with_values(self, values: NDArray[Any], *, complete: bool) -> Any:
        series = self.native
        filled = type(series)("", values)
        if self.is_float and filled.dtype != series.dtype:
            filled = filled.cast(series.dtype)
        if not complete:
            filled = filled.zip_with(filled.is_not_nan(), series.cast(filled.dtype))
        return filled.alias(self._label)


class ArrowColumn:
    """As `PolarsColumn`, for an array or a chunked array."""

    def __init__(self, array: Any, name: str) -> None:
        self.name, self.native = name, array
        self._arrow, kind = sys.modules["pyarrow"], array.type
        types = self._arrow.types
        self.is_float = types.is_floating(kind)
        self.is_double = types.is_float64(kind)
        tests = (types.is_floating, types.is_integer, types.is_boolean, types.is_decimal)
        self.is_number = any(test(kind) for test in tests)

    @property
    def cells(self) -> Any:
        return self.native.to_pylist()

    def missing(self) -> BoolArray | None:
        cells = self.native
        if self._arrow.types.is_dictionary(cells.type):  # whose nulls may be among its values
            cells = cells.cast(cells.type.value_type)
        return as_numbers(cells.is_null(), self.name) if cells.null_count else None

    def take(self, rows: NDArray[Any]) -> Any:
        return self.native.take(rows)

    def with_values(self, values: NDArray[Any], *, complete: bool) -> Any:
        nulls = None if complete else self.missing()
        filled = self._arrow.array(values, mask=None if nulls is None else nulls & np.isnan(values))
        if self.is_float and filled.type != self.native.type:
            filled = filled.cast(self.native.type)
        is_chunked = isinstance(self.native, self._arrow.ChunkedArray)
        return self._arrow.chunked_array([filled]) if is_chunked else filled


Column = PandasColumn | PolarsColumn | ArrowColumn


def fill_columns(columns: Sequence[Column], filler: Filler, axis: int) -> Iterator[tuple[int, Any]]:
    """The position and new values of each column that may have changed."""
    if axis == 0 and columns:
        # One large allocation gets huge pages, which makes it much cheaper than many small ones.
        shape = sum(column.is_double for column in columns), len(columns[0].native)
        spaces = iter(np.empty(shape))
        for position, column in enumerate(columns):
            filled = fill_column(column, filler, next(spaces) if column.is_double else None)
            if filled is not None:
                yield position, filled
    elif columns:
        values = np.array([_numbers(column) for column in columns], dtype=np.float64)
        filled = filler.fill(values, 0, "a")
        for j in np.flatnonzero(np.isnan(values).any(axis=1)).tolist():
            yield j, columns[j].with_values(filled[j], complete=filler.complete)


def fill_column(column: Column, filler: Filler, space: NDArray[Any] | None = None) -> Any:
    """The column's new values, or None if it has no gaps."""
    if not column.is_float:
        if (missing := column.missing()) is None:
            return None
        if filler.k == 1:
            return column.take(filler.donors(missing, column.name))
    filled = filler.fill(_numbers(column), 0, column.name, space=space)
    return column.with_values(filled, complete=filler.complete)


def _numbers(column: Column) -> NDArray[Any]:
    if not column.is_number:
        raise TypeError(
            f"{column.name} is not numeric, so it can be filled only with k=1 and axis=0"
        )
    values = as_numbers(column.native, column.name)
    if column.is_float and values.dtype == np.float32:
        return values
    values = values.astype(np.float64, copy=False)
    if not column.is_float:
        refuse_rounded_integers(values, lambda: list(column.cells), column.name)
    return values
