"""Users' data on its way to their estimators, which may want dataframes, text or sparse input."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np

from occamx._convert import as_numbers
from occamx._convert.arrays import missing_objects
from occamx._convert.factors import as_factor
from occamx._convert.tables import align_columns, column_labels, has_names
from occamx._native import core
from occamx._types import Data, IntArray


def as_rows(data: Data, name: str, *, columns: Sequence[Any] | None = None) -> Data:
    """Something that `take_rows` can cut. Only lists of numbers and odd arrays are converted.

    `columns` are the labels of an earlier dataframe, to which this one is matched.
    """
    if hasattr(data, "tocsr"):
        return data if data.format == "csc" else data.tocsr()
    if column_labels(data):
        if not columns:
            return data
        return align_columns(data, tuple(map(str, columns)), name, named=has_names(columns))
    if isinstance(data, list | tuple):
        if (numbers := core.lists.read(data)) is not None:
            return numbers
        cells = np.array(data, dtype=object)
        if all(issubclass(kind, Number | None) for kind in set(map(type, cells.flat))):
            return as_numbers(data, name)
        return cells if cells.ndim > 1 else list(data)
    if not isinstance(data, np.ndarray) and hasattr(data, "__getitem__") and _is_sized(data):
        return data
    array = np.asanyarray(data)
    if array.ndim == 0:
        raise TypeError(f"{name} must hold rows of data, got {type(data).__name__}")
    return as_numbers(array, name) if array.dtype.kind in "biuf" else array


def as_features(data: Data, *, columns: Sequence[Any] | None = None) -> Data:
    """As `as_rows`, and a vector of numbers is one column."""
    X = as_rows(data, "X", columns=columns)
    if isinstance(X, list) or column_labels(X) or hasattr(X, "tocsr"):
        return X
    vector = np.asarray(X)
    return vector[:, np.newaxis] if vector.ndim == 1 and vector.dtype.kind in "biuf" else X


def as_labels(data: Data, name: str, length: int) -> Any:
    """An array of numbers or text with none missing. A table of one column counts as a vector."""
    labels = np.asarray(data)
    if labels.dtype.kind in "biuf":
        labels = as_numbers(data, name)
    elif isinstance(data, list | tuple):  # numpy would spell a NaN among text as "nan"
        labels = np.array(data, dtype=object)
    if labels.ndim == 0 or len(labels) != length:
        raise ValueError(f"{name} has shape {labels.shape}, but X has {length} rows")
    if labels.dtype.kind == "O":
        wrong = missing_objects(labels)
    else:
        wrong = ~np.isfinite(labels) if labels.dtype.kind in "fMm" else np.zeros(1, dtype=bool)
    if wrong.any():
        raise ValueError(f"{name} has a missing or infinite value at row {wrong.nonzero()[0][0]}")
    if labels.dtype.kind == "O":
        if len({isinstance(label, str) for label in labels.flat}) > 1:
            raise TypeError(f"{name} mixes text with other labels")
        labels = np.array(labels.tolist())
    return labels[:, 0] if labels.shape[1:] == (1,) else labels


def is_ordered(labels: Data) -> bool:
    """Whether a categorical column ranks its levels, which an array of them would forget."""
    is_column = len(getattr(labels, "shape", ())) == 1 and not isinstance(labels, np.ndarray)
    return is_column and as_factor(labels, "y").order is not None


def column_names(data: Data) -> tuple[str, ...] | None:
    labels = column_labels(data)
    return tuple(map(str, labels)) if has_names(labels) else None


def count_rows(data: Data) -> int:
    return int(data.shape[0]) if hasattr(data, "shape") else len(data)


def take_rows(data: Data, rows: IntArray) -> Data:
    """A copy of some rows, in the same kind of container."""
    if data is None:
        return None
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    if isinstance(data, np.ndarray):
        # `take` is faster, but would first copy all of an array that is not in row order.
        return data.take(rows, axis=0) if data.flags.c_contiguous else data[rows]
    return data.take(rows) if hasattr(data, "take") else data[rows]


def _is_sized(data: Data) -> bool:
    return hasattr(data, "__len__") and not isinstance(data, str | dict | range)
