"""Matrices and dataframes to numpy, with their column names."""

from __future__ import annotations

from dataclasses import dataclass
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
    frame = as_frame(data)
    if frame is None:
        values = as_numbers(data, name)
        label = getattr(data, "name", None) if values.ndim == 1 else None
        if values.ndim == 1:
            values = values[:, np.newaxis]
        if values.ndim != 2:
            raise ValueError(f"{name} must be rows by columns, but has shape {values.shape}")
        named = isinstance(label, str) and label != ""
        names = (str(label),) if named else tuple(f"x{j}" for j in range(values.shape[1]))
    else:
        named = any(isinstance(label, str) for label in frame.columns)
        if named and isinstance(columns, tuple):
            frame = match_columns(frame, columns, name)
        values, names = frame_numbers(frame, name), tuple(map(str, frame.columns))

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
    return Table(values, names, named)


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
    native = frame.to_native()
    if frame.implementation.is_pandas():
        plain = all(dtype.kind in "iuf" for dtype in set(native.dtypes))
    else:
        plain = all(dtype.is_integer() or dtype.is_float() for dtype in frame.schema.values())
    if plain and (values := np.asarray(native)).dtype.kind != "O":
        return as_numbers(values, name)
    columns = [
        as_numbers(column.to_native(), f"column {column.name!r} of {name}")
        for column in frame.iter_columns()
    ]
    return np.array(columns).reshape(frame.shape[::-1]).T
