"""The old and the new table, as two matrices whose columns mean the same."""

from dataclasses import dataclass, replace
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from occamx._convert.tables import column_labels
from occamx._types import BoolArray, Data, FloatArray
from occamx.ranking.columns import read_columns, read_numbers
from occamx.ranking.rows import as_rows, count_rows

MAX_CELLS = 2_000_000_000
MAX_COLUMNS = 100_000
_FLOAT32 = ("float32", "float", "float[pyarrow]")  # the last two are Arrow's names


@dataclass(frozen=True)
class Tables:
    """A column that is not `ordered` holds a number for each category."""

    names: tuple[str, ...]
    old: FloatArray
    new: FloatArray
    ordered: BoolArray


def read_tables(X: Data, X_new: Data, name: str) -> Tables:
    """`name` is what the user calls `X_new`."""
    X = as_rows(X, "X")
    X_new = as_rows(X_new, name, columns=column_labels(X))
    _check_shapes(X, X_new, name)
    tables = _read(X, X_new, name)
    # Rounding would otherwise part every tie between a table and its own float32 copy.
    coarse = (_is_float32(X) != _is_float32(X_new)) & tables.ordered
    if not coarse.any():
        return tables
    with np.errstate(over="ignore"):
        old, new = (np.where(coarse, a.astype(np.float32), a) for a in (tables.old, tables.new))
    return replace(tables, old=old, new=new)


def _is_float32(data: Data) -> BoolArray:
    """For each column, or for all."""
    if not hasattr(type(data), "columns"):
        return np.array(getattr(data, "dtype", None) == np.float32)
    types = list(data.dtypes if hasattr(type(data), "dtypes") else data.schema.types)
    single = {each: str(each).lower() in _FLOAT32 for each in set(types)}
    return np.array([single[each] for each in types])


def _read(X: Data, X_new: Data, name: str) -> Tables:
    if (old := read_numbers(X, "X")) is not None and (new := read_numbers(X_new, name)) is not None:
        names = column_labels(X) or [f"x{index}" for index in range(old.shape[1])]
        return Tables(tuple(map(str, names)), old, new, np.ones(len(names), dtype=bool))

    columns, others = read_columns(X, "X"), read_columns(X_new, name).values()
    old, new = (np.empty((count_rows(table), len(columns)), order="F") for table in (X, X_new))
    ordered = np.empty(len(columns), dtype=bool)
    for index, (label, *parts) in enumerate(zip(columns, columns.values(), others, strict=True)):
        ordered[index] = all(part.dtype.kind == "f" for part in parts)
        if not ordered[index]:
            parts = [np.array(_number_categories(_as_text(part, label, name))) for part in parts]
        old[:, index], new[:, index] = parts
    return Tables(tuple(columns), old, new, ordered)


def _check_shapes(X: Data, X_new: Data, name: str) -> None:
    (old, width), (new, new_width) = (
        (count_rows(table), (*getattr(table, "shape", (0,)), 1)[1]) for table in (X, X_new)
    )
    if width != new_width or not width:
        raise ValueError(f"{name} has {new_width} columns, and X has {width}")
    if min(old, new) < 2:
        raise ValueError(f"X and {name} need at least 2 rows each, but have {old} and {new}")
    if width > MAX_COLUMNS or (old + new) * width > MAX_CELLS:
        raise ValueError(
            f"X and {name} can have {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells between them,"
            f" but have {old + new:,} rows of {width:,}"
        )


def _as_text(column: NDArray[Any], label: str, name: str) -> NDArray[Any]:
    """A column with nothing in it reads as numbers, but matches text just as well."""
    if column.dtype.kind != "f":
        return column
    if not np.isnan(column).all():
        raise TypeError(f"column {label!r} holds numbers in one of X and {name}, text in the other")
    return np.full(len(column), "")


def _number_categories(column: NDArray[Any]) -> list[int]:
    """By a checksum, which knows nothing of the table that a row came from."""
    return [crc32(text.encode(errors="surrogatepass")) for text in column.tolist()]
