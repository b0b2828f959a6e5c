"""A column of labels to integer codes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from occamx._convert.arrays import as_array, is_missing_object
from occamx._native import core
from occamx._types import BoolArray, Data, IntArray

if TYPE_CHECKING:
    import narwhals.stable.v2 as nw

_SMALL = 4096
_HEAD = 50_000


@dataclass(frozen=True)
class Factor:
    """Row i is `levels[codes[i]]`. Every level occurs.

    `order` is the column's own ranking of its levels, unused ones included, if it declares one.
    """

    codes: IntArray
    levels: tuple[Any, ...]
    order: tuple[Any, ...] | None = None

    def recode(self, levels: tuple[Any, ...], name: str) -> IntArray:
        """The position of each row's label in `levels`."""
        if levels == self.levels:
            return self.codes
        self.check_within(levels, name)
        position = {level: index for index, level in enumerate(levels)}
        return np.array([position[level] for level in self.levels], dtype=np.int64)[self.codes]

    def among(self, rows: BoolArray) -> Factor:
        """Without the levels that only the other rows have; those rows get the first level."""
        present = np.bincount(self.codes[rows], minlength=len(self.levels)) > 0
        codes = np.where(present, present.cumsum() - 1, 0)[self.codes]
        return Factor(codes, tuple(compress(self.levels, present)), self.order)

    def check_within(self, levels: tuple[Any, ...], name: str) -> None:
        """Raise a ValueError that shows a label which is not among `levels`."""
        allowed = set(levels)
        for code, level in enumerate(self.levels):
            if level not in allowed:
                known = ", ".join(map(repr, levels[:10])) + ", ..." * (len(levels) > 10)
                row = (self.codes == code).argmax()
                raise ValueError(f"{name} has {level!r} at row {row}, but its levels are {known}")


def as_factor(column: Data, name: str, *, max_levels: float = math.inf) -> Factor:
    """Labels with none missing. Levels keep a categorical type's order, or else are sorted."""
    codes, found, declared, ordered = _factorize(column, name, max_levels)
    _check_count(len(found), name, max_levels)
    absent = [code for code, level in enumerate(found) if is_missing_object(level)]
    if absent or (codes < 0).any():
        row = np.isin(codes, [-1, *absent]).argmax()
        raise ValueError(f"{name} has a missing value (NaN) at row {row}")
    try:
        rank = None if declared is None else {level: i for i, level in enumerate(declared)}
        levels = tuple(sorted(found, key=None if rank is None else rank.__getitem__))
    except TypeError:
        kinds = sorted({type(level).__name__ for level in found})
        raise TypeError(f"{name} mixes labels of types {' and '.join(kinds)}") from None
    codes = Factor(codes, tuple(found)).recode(levels, name)
    return Factor(codes, levels, tuple(declared) if declared and ordered else None)


def as_labels(data: Data, name: str) -> NDArray[Any]:
    """An array in which numbers beside text stay numbers, and masked cells are None."""
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    array = as_array(data, name)
    if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
        return np.array(data, dtype=object)
    return array


def _check_count(count: int, name: str, max_levels: float) -> None:
    if count > max_levels:
        raise ValueError(
            f"{name} has {count:,} levels, but the limit is {max_levels:,}: "
            "drop it if it names the rows, or treat it as numbers if it holds them"
        )


def _factorize(
    column: Data, name: str, max_levels: float
) -> tuple[IntArray, list[Any], list[Any] | None, bool]:
    """Codes and labels in any order; then the levels as declared, and whether that is a ranking.

    The commonest columns go round narwhals, which takes longer than a small fit.
    """
    library, dtype = type(column).__module__.partition(".")[0], getattr(column, "dtype", None)
    kind = type(dtype).__name__
    cells: Any = getattr(column, "array", column) if library == "pandas" else None
    if library == "pandas" and kind == "CategoricalDtype":
        codes, used = _factorize_array(cells.codes, name)
        declared = column.dtype.categories.tolist()
        found = [declared[code] if code >= 0 else None for code in used]
        return codes, found, declared, bool(column.dtype.ordered)
    if library == "pandas" and kind == "StringDtype":
        codes, labels = cells.factorize()
        return codes, labels.tolist(), None, False
    is_text = (
        kind in ("String", "Categorical", "Enum") if library == "polars" else library == "pyarrow"
    )
    streams = is_text and hasattr(column, "__arrow_c_stream__")
    read = core.labels.of_arrow(column.__arrow_c_stream__()) if streams else None
    if read is not None and library == "polars":
        return *read, column.dtype.categories.to_list() if kind == "Enum" else None, kind == "Enum"
    series = _as_series(column)
    if series is None:
        return *_factorize_array(column, name, max_levels), None, False
    codes, found = read or _factorize_series(series)
    return codes, found, *_declared_levels(series)


def _as_series(column: Data) -> nw.Series[Any] | None:
    """None for what numpy can hold as it is."""
    if isinstance(column, list | tuple) or isinstance(getattr(column, "dtype", None), np.dtype):
        return None
    if str(getattr(column, "type", "")).startswith(("int", "uint", "bool")):  # Arrow's
        return None
    import narwhals.stable.v2 as nw

    found = nw.from_native(column, allow_series=True, pass_through=True)
    if isinstance(found, nw.DataFrame) and found.shape[1] == 1:
        return found[:, 0]
    return found if isinstance(found, nw.Series) else None


def _factorize_array(
    column: Data, name: str, max_levels: float = math.inf
) -> tuple[IntArray, list[Any]]:
    array = as_labels(column, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    if array.dtype.kind in "biuf" and len(array) and 0 <= array.min() <= array.max() < _SMALL:
        # Counting small whole numbers is several times faster than sorting them.
        whole = array.astype(np.int64)
        if array.dtype.kind != "f" or (whole == array).all():
            present = np.bincount(whole) > 0
            codes = whole if present.all() else (np.cumsum(present) - 1)[whole]
            return codes, np.flatnonzero(present).astype(array.dtype).tolist()
    if array.dtype.kind != "O":
        if len(array) > _HEAD:  # finding millions of labels takes seconds
            _check_count(len(np.unique(array[:_HEAD])), f"the start of {name}", max_levels)
        found = np.unique(array)
        _check_count(len(found), name, max_levels)
        labels = list(found) if found.dtype.kind in "Mm" else found.tolist()
        return np.searchsorted(found, array), labels
    return core.labels.of_objects(array)


def _factorize_series(series: nw.Series[Any]) -> tuple[IntArray, list[Any]]:
    import narwhals.stable.v2 as nw

    if series.implementation.is_pandas():
        codes, found = series.to_native().factorize()
        return codes, found.tolist()
    if series.dtype.is_numeric() or series.dtype in (nw.Boolean, nw.Object):
        return _factorize_array(series.to_numpy(), series.name)
    if series.null_count():
        return -series.is_null().to_numpy().astype(np.int64), []
    found = series.unique().to_list()
    codes = series.replace_strict(found, range(len(found)), return_dtype=nw.Int64)
    return codes.to_numpy(), found


def _declared_levels(series: nw.Series[Any]) -> tuple[list[Any] | None, bool]:
    """The levels in the order that the user gave them, and whether that order is a ranking."""
    import narwhals.stable.v2 as nw

    if series.dtype not in (nw.Categorical, nw.Enum):
        return None, False
    if series.implementation.is_polars() and series.dtype == nw.Categorical:
        return None, False  # before polars 1.32, it passed the order of appearance off as a ranking
    ordered = nw.is_ordered_categorical(series)
    if ordered or series.implementation.is_pandas():
        return series.cat.get_categories().to_list(), ordered
    return None, False
