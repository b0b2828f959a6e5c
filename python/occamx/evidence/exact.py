"""Evidences in closed form, accurate at huge counts and at nearly point-like priors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamx._convert import (
    as_counts,
    as_numbers,
    as_table,
    as_vector,
    check_int,
    check_number,
    check_positive,
    check_probability,
)
from occamx._convert.arrays import refuse_where
from occamx._convert.tables import column_labels, in_order
from occamx._native import core
from occamx._runtime import workers
from occamx._types import Data, FloatArray
from occamx.evidence.designs import check_columns, product
from occamx.evidence.fits import Sample
from occamx.evidence.labels import Labels, are_positions, order_of, row_labels
from occamx.evidence.result import Evidence

_MOST_NAMES_LISTED = 100


def bernoulli(
    successes: int, trials: int, *, prior: tuple[float, float] = (1, 1), p: float | None = None
) -> Evidence:
    """The evidence of one sequence of trials, with no binomial coefficient.

    The chance of success has the beta distribution `prior`, or is exactly `p` if that is given.

    >>> fair, two_headed = (ox.evidence.bernoulli(5, 5, p=p) for p in (0.5, 1))
    >>> round(float(np.exp(two_headed.log_z - fair.log_z)))
    32
    """
    trials = check_int(trials, "trials")
    successes = check_int(successes, "successes", maximum=trials)
    counts = np.array([successes, trials - successes], dtype=np.float64)
    if p is not None:
        p = check_probability(p, "p")
        return _fixed_chances(counts, np.array([p, 1 - p]))
    return _dirichlet(counts, _positive(as_vector(prior, "prior", length=2), "prior", 2), ("p",))


def categorical(counts: Data, *, prior: Data = 1.0, p: Data = None) -> Evidence:
    """The evidence of one sequence of draws, with no multinomial coefficient.

    `counts` says how often each category came up. Their chances have a Dirichlet prior, with one
    concentration for all or one each, or are exactly `p` if that is given. Pandas series are
    matched by label.

    >>> round(ox.evidence.categorical([3, 3, 2, 2, 9, 11]).log_z, 4)
    -52.0747
    """
    given, name = (prior, "prior") if p is None else (p, "p")
    labels = row_labels(given)
    order = order_of(labels, labels and row_labels(counts), name, "counts")
    counts = as_vector(counts, "counts")
    if len(counts) == 0:
        raise ValueError("counts must have at least one category")
    if p is None:
        names = _Chances(len(counts) - 1)
        concentrations = _positive(prior, "prior", len(counts))[order]
        return _dirichlet(
            counts, concentrations, names if len(names) > _MOST_NAMES_LISTED else tuple(names)
        )
    chances = as_vector(p, "p", length=len(counts))
    refuse_where(chances < 0, chances, "p cannot be negative")
    if abs(chances.sum() - 1) > 1e-6:
        raise ValueError(f"p must sum to 1, but sums to {chances.sum()}")
    return _fixed_chances(counts, chances[order])


def poisson(counts: Data, *, shape: float, rate: float) -> Evidence:
    """The evidence of independent Poisson counts whose mean has a gamma prior.

    >>> round(ox.evidence.poisson([2, 0, 3], shape=2, rate=1).log_z, 4)
    -5.6097
    """
    counts = as_vector([counts] if np.isscalar(counts) else counts, "counts")
    shape, rate = check_positive(shape, "shape"), check_positive(rate, "rate")
    exact = core.evidence.gamma_poisson(counts, shape, rate, workers(None))
    log_z, fit, total = _checked(exact, counts)
    new_shape, new_rate = shape + total, rate + len(counts)
    mean, mode = new_shape / new_rate, max(new_shape - 1, 0) / new_rate
    return Evidence(
        log_z,
        method="exact",
        log_occam_factor=log_z - fit,
        names=("mean",),
        mode=np.array([mode]),
        covariance=np.array([[mean / new_rate]]),
        sample=Sample.of(counts),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearEvidence(Evidence):
    """The evidence of a linear regression, whose posterior can also predict."""

    feature_names_in_: tuple[str, ...] | None
    _root: FloatArray
    """W, where W'W is the coefficients' covariance over the variance."""
    _variance: float
    """Its posterior mean."""

    def predict(self, X: Data) -> FloatArray:
        """The posterior mean at new rows of the design."""
        assert self.mode is not None
        return self._design(X) @ self.mode[:-1]

    def _predictive(self, X: Data) -> tuple[FloatArray, FloatArray]:
        design = self._design(X)
        white = product(design, self._root.T)
        return self.predict(design), self._variance * (1 + np.vecdot(white, white))

    def _design(self, X: Data) -> FloatArray:
        assert self.names is not None
        X = in_order(X, self.names[:-1])
        return as_table(X, "X", columns=self.feature_names_in_ or len(self._root)).values


def linear(
    X: Data, y: Data, *, mean: Data, precision: Data, shape: float, scale: float
) -> LinearEvidence:
    """The evidence of y ~ N(X b, v) under a normal-inverse-gamma prior.

    `X` is the whole design: no intercept is added. The variance v is inverse-gamma with `shape`
    and `scale`, and b given v is normal with `mean` and covariance v / `precision`. `mean` is a
    number or a vector; `precision` is a number, a diagonal or a positive definite matrix.
    If they have labels, they are matched to the columns of a dataframe.

    >>> X = np.column_stack([np.ones(4), np.arange(4)])
    >>> e = ox.evidence.linear(X, [1, 3, 2, 5], mean=0, precision=0.1, shape=2, scale=1)
    >>> round(e.log_z, 4)
    -9.3435
    """
    table = as_table(X, "X", check_finite=False)
    rows, width = table.values.shape
    check_columns(width)
    y = as_vector(y, "y", length=rows)
    labelled = row_labels(mean) or row_labels(precision) or column_labels(precision)
    columns = (column_labels(X) or None) if labelled else None
    means = _repeat(mean, "mean", width)[order_of(row_labels(mean), columns, "mean", "X")]
    prior_root = _precision_root(precision, width, columns)
    shape, scale = check_positive(shape, "shape"), check_positive(scale, "scale")
    log_z, fit, variance, mode, root = core.evidence.regress(
        table.values, y, means, prior_root, shape, scale, workers(None)
    )
    if not math.isfinite(log_z - fit):
        as_table(X, "X")  # names a cell that is not finite
        raise ValueError("X, y or the prior holds values too large to square; rescale them")
    return LinearEvidence(
        log_z,
        method="exact",
        log_occam_factor=log_z - fit,
        names=(*table.names, "variance"),
        mode=mode,
        sample=Sample.of(y),
        feature_names_in_=table.names if table.named else None,
        _root=root,
        _variance=variance,
    )


@dataclass(frozen=True)
class _Chances(Sequence[str]):
    """The names p0, p1, ..., which would take longer to list than the evidence to compute."""

    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        chosen = range(self.size)[index]
        return tuple(map("p{}".format, chosen)) if isinstance(index, slice) else f"p{chosen}"


def _fixed_chances(counts: FloatArray, chances: FloatArray) -> Evidence:
    exact = core.evidence.fixed_chances(counts, chances, workers(None))
    log_z, _, total = _checked(exact, counts, may_be_impossible=True)
    sample = Sample.of_tally(counts, int(total))
    return Evidence(log_z, method="exact", log_occam_factor=0.0, names=(), sample=sample)


def _dirichlet(counts: FloatArray, prior: FloatArray, names: Sequence[str]) -> Evidence:
    mode = np.empty(len(counts))
    exact = core.evidence.dirichlet(counts, prior, mode, workers(None))
    log_z, fit, total = _checked(exact, counts)
    return Evidence(
        log_z,
        method="exact",
        log_occam_factor=log_z - fit,
        names=names,
        mode=mode[:-1],
        sample=Sample.of_tally(counts, int(total)),
    )


def _checked(
    exact: tuple[float, float, float] | None, counts: FloatArray, *, may_be_impossible: bool = False
) -> tuple[float, float, float]:
    """A kernel's answer, or the reason why it has none."""
    if exact is None:
        as_counts(counts, "counts")
        raise AssertionError("the kernel refused valid counts")
    log_z, _, total = exact
    if math.isinf(total) or not (may_be_impossible or math.isfinite(log_z)):
        raise ValueError("the counts or the prior are too large: their sums overflow a float")
    return exact


def _repeat(value: Data, name: str, length: int) -> FloatArray:
    if isinstance(value, int | float):
        return np.full(length, check_number(value, name))
    numbers = as_numbers(value, name)
    return as_vector(numbers if numbers.ndim else np.full(length, numbers), name, length=length)


def _positive(value: Data, name: str, length: int) -> FloatArray:
    """`length` values, or only one if a plain number stands for them all."""
    if type(value) in (int, float) and 0 < value < math.inf:
        return np.array([value], np.float64)
    values = _repeat(value, name, length)
    refuse_where(values <= 0, values, f"{name} must be positive, or the prior is improper")
    return values


def _precision_root(precision: Data, width: int, columns: Labels) -> FloatArray:
    """Its Cholesky factor in the lower triangle or, if that is diagonal, the diagonal alone."""
    rows = row_labels(precision)
    if isinstance(precision, int | float) or as_numbers(precision, "precision").ndim < 2:
        diagonal = _positive(precision, "precision", width)
        return np.full(width, np.sqrt(diagonal[order_of(rows, columns, "precision", "X")]))
    matrix = as_table(precision, "precision", columns=width).values
    if len(matrix) == width and (own := column_labels(precision)):
        if not are_positions(rows):
            matrix = matrix[order_of(rows, own, "precision's rows", "its columns")]
        order = order_of(own, columns, "precision", "X")
        matrix = matrix[order][:, order]
    sizes = np.sqrt(np.abs(np.diag(matrix)))
    if len(matrix) != width or (np.abs(matrix - matrix.T) > 1e-6 * np.outer(sizes, sizes)).any():
        raise ValueError(f"precision must be a symmetric matrix of {width} rows and columns")
    factor = matrix.copy()
    if not core.evidence.cholesky(factor, workers(None)):
        raise ValueError("precision must be positive definite, or the prior is improper")
    return factor
