"""`ring` and `nearest` on Series and dataframes, which keep their kind, labels and dtypes."""

import sys
from typing import Any

import numpy as np

from occamx._convert import as_frame, as_numbers, check_int
from occamx._types import Data
from occamx.impute.columns import (
    ArrowColumn,
    PandasColumn,
    PolarsColumn,
    fill_column,
    fill_columns,
)
from occamx.impute.filler import Filler

# Below this many rows, handling columns one by one costs more than copying them into a matrix.
_SHORT_FRAME = 1 << 14


def fill_labelled(data: Data, filler: Filler, axis: int) -> Any:
    """A filled Series or dataframe, or None if `data` is neither."""
    for library, kinds, fill, dimensions in _KINDS:
        module = sys.modules.get(library)
        if module and isinstance(data, tuple(getattr(module, kind) for kind in kinds)):
            axis = check_int(axis, "axis", minimum=-dimensions, maximum=dimensions - 1)
            return fill(data, filler, axis % dimensions)
    as_frame(data)  # refuses a lazy table
    return None


def _fill_pandas_series(series: Any, filler: Filler, axis: int) -> Any:
    filled = fill_column(PandasColumn(series, "a"), filler)
    if filled is None:
        return series.copy()
    result = type(series)(filled, series.index, filled.dtype, series.name, copy=False)
    return result.__finalize__(series)


def _fill_polars_series(series: Any, filler: Filler, axis: int) -> Any:
    filled = fill_column(PolarsColumn(series, "a"), filler)
    return series.clone() if filled is None else filled


def _fill_arrow_array(array: Any, filler: Filler, axis: int) -> Any:
    filled = fill_column(ArrowColumn(array, "a"), filler)
    return array[:] if filled is None else filled


def _fill_pandas(frame: Any, filler: Filler, axis: int) -> Any:
    floats = _float_columns(list(frame.dtypes), (np.dtype(np.float64), np.dtype(np.float32)))
    if floats and len(floats) == frame.shape[1]:
        labels = frame.index if axis else frame.columns
        filled = filler.fill(frame.to_numpy(), axis, "a", labels)
        return type(frame)(filled, frame.index, frame.columns, copy=False).__finalize__(frame)
    if _gains_by_splitting(floats, len(frame), axis):
        others = sorted(set(range(frame.shape[1])) - set(floats))
        parts = [_fill_pandas(frame.take(part, axis=1), filler, axis) for part in (floats, others)]
        joined = sys.modules["pandas"].concat(parts, axis=1)
        joined = joined.take(np.argsort([*floats, *others]), axis=1)
        return joined.set_axis(frame.columns, axis=1).__finalize__(frame)
    columns = [PandasColumn(series, f"column {label!r}") for label, series in frame.items()]
    changed = dict(fill_columns(columns, filler, axis))
    arrays = {j: column.for_frame(changed.get(j)) for j, column in enumerate(columns)}
    result = type(frame)(arrays, frame.index, copy=False)
    result.columns = frame.columns
    return result.__finalize__(frame)


def _float_columns(dtypes: list[Any], float_types: tuple[Any, ...]) -> list[int]:
    """The positions of the columns that have the commonest of these types."""
    return max(
        ([j for j, each in enumerate(dtypes) if each == one] for one in float_types), key=len
    )


def _gains_by_splitting(floats: list[int], rows: int, axis: int) -> bool:
    return axis == 0 and len(floats) >= 8 and rows < _SHORT_FRAME


def _fill_polars(frame: Any, filler: Filler, axis: int) -> Any:
    polars = sys.modules["polars"]
    floats = _float_columns(frame.dtypes, (polars.Float64, polars.Float32))
    if floats and len(floats) == frame.width:
        filled = filler.fill(as_numbers(frame, "a"), axis, "a", None if axis else frame.columns)
        if filler.complete:
            return type(frame)(filled, frame.columns, orient="row")
        pairs = zip(frame.get_columns(), filled.T, strict=True)
        return type(frame)([PolarsColumn(a, "a").with_values(b, complete=False) for a, b in pairs])
    series = frame.get_columns()
    others = list(range(frame.width))
    if _gains_by_splitting(floats, len(frame), axis):
        block = _fill_polars(type(frame)({series[j].name: series[j] for j in floats}), filler, axis)
        for position, filled in zip(floats, block.get_columns(), strict=True):
            series[position] = filled
        others = sorted(set(others) - set(floats))
    columns = [PolarsColumn(series[j], f"column {series[j].name!r}") for j in others]
    for position, filled in fill_columns(columns, filler, axis):
        series[others[position]] = filled
    return type(frame)(dict(zip(frame.columns, series, strict=True)))


def _fill_arrow(table: Any, filler: Filler, axis: int) -> Any:
    arrays, fields = table.columns, list(table.schema)
    labelled = zip(arrays, table.column_names, strict=True)
    columns = [ArrowColumn(array, f"column {label!r}") for array, label in labelled]
    if columns and all(column.is_double for column in columns):
        block = filler.fill(as_numbers(table, "a"), axis, "a", None if axis else table.column_names)
        pairs = zip(columns, block.T, strict=True)
        arrays = [column.with_values(values, complete=filler.complete) for column, values in pairs]
    else:
        for position, filled in fill_columns(columns, filler, axis):
            arrays[position], fields[position] = filled, fields[position].with_type(filled.type)
    metadata = dict(table.schema.metadata or {})
    if fields != list(table.schema):  # pandas would turn the new floats back into integers
        metadata.pop(b"pandas", None)
    schema = sys.modules["pyarrow"].schema(fields, metadata or None)
    return type(table).from_arrays(arrays, schema=schema)


_KINDS = (
    ("pandas", ["DataFrame"], _fill_pandas, 2),
    ("pandas", ["Series"], _fill_pandas_series, 1),
    ("polars", ["DataFrame"], _fill_polars, 2),
    ("polars", ["Series"], _fill_polars_series, 1),
    ("pyarrow", ["Table", "RecordBatch"], _fill_arrow, 2),
    ("pyarrow", ["Array", "ChunkedArray"], _fill_arrow_array, 1),
)
