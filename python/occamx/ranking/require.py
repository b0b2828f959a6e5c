"""Ready requirements for `ox.rank(require={label: requirement})`.

The simplest model is best only among those that can represent what matters. Each function here
returns `f(fitted, X, y) -> bool`. A `column` is a name or a position. What is examined is a
regressor's prediction, or a two-class classifier's probability of its second class.
"""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import cross_val_score

from occamx._convert import check_choice, check_int, check_number, check_probability
from occamx._types import Data, FloatArray
from occamx.ranking.columns import holds_numbers, read_columns, with_column, with_column_from
from occamx.ranking.folds import draw_splits
from occamx.ranking.rows import as_labels, as_rows, count_rows, is_ordered, take_rows
from occamx.ranking.scoring import choose_scoring

__all__ = ["correlation", "curvature", "monotone", "score"]

Requirement = Callable[[Any, Data, Data], bool]
_Column = str | int | None

_PROBED_ROWS = 100
_GRID_POINTS = 41


def correlation(column: _Column = None, *, tolerance: float = 0.05) -> Requirement:
    """The model reproduces the data's Pearson correlation between y and a column, or each column.

    A model implies the correlation cov(x, prediction) / (sd(x) sd(y)), with the data's own
    standard deviations. That may be off by `tolerance`.

    >>> from sklearn.dummy import DummyRegressor
    >>> X, y = [[1], [2], [3]], [1, 3, 4]
    >>> ox.require.correlation()(DummyRegressor().fit(X, y), X, y)
    False
    """
    return partial(_keeps_correlation, column, check_number(tolerance, "tolerance", minimum=0))


def curvature(
    column: _Column = None, *, minimum: float = 0.01, shape: str | None = None
) -> Requirement:
    """The model's mean response bends along a column, or along any column.

    The bend is the response's distance from a straight line, as a share of its standard deviation,
    and must exceed `minimum`. `shape` may ask for an overall "convex" or "concave" bend. A
    classifier is judged on its log odds, on which logistic regression is straight.

    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = [[-1], [0], [2]], [1, 0, 4]
    >>> ox.require.curvature()(LinearRegression().fit(X, y), X, y)
    False
    """
    check_choice(shape, "shape", (None, "convex", "concave"))
    return partial(_bends, column, check_probability(minimum, "minimum"), shape)


def monotone(
    column: str | int = 0, *, increasing: bool = True, tolerance: float = 0.0
) -> Requirement:
    """The response never falls as the column rises, or with `increasing=False` never rises.

    This probes up to 100 rows across the column's range; it is a test, not a proof. A reversal of
    up to `tolerance`, in units of the response, is let through.

    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = [[1], [2], [3]], [1, 3, 4]
    >>> ox.require.monotone(0)(LinearRegression().fit(X, y), X, y)
    True
    """
    direction = 1 if check_choice(increasing, "increasing", (True, False)) else -1
    return partial(_is_monotone, column, direction, check_number(tolerance, "tolerance", minimum=0))


def score(scoring: Any, minimum: float, *, cv: Any = 5) -> Requirement:
    """The model reaches `minimum` on a scikit-learn scorer.

    The score is held out, on `cv` shuffled folds or those of a splitter, since any model that
    memorises passes on its training rows. `cv=None` scores the fit as it stands.

    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = np.arange(20).reshape(-1, 1), np.arange(20)
    >>> ox.require.score("r2", 0.9)(LinearRegression().fit(X, y), X, y)
    True
    """
    if isinstance(cv, Real):
        check_int(cv, "cv", minimum=2)
    return partial(_reaches, scoring, check_number(minimum, "minimum"), cv)


def _keeps_correlation(column: _Column, tolerance: float, fitted: Any, X: Data, y: Data) -> bool:
    X = as_rows(X, "X")
    y = as_labels(y, "y", count_rows(X))
    target = 1.0 * (y == fitted.classes_[1]) if is_classifier(fitted) else y
    residual = target - _response(fitted, X)
    for x in _numeric_columns(X, column).values():
        seen = np.isfinite(x)
        missed = np.mean((x[seen] - x[seen].mean()) * residual[seen])
        if not abs(missed) <= (tolerance + 1e-9) * x[seen].std() * target[seen].std():
            return False
    return True


def _bends(
    column: _Column, minimum: float, shape: str | None, fitted: Any, X: Data, y: Data
) -> bool:
    X = as_rows(X, "X")
    for index, x in _numeric_columns(X, column).items():
        grid = np.linspace(np.nanmin(x), np.nanmax(x), _GRID_POINTS)
        grid, curves = _curves(fitted, X, index, x, grid, log_odds=True)
        if len(grid) < 3:
            continue
        curve = curves.mean(axis=0, dtype=np.float64)
        position = (grid - grid.mean()) / np.ptp(grid)
        curve -= curve.mean()
        bend = _beyond_a_line(curve, position)
        if shape is not None:
            parabola = _beyond_a_line(position**2, position)
            upward = np.mean(bend * parabola) / parabola.std()
            size = upward if shape == "convex" else -upward
        else:
            size = bend.std()
        if size > minimum * curve.std() + _rounding(curves):
            return True
    return False


def _beyond_a_line(curve: FloatArray, centred: FloatArray) -> FloatArray:
    return np.asarray(curve - curve.mean() - centred * (centred @ curve) / (centred @ centred))


def _is_monotone(
    column: _Column, direction: int, tolerance: float, fitted: Any, X: Data, y: Data
) -> bool:
    X = as_rows(X, "X")
    for index, x in _numeric_columns(X, column).items():
        shares = np.linspace(0, 1, _GRID_POINTS)
        even = np.nanmin(x) + shares * (np.nanmax(x) - np.nanmin(x))
        grid = np.union1d(even, np.nanquantile(x, shares))
        curves = direction * _curves(fitted, X, index, x, grid)[1]
        reversal = np.max(np.maximum.accumulate(curves, axis=1) - curves)
        if not reversal <= tolerance + _rounding(curves):
            return False
    return True


def _reaches(scoring: Any, minimum: float, cv: Any, fitted: Any, X: Data, y: Data) -> bool:
    X = as_rows(X, "X")
    rows = count_rows(X)
    labels = None if y is None else as_labels(y, "y", rows)
    y = y if is_classifier(fitted) and is_ordered(y) else labels
    scorer = choose_scoring(scoring, [fitted], labels).scorer
    if cv is None:
        return bool(scorer(fitted, X, y) >= minimum)
    stratify = is_classifier(fitted) and np.ndim(y) == 1
    splits = draw_splits(cv, X, labels, None, rows=rows, stratify=stratify, seed=0)
    scores = cross_val_score(fitted, X, y, scoring=scorer, cv=splits, error_score="raise")
    return bool(scores.mean() >= minimum)


def _numeric_columns(X: Data, column: _Column) -> dict[int, FloatArray]:
    """By position: the one that is asked for, or all that hold numbers and vary."""
    columns = read_columns(X, "X")
    varying = {
        index: x
        for index, x in enumerate(columns.values())
        if x.dtype.kind == "f" and len(np.unique(x[np.isfinite(x)])) > 1
    }
    if column is None:
        return varying
    names = list(columns)
    if column not in names and column not in range(-len(names), len(names)):
        raise ValueError(f"X has no column {column!r}; its columns are {names}")
    index = names.index(column) if isinstance(column, str) else column % len(names)
    if index not in varying:
        raise ValueError(f"column {column!r} of X must hold numbers that vary")
    return {index: varying[index]}


def _curves(
    fitted: Any, X: Data, index: int, x: FloatArray, grid: FloatArray, *, log_odds: bool = False
) -> tuple[FloatArray, FloatArray]:
    """The grid as probed, and rows by its points: their response as column `x` runs along it.

    Dates, categories and a few whole numbers have nothing in between, and keep to values seen.
    """
    count = count_rows(X)
    rows = np.random.default_rng(0).choice(count, min(count, _PROBED_ROWS), replace=False)
    seen, first_rows = np.unique(x, return_index=True)
    seen = seen[~np.isnan(seen)]
    if (len(seen) <= _GRID_POINTS and (seen == seen.round()).all()) or not holds_numbers(X, index):
        nearest = np.unique(np.interp(grid, seen, np.arange(len(seen))).round().astype(np.int64))
        grid, source = seen[nearest], take_rows(X, np.tile(first_rows[nearest], len(rows)))
        probes = with_column_from(take_rows(X, np.repeat(rows, len(grid))), index, source)
    else:
        probes = with_column(
            take_rows(X, np.repeat(rows, len(grid))), index, np.tile(grid, len(rows))
        )
    return grid, _response(fitted, probes, log_odds=log_odds).reshape(len(rows), len(grid))


def _response(fitted: Any, X: Data, *, log_odds: bool = False) -> FloatArray:
    if not is_classifier(fitted):
        response = np.asarray(fitted.predict(X))
    elif len(fitted.classes_) != 2:
        raise ValueError(f"this requirement needs two classes, got {len(fitted.classes_)}")
    elif log_odds and hasattr(fitted, "decision_function"):
        response = fitted.decision_function(X)
    elif not hasattr(fitted, "predict_proba"):
        response = 1.0 * (fitted.predict(X) == fitted.classes_[1])
    elif log_odds:
        logs = np.log(np.maximum(fitted.predict_proba(X), np.finfo(np.float32).tiny))
        response = logs[:, 1] - logs[:, 0]
    else:
        response = fitted.predict_proba(X)[:, 1]
    if response.size != len(response):
        raise ValueError(f"this requirement needs one target, got {response.shape[1]}")
    return response.ravel() if response.dtype.kind == "f" else response.ravel().astype(np.float64)


def _rounding(curves: FloatArray) -> float:
    return float(16 * np.finfo(curves.dtype).eps * np.abs(curves).max())
