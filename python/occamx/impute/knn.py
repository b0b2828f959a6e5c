"""Fill each missing cell from the most similar rows, behind scikit-learn's interface."""

from collections.abc import Callable
from itertools import zip_longest
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from occamx._convert import Table, as_numbers, as_table, check_bool, check_choice, check_int
from occamx._convert.arrays import is_missing_object
from occamx._runtime import ProgressBar, workers
from occamx._types import BoolArray, Data, FloatArray
from occamx._warnings import warn
from occamx.impute.donors import (
    Donors,
    custom_weights,
    inverse_distance,
    row_blocks,
    weighted_mean,
    weighted_median,
)

_STRATEGIES = {"mean": weighted_mean, "median": weighted_median}
_NAMED_COLUMNS = 5
_CELLS_THAT_REPAY_A_SCREEN = 10_000


class _Fills(NamedTuple):
    missing: BoolArray
    wanted: BoolArray
    """The missing cells of the columns that have donors."""
    values: FloatArray
    """One for each wanted cell, row by row."""


class KNNImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fill each missing cell from the nearest rows that have its column.

    A drop-in for scikit-learn's KNNImputer. The search is exact, whatever the offsets of the
    columns, and ties go to the earlier row. A cell that no row can fill gets its column's mean (or
    median), with an OccamWarning. Single precision is kept.

    Args:
        missing_values: A number that marks missing cells. NaN, null and masked always do.
        n_neighbors: How many donors to combine; all that there are, if fewer.
        weights: "uniform", "distance" (its inverse), or a function of a cells x donors array of
            distances.
        metric: "nan_euclidean", or a slow Python function `f(row, row, *, missing_values)`.
        copy: If False, `transform` fills a writable float array in place.
        add_indicator: Append a 0/1 column for each column that had gaps during `fit`.
        keep_empty_features: What becomes of a column that `fit` saw no value of. None leaves it as
            it is, with an OccamWarning; False drops it; True sets it to zero.
        strategy: Combine the donors by their "mean" or their "median".
        scale: Measure distances in standard deviations, so that no column rules by its unit.
        n_jobs: Threads; every core by default. The result does not depend on it.
        progress: Whether to show a bar; by default only for slow work on a terminal.

    >>> ox.impute.KNNImputer(n_neighbors=2).fit_transform([[0, 10], [1, 20], [9, 90], [2, None]])
    array([[ 0., 10.],
           [ 1., 20.],
           [ 9., 90.],
           [ 2., 15.]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        missing_values: Any = np.nan,
        weights: str | Callable[[FloatArray], Data] | None = "uniform",
        metric: str | Callable[..., float] = "nan_euclidean",
        copy: bool = True,
        add_indicator: bool = False,
        keep_empty_features: bool | None = None,
        strategy: str = "mean",
        scale: bool = False,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.missing_values = missing_values
        self.weights = weights
        self.metric = metric
        self.copy = copy
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features
        self.strategy = strategy
        self.scale = scale
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Data, y: Data = None) -> Self:
        """Keep a copy of the rows of `X` as donors. `y` is ignored."""
        self._fit(X, _read(X))
        return self

    def transform(self, X: Data) -> Any:
        """`X` with its gaps filled from the rows that `fit` saw."""
        if not hasattr(self, "_donors"):
            check_is_fitted(self)
        self._check_parameters()
        table = _read(X)
        if (table.names, table.named) != self._columns:
            self._check_columns(X, table)
        return self._assemble(table, self._find_fills(table))

    def fit_transform(self, X: Data, y: Data = None) -> Any:
        """`X` with its gaps filled from its own rows. `y` is ignored."""
        table = _read(X)
        self._fit(X, table)
        return self._assemble(table, self._find_fills(table))

    def get_feature_names_out(self, input_features: Data = None) -> NDArray[np.object_]:
        """The names of the output columns, indicators included."""
        names = super().get_feature_names_out(input_features)
        kept = np.delete(names, self._empty) if self._drops_empty() else names
        marked = [] if self.indicator_ is None else names[self.indicator_.features_]
        return np.array([*kept, *(f"missingindicator_{name}" for name in marked)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_parameters(self) -> None:
        check_int(self.n_neighbors, "n_neighbors", minimum=1)
        check_choice(self.strategy, "strategy", _STRATEGIES)
        if not (callable(self.weights) or self.weights is None):
            check_choice(self.weights, "weights", ("uniform", "distance"))
        if not callable(self.metric):
            check_choice(self.metric, "metric", ("nan_euclidean",))
        marker = self.missing_values
        if not (isinstance(marker, float | Real) or is_missing_object(marker) is True):
            raise TypeError(f"missing_values must be a number, NaN or None, got {marker!r}")
        for name in ("copy", "add_indicator", "scale", "keep_empty_features"):
            value = getattr(self, name)
            if not (name == "keep_empty_features" and value is None):
                check_bool(value, name)

    def _check_columns(self, X: Data, table: Table) -> None:
        """scikit-learn compares only labels that are text, but years or ids can change too."""
        names, named = self._columns
        if self._had_labels and _has_labels(X) and not (named or table.named):
            for old, new in zip_longest(names, table.names, fillvalue="none"):
                if old != new:
                    raise ValueError(
                        f"the columns of X must be those that fit saw: expected {old}, found {new}"
                    )
        validate_data(self, X, reset=False, skip_check_array=True)

    def _fit(self, X: Data, table: Table) -> None:
        self._check_parameters()
        validate_data(self, X, skip_check_array=True)
        missing = self._missing(table.values)
        rows = np.array(table.values, dtype=np.float64, order="C")
        if not is_missing_object(self.missing_values):
            rows[missing] = np.nan
        self._columns, self._had_labels = (table.names, table.named), _has_labels(X)
        self._empty = np.flatnonzero(missing.all(axis=0))
        self._donors = Donors(rows, scale=self.scale)
        self.n_parameters_ = rows.size
        self.indicator_ = None
        if self.add_indicator:
            from sklearn.impute import MissingIndicator  # a heavy import

            self.indicator_ = MissingIndicator(error_on_new=False).fit(rows)

    def _find_fills(self, table: Table) -> _Fills:
        missing = wanted = self._missing(table.values)
        if len(self._empty):
            wanted = missing.copy()
            wanted[:, self._empty] = False
        k, combine = min(int(self.n_neighbors), len(self._donors.rows)), _STRATEGIES[self.strategy]
        values, done = np.empty(np.count_nonzero(wanted)), 0
        with ProgressBar("imputing", self.progress) as bar:
            for block, advance in row_blocks(wanted, k, bar):
                rows, cells = np.where(missing[block], np.nan, table.values[block]), wanted[block]
                if callable(self.metric):
                    found = self._donors.nearest_by(self.metric, rows, cells, k, advance)
                else:
                    found = self._donors.nearest(rows, cells, k, workers(self.n_jobs, advance))
                start, done = done, done + found.values.shape[1]
                values[start:done] = combine(found.values, self._weigh(found.distances))
        if len(values) >= _CELLS_THAT_REPAY_A_SCREEN:
            self._donors.forget_screen()  # makes room for the output
        if np.isnan(values).any():
            self._fall_back(values, np.nonzero(wanted)[1], table.names)
        return _Fills(missing, wanted, values)

    def _assemble(self, table: Table, fills: _Fills) -> NDArray[Any]:
        out = table.values
        if self.copy or not out.flags.writeable:
            out = out.copy(order="K")
        out[fills.wanted] = fills.values
        if len(self._empty):
            out = self._settle_empty(out, fills.missing & ~fills.wanted, table.names)
        if self.indicator_ is not None:
            out = np.hstack([out, fills.missing[:, self.indicator_.features_]])
        return out

    def _missing(self, values: NDArray[Any]) -> BoolArray:
        missing: BoolArray = np.isnan(values, order="C")
        if not is_missing_object(self.missing_values):
            missing |= values == float(self.missing_values)
        return missing

    def _weigh(self, distances: FloatArray) -> FloatArray | None:
        if callable(self.weights):
            return custom_weights(self.weights, distances)
        return inverse_distance(distances) if self.weights == "distance" else None

    def _fall_back(
        self, values: FloatArray, columns: NDArray[np.intp], names: tuple[str, ...]
    ) -> None:
        unfilled = np.isnan(values)
        affected, position = np.unique(columns[unfilled], return_inverse=True)
        combine = _STRATEGIES[self.strategy]
        typical = [combine(self._donors.rows[:, [column]], None)[0] for column in affected]
        values[unfilled] = np.take(typical, position)
        warn(
            f"no donor was found for {len(position):,} of the cells in "
            f"{_listed(affected, names)}, so the column {self.strategy} was used"
        )

    def _drops_empty(self) -> bool:
        return self.keep_empty_features is not None and not self.keep_empty_features

    def _settle_empty(
        self, out: NDArray[Any], gaps: BoolArray, names: tuple[str, ...]
    ) -> NDArray[Any]:
        if self._drops_empty():
            return np.delete(out, self._empty, axis=1)
        if self.keep_empty_features:
            out[:, self._empty] = 0
        elif len(gappy := np.flatnonzero(gaps.any(axis=0))):
            out[gaps] = np.nan
            warn(
                f"fit saw no value of {_listed(gappy, names)}, so the gaps stay NaN: "
                "keep_empty_features=False drops such columns, and True sets them to zero"
            )
        return out


def _listed(columns: NDArray[np.intp], names: tuple[str, ...]) -> str:
    shown = ", ".join(repr(names[column]) for column in columns[:_NAMED_COLUMNS])
    others = len(columns) - _NAMED_COLUMNS
    return f"column{'s' * (len(columns) > 1)} {shown}" + f" and {others} more" * (others > 0)


def _has_labels(X: Data) -> bool:
    return hasattr(type(X), "columns")


def _read(X: Data) -> Table:
    """Shapes and types that scikit-learn refuses are refused in its words."""
    if _has_labels(X):
        table = as_table(X, "X", allow_missing=True, keep_float32=True)
        if not table.names:
            raise ValueError("X has no columns")
        return table
    try:
        values = as_numbers(X, "X")
    except TypeError:
        _refuse_non_numbers(X)
        raise
    if values.ndim != 2 or values.size == 0:
        check_array(values, ensure_all_finite=False)
    return as_table(values, "X", allow_missing=True, keep_float32=True)


def _refuse_non_numbers(X: Data) -> None:
    if np.iscomplexobj(X):
        raise ValueError("Complex data not supported: X must hold real numbers") from None
    cells = np.asarray(X, dtype=object)
    for index, column in enumerate(cells.T if cells.ndim == 2 else ()):
        try:
            as_numbers(column, f"column 'x{index}'")
        except TypeError as error:
            rule = "the X argument must be free of strings and hold only numbers"
            raise TypeError(f"{rule}: {error}") from None
