"""Matrices and dataframes to numpy, with their column names."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from occamx._convert.arrays import as_numbers, describe_invalid, first_invalid
from occamx._types import Data

if TYPE_CHECKING:
    import narwhals.stable.v2 as nw


@dataclass(frozen=True)
class Table:
    """Numeric columns in any memory order. Columns that came unnamed are x0, x1, ..."""

    values: NDArray[Any]
    names: tuple[str, ...]
    named: bool


def as_frame(data: Data) -> nw.DataFrame[Any] | None:
    """A narwhals view of a pandas, polars or Arrow table; None for anything else."""
    if isinstance(data, np.ndarray | list | tuple):
        return None
    import narwhals.stable.v2 as nw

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
) -> Table:
    """A finite float64 matrix with at least one row. A vector is one column.

    `columns` is what an earlier fit saw: a dataframe is then matched by name, in any order, and
    anything else by width. Give only the width if the fit's columns were unnamed.
    """
    table = _from_plain_frame(data)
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
    if (position := first_invalid(values, allow_missing=allow_missing)) is not None:
        row, column = position
        problem = describe_invalid(values[position])
        raise ValueError(f"{name} has {problem} in column {names[column]!r}, row {row}")
    return Table(values, names, table.named)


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


def frame_numbers(frame: nw.DataFrame[Any], name: str) -> NDArray[Any]:
    """All of a frame's columns as one matrix, or an error naming one that is not numeric."""
    if (table := _from_plain_frame(frame.to_native())) is not None:
        return table.values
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
    if isinstance(columns, tuple) and _has_names(frame.columns):
        frame = match_columns(frame, columns, name)
    return _labelled(frame_numbers(frame, name), frame.columns)


def _from_plain_frame(data: Data) -> Table | None:
    """A pandas or polars frame of ordinary numbers, in a fifth of the time that narwhals takes."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(data, pandas.DataFrame) and data.columns.is_unique:
        if all(isinstance(each, np.dtype) and each.kind in "iuf" for each in set(data.dtypes)):
            return _labelled(as_numbers(data.to_numpy(), "the table"), data.columns.tolist())
    elif polars and isinstance(data, polars.DataFrame):
        plain = all(each.is_integer() or each.is_float() for each in set(data.dtypes))
        return _labelled(data.to_numpy(), data.columns) if plain else None
    return None


def _labelled(values: NDArray[Any], labels: Sequence[Any]) -> Table:
    return Table(values, tuple(map(str, labels)), _has_names(labels))


def _has_names(labels: Sequence[Any]) -> bool:
    return any(isinstance(label, str) for label in labels)
