"""Matrices and dataframes to numpy, with their column names."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from occamx._convert.arrays import as_numbers, describe_invalid, first_invalid, from_arrow
from occamx._types import Data

if TYPE_CHECKING:
    import narwhals.stable.v2 as nw


class Table(NamedTuple):
    """Numeric columns in any memory order. Columns that came unnamed are x0, x1, ..."""

    values: NDArray[Any]
    names: tuple[str, ...]
    named: bool


def as_frame(data: Data) -> nw.DataFrame[Any] | None:
    """A narwhals view of a pandas, polars or Arrow table; None for anything else."""
    if not hasattr(type(data), "columns"):
        return None
    import narwhals.stable.v2 as nw

    if (arrow := sys.modules.get("pyarrow")) and isinstance(data, arrow.RecordBatch):
        data = arrow.table(data)
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("a lazy table must be collected first")
    return frame if isinstance(frame, nw.DataFrame) else None


def as_table(
    data: Data,
    name: str,
    *,
    columns: tuple[str, ...] | int | None = None,
    allow_missing: bool = False,
    keep_float32: bool = False,
    check_finite: bool = True,
) -> Table:
    """A finite float64 matrix with at least one row. A vector is one column.

    `columns` is what an earlier fit saw: a dataframe is then matched by name, in any order, and
    anything else by width. Give only the width if the fit's columns were unnamed.
    A caller whose kernel reads every cell anyway can decline `check_finite`.
    """
    table = plain_table(data)
    if table is None or (table.named and isinstance(columns, tuple) and table.names != columns):
        frame = as_frame(data)
        table = _from_array(data, name) if frame is None else _from_frame(frame, name, columns)
    values, names = table.values, table.names

    width = len(columns) if isinstance(columns, tuple) else columns
    if width is not None and values.shape[1] != width:
        raise ValueError(f"{name} has {values.shape[1]} columns, but {width} were expected")
    if len(values) == 0:
        raise ValueError(f"{name} has no rows")
    if not (keep_float32 and values.dtype == np.float32):
        values = values.astype(np.float64, copy=False)
    if check_finite:
        refuse_invalid(values, names, name, allow_missing=allow_missing)
    return Table(values, names, table.named)


def refuse_invalid(
    values: NDArray[Any], names: Sequence[str], name: str, *, allow_missing: bool = False
) -> None:
    """Raise a ValueError that shows the first cell which is not finite."""
    if position := first_invalid(values, allow_missing=allow_missing):
        row, column = position
        problem = describe_invalid(values[position])
        raise ValueError(f"{name} has {problem} in column {names[column]!r}, row {row}")


def column_labels(data: Data) -> list[Any]:
    """Those of a dataframe; empty for anything else."""
    if type(data).__name__ == "DataFrame" and hasattr(data, "to_numpy"):  # faster than narwhals
        labels = data.columns if isinstance(data.columns, list) else data.columns.tolist()
        if len(set(labels)) == len(labels):
            return labels
    frame = as_frame(data)
    return [] if frame is None else frame.columns


def align_columns(data: Data, names: tuple[str, ...], name: str, *, named: bool) -> Data:
    """A dataframe with its columns in the order of earlier ones, which were text if `named`."""
    labels = column_labels(data)
    if tuple(map(str, labels)) == names:
        return data
    if named and has_names(labels) and (frame := as_frame(data)) is not None:
        return match_columns(frame, names, name).to_native()
    return in_order(data, names)


def in_order(data: Data, names: Sequence[str]) -> Data:
    """A pandas frame with its columns back in the order of `names`, if it has just those.

    Labels that are not text, such as years, need not match those seen before, as they may be mere
    positions. But where they do match, they say which column is which.
    """
    if not (hasattr(type(data), "columns") and hasattr(type(data), "iloc")):
        return data
    labels = data.columns.tolist()
    position = {str(label): index for index, label in enumerate(labels)}
    if has_names(labels) or len(labels) != len(names) or position.keys() != set(names):
        return data
    return data if tuple(position) == tuple(names) else data.take([*map(position.get, names)], 1)


def check_width(found: int, expected: int, estimator: str) -> None:
    """Refuse new rows of another width, in the words that scikit-learn's checks demand."""
    if found != expected:
        raise ValueError(
            f"X has {found} features, but {estimator} is expecting {expected} features as input"
        )


def match_columns(
    frame: nw.DataFrame[Any], expected: tuple[str, ...], name: str
) -> nw.DataFrame[Any]:
    """The frame with its columns in the expected order, or an error naming the differences."""
    position = {str(label): index for index, label in enumerate(frame.columns)}
    if tuple(position) == expected:
        return frame
    differences = {
        "missing": [label for label in expected if label not in position],
        "unexpected": sorted(position.keys() - set(expected)),
    }
    if any(differences.values()):
        detail = "; ".join(f"{kind} {labels}" for kind, labels in differences.items() if labels)
        raise ValueError(f"the columns of {name} differ from those seen before: {detail}")
    return frame[:, [position[label] for label in expected]]


def as_cells(data: Data, name: str) -> NDArray[Any]:
    """As `as_numbers`, but the error for a dataframe names the column that is not numeric."""
    if (table := plain_table(data)) is not None:
        return table.values
    if (frame := as_frame(data)) is None:
        return as_numbers(data, name)
    columns = [
        as_numbers(column.to_native(), f"column {column.name!r} of {name}")
        for column in frame.iter_columns()
    ]
    return np.array(columns).reshape(frame.shape[::-1]).T


def _from_array(data: Data, name: str) -> Table:
    values = as_numbers(data, name)
    if values.ndim == 1:
        values = values[:, np.newaxis]
        if isinstance(label := getattr(data, "name", None), str) and label:
            return Table(values, (label,), named=True)
    if values.ndim != 2:
        raise ValueError(f"{name} must be rows by columns, but has shape {values.shape}")
    return Table(values, _default_names(values.shape[1]), named=False)


@lru_cache(maxsize=8)
def _default_names(width: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(width))


def _from_frame(
    frame: nw.DataFrame[Any], name: str, columns: tuple[str, ...] | int | None
) -> Table:
    if isinstance(columns, tuple) and has_names(frame.columns):
        frame = match_columns(frame, columns, name)
    return _labelled(as_cells(frame.to_native(), name), frame.columns)


def plain_table(data: Data) -> Table | None:
    """A dataframe of plain numbers, in a tenth of the time that going column by column takes."""
    if type(data) is np.ndarray or not hasattr(type(data), "columns"):
        return None
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        values, labels = _from_pandas(data), data.columns.tolist()
    elif (values := from_arrow(data)) is not None:
        labels = getattr(data, "column_names", None) or data.columns
    if values is None or len(set(labels)) < len(labels):
        return None
    return _labelled(values, labels)


def _from_pandas(frame: Any) -> NDArray[Any] | None:
    dtypes = set(frame.dtypes.to_numpy())
    if not dtypes or any(each.kind not in "biuf" for each in dtypes):
        return None
    if all(isinstance(each, np.dtype) for each in dtypes):
        return as_numbers(frame.to_numpy(np.result_type(*dtypes)), "the table")
    nullable = np.float32 if all(each.type is np.float32 for each in dtypes) else np.float64
    return np.asarray(frame.to_numpy(nullable, na_value=np.nan))


def _labelled(values: NDArray[Any], labels: Sequence[Any]) -> Table:
    return Table(values, tuple(map(str, labels)), has_names(labels))


def has_names(labels: Sequence[Any]) -> bool:
    return any(isinstance(label, str) for label in labels)
