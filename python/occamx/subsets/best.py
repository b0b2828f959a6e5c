"""The least-squares subset of each size."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from occamx._convert import check_choice, check_int
from occamx._convert.design import Encoder
from occamx._native import core
from occamx._report import Column, Report, Result
from occamx._runtime import ProgressBar, workers
from occamx._types import Data, FloatArray, IntArray
from occamx._warnings import warn
from occamx.evidence.candidates import information_criterion
from occamx.subsets.average import names
from occamx.subsets.doubts import EXACT_FIT, SATURATED, check_columns
from occamx.subsets.line import Line
from occamx.subsets.reduction import Reduction, read_rows, reduce_rows
from occamx.subsets.terms import Terms, resolve_terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 1000
_MOST_SUBSETS = 2.0**100
_MOST_SUBSETS_UNBOUNDED = 2.0**38
_LABELS = {"bic": "BIC", "aic": "AIC", "aicc": "AICc"}


@dataclass(frozen=True, eq=False, repr=False)
class BestSubsets(Result):
    """Entry k of `features`, `rss` and `criterion` is for the best subset with k slopes.

    A size that no subset has, as below the number of kept columns, gets None and infinities.
    """

    features: tuple[tuple[str, ...] | None, ...]
    rss: FloatArray
    criterion: FloatArray
    by: str
    size: int
    """The size with the lowest criterion."""
    best: tuple[str, ...]
    """The features of that size."""
    coef_names: tuple[str, ...]
    coef: FloatArray
    """The least-squares slopes of `best`, with 0 for the other columns."""
    intercept: float
    _encoder: Encoder
    _line: Line

    def predict(self, X: Data) -> FloatArray:
        """The fitted values of `best`."""
        return self._line.predict(X, self._encoder.encode)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The criterion against size."""
        from occamx._report.plots.subsets import criterion_by_size

        return criterion_by_size(self.criterion, self.size, _LABELS[self.by], ax)

    def _report(self) -> Report:
        sizes = np.flatnonzero(np.isfinite(self.rss))
        columns = [
            Column("size", sizes),
            Column("rss", self.rss[sizes], ".6g"),
            Column(self.by, self.criterion[sizes], ".2f"),
            Column("features", [", ".join(self.features[k] or ()) for k in sizes]),
        ]
        verdict = f"The best subset by {_LABELS[self.by]} has size {self.size}: {names(self.best)}."
        return Report(verdict, columns, max_rows=max(20, self.size + 4))


def best_subsets(
    X: Data,
    y: Data,
    *,
    by: str = "bic",
    max_size: int | None = None,
    keep: Any = (),
    groups: Any = None,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> BestSubsets:
    """The subset of each size with provably the least residual sum of squares.

    Every model has an intercept. The work is exponential at worst: beyond about 60 columns, or with
    more columns than rows, set `max_size`.

    Args:
        X: Up to 1,000 columns. One that holds labels enters with all of its dummies at once.
        y: Numbers.
        by: Picks among the sizes: "bic", "aic" or "aicc". The intercept and the variance count.
        max_size: The most slopes, those of kept columns and each dummy included.
        keep: Columns, by name or position, that are in every subset.
        groups: Columns that enter together, as in `select_subsets`.
        sample_weight: How many times each row counts.
        n_jobs: Threads; the result does not depend on it.
        progress: Whether to draw a bar; by default only for long work on a terminal.

    >>> rng = np.random.default_rng(1)
    >>> X = rng.normal(size=(200, 6))
    >>> b = ox.best_subsets(X, X[:, 0] - 2 * X[:, 3] + rng.normal(size=200))
    >>> b.best, b.features[1]
    (('x0', 'x3'), ('x3',))
    """
    by = check_choice(by, "by", _LABELS)
    rows = read_rows(X, y, sample_weight, "gaussian")
    if rows.x.shape[1] > _MOST_COLUMNS:
        raise ValueError(f"X has {rows.x.shape[1]:,} columns, but the limit is {_MOST_COLUMNS:,}")
    reduction = reduce_rows(rows, n_jobs, most_rotated=len(rows.y))
    terms = resolve_terms(rows.encoder, reduction.constant, keep=keep, groups=groups)
    terms, flags = check_columns(rows, reduction, terms)
    space = _space(terms, reduction, max_size)
    floor = reduction.least_unexplained
    with ProgressBar("searching subsets", progress) as bar:
        reduced = reduction.columns(terms.order)
        unexplained, subsets = core.subsets.best_subsets(reduced, space, workers(n_jobs, bar))

    criterion = _criteria(by, unexplained.clip(min=floor), reduction)
    possible = np.flatnonzero(np.isfinite(unexplained))
    size = int(possible[criterion[possible].argmin()])
    if unexplained[size] <= floor:
        flags.append(EXACT_FIT)
    elif len(terms.order) > reduction.max_columns == size:
        flags.append(SATURATED)
    warn(*flags)
    coef = _least_squares(reduction, terms.order[subsets[size]])
    return BestSubsets(
        features=tuple(terms.names(s) if k in possible else None for k, s in enumerate(subsets)),
        rss=unexplained * reduction.lengths[-1] ** 2,
        criterion=criterion,
        by=by,
        size=size,
        best=terms.names(subsets[size]),
        coef_names=rows.encoder.names,
        coef=coef,
        intercept=float(reduction.means[-1] - coef @ reduction.means[:-1]),
        flags=tuple(flags),
        _encoder=rows.encoder,
        _line=Line(reduction.means[:-1], coef, reduction.means[-1], any(rows.encoder.levels)),
    )


def _space(terms: Terms, reduction: Reduction, max_size: int | None) -> core.subsets.Space:
    most = reduction.max_columns
    if max_size is not None:
        most = min(most, check_int(max_size, "max_size", minimum=int(terms.starts[0])))
    space = terms.space(most)
    # With more columns than rows, most branches hold an exact fit and so cannot be cut.
    wide = len(terms.order) > reduction.rows + 20
    if space.count() > (_MOST_SUBSETS_UNBOUNDED if wide else _MOST_SUBSETS):
        raise ValueError(
            f"{len(terms.order)} columns have too many subsets to search: set a smaller max_size, "
            "or use select_subsets with method='sample'"
        )
    return space


def _criteria(by: str, unexplained: FloatArray, reduction: Reduction) -> FloatArray:
    rows = reduction.rows
    log_variances = np.log(unexplained / rows) + 2 * np.log(reduction.lengths[-1])
    log_likelihoods = -rows / 2 * (log_variances + math.log(2 * math.pi) + 1)
    return np.array(
        [information_criterion(by, fit, size + 2, rows) for size, fit in enumerate(log_likelihoods)]
    )


def _least_squares(reduction: Reduction, columns: IntArray) -> FloatArray:
    coef = np.zeros(len(reduction.means) - 1)
    solution = np.linalg.lstsq(reduction.matrix[:, columns], reduction.matrix[:, -1], rcond=None)[0]
    coef[columns] = solution * reduction.lengths[-1] / reduction.lengths[columns]
    return coef
