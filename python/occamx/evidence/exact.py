"""Evidences in closed form.

The textbook formulas subtract log-gamma terms that dwarf the answer when the counts are huge or the
prior is nearly a point. Here Z is likelihood * prior / posterior at the posterior mean, with each
factor written through Poisson log-probabilities, in which the large terms have already cancelled.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamx._convert import (
    as_counts,
    as_numbers,
    as_table,
    as_vector,
    check_int,
    check_positive,
    check_probability,
)
from occamx._convert.arrays import refuse_where
from occamx._native import core
from occamx._types import Data, FloatArray
from occamx.evidence.fits import Sample
from occamx.evidence.result import Evidence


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
    return _dirichlet(counts, _positive(as_vector(prior, "prior", length=2), "prior"), ("p",))


def categorical(counts: Data, *, prior: Data = 1.0, p: Data = None) -> Evidence:
    """The evidence of one sequence of draws, with no multinomial coefficient.

    `counts` says how often each category came up. Their chances have a Dirichlet prior, with one
    concentration for all or one each, or are exactly `p` if that is given.

    >>> round(ox.evidence.categorical([3, 3, 2, 2, 9, 11]).log_z, 4)
    -52.0747
    """
    counts = as_counts(counts, "counts")
    if len(counts) == 0:
        raise ValueError("counts must have at least one category")
    if p is None:
        names = tuple(f"p{category}" for category in range(len(counts) - 1))
        return _dirichlet(counts, _positive(_repeat(prior, "prior", len(counts)), "prior"), names)
    chances = as_vector(p, "p", length=len(counts))
    refuse_where(chances < 0, chances, "p cannot be negative")
    if abs(chances.sum() - 1) > 1e-6:
        raise ValueError(f"p must sum to 1, but sums to {chances.sum()}")
    return _fixed_chances(counts, chances / chances.sum())


def poisson(counts: Data, *, shape: float, rate: float) -> Evidence:
    """The evidence of independent Poisson counts whose mean has a gamma prior.

    >>> round(ox.evidence.poisson([2, 0, 3], shape=2, rate=1).log_z, 4)
    -5.6097
    """
    counts = as_counts(np.atleast_1d(counts) if np.isscalar(counts) else counts, "counts")
    shape, rate = check_positive(shape, "shape"), check_positive(rate, "rate")
    new_shape, new_rate = shape + float(counts.sum()), rate + len(counts)
    mean, mode = new_shape / new_rate, max(new_shape - 1, 0) / new_rate
    log_z = _log_poisson(counts, mean) + _log_gamma(shape, rate * mean) - _log_gamma(new_shape)
    return Evidence(
        log_z,
        method="exact",
        log_occam_factor=log_z - _log_poisson(counts, mode),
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
    """Times its transpose, the coefficients' covariance over the variance."""
    _variance: float
    """Its posterior mean."""

    def predict(self, X: Data) -> FloatArray:
        """The posterior mean at new rows of the design."""
        return self._predictive(X)[0]

    def _predictive(self, X: Data) -> tuple[FloatArray, FloatArray]:
        assert self.mode is not None
        design = as_table(X, "X", columns=self.feature_names_in_ or len(self._root)).values
        leverage = np.square(design @ self._root).sum(axis=1)
        return design @ self.mode[:-1], self._variance * (1 + leverage)


def linear(
    X: Data, y: Data, *, mean: Data, precision: Data, shape: float, scale: float
) -> LinearEvidence:
    """The evidence of y ~ N(X b, v) under a normal-inverse-gamma prior.

    `X` is the whole design: no intercept is added. The variance v is inverse-gamma with `shape`
    and `scale`, and b given v is normal with `mean` and covariance v / `precision`. `mean` is a
    number or a vector; `precision` is a number, a diagonal or a positive definite matrix.

    >>> X = np.column_stack([np.ones(4), np.arange(4)])
    >>> e = ox.evidence.linear(X, [1, 3, 2, 5], mean=0, precision=0.1, shape=2, scale=1)
    >>> round(e.log_z, 4)
    -9.3435
    """
    table = as_table(X, "X")
    rows, width = table.values.shape
    y = as_vector(y, "y", length=rows)
    mean = _repeat(mean, "mean", width)
    shape, scale = check_positive(shape, "shape"), check_positive(scale, "scale")
    prior_root = _precision_root(precision, width)

    # The prior is `width` more rows of a least-squares problem.
    prior_rows = np.column_stack([prior_root, np.zeros(width)])
    r = _triangle(np.column_stack([table.values, y - table.values @ mean]))
    r = _triangle(np.vstack([r, prior_rows]))
    if not np.abs(r).max() < 1e150:
        raise ValueError("X, y or the prior holds values too large to square; rescale them")
    root = np.linalg.inv(r[:width, :width])
    coefficients, half_misfit = mean + root @ r[:width, width], r[width, width] ** 2 / 2
    new_shape, new_scale = shape + rows / 2, scale + half_misfit
    log_z = float(
        np.log(np.diag(prior_root) / np.abs(np.diag(r)[:width])).sum()
        + _log_gamma(shape, scale * new_shape / new_scale)
        - _log_gamma(new_shape)
        + rows / 2 * math.log(new_shape / new_scale / (2 * math.pi))
        - half_misfit * new_shape / new_scale
    )
    mode = new_scale / (new_shape + 1 + width / 2)
    rss = np.square(y - table.values @ coefficients).sum()
    return LinearEvidence(
        log_z,
        method="exact",
        log_occam_factor=log_z + float(rows * math.log(2 * math.pi * mode) + rss / mode) / 2,
        names=(*table.names, "variance"),
        mode=np.append(coefficients, mode),
        sample=Sample.of(y),
        feature_names_in_=table.names if table.named else None,
        _root=root,
        _variance=new_scale / (new_shape - 1) if new_shape > 1 else math.inf,
    )


def _fixed_chances(counts: FloatArray, chances: FloatArray) -> Evidence:
    log_z = _log_sequence(counts, chances)
    return Evidence(log_z, method="exact", log_occam_factor=0.0, names=(), sample=_tally(counts))


def _dirichlet(counts: FloatArray, prior: FloatArray, names: tuple[str, ...]) -> Evidence:
    posterior = prior + counts
    mean = posterior / posterior.sum()
    log_z = (
        _log_sequence(counts, posterior)
        + (_log_gamma(prior, prior.sum() * mean) - _log_gamma(prior.sum()))
        - (_log_gamma(posterior) - _log_gamma(posterior.sum()))
    )
    peak = np.maximum(prior + (counts - 1), 0)
    if not peak.any():  # no data, and a prior with no single mode
        peak = mean
    return Evidence(
        log_z,
        method="exact",
        log_occam_factor=log_z - _log_sequence(counts, peak),
        names=names,
        mode=peak[:-1] / peak.sum(),
        sample=_tally(counts),
    )


def _log_sequence(counts: FloatArray, weights: FloatArray) -> float:
    """The log-likelihood when the chances are in proportion to `weights`."""
    with np.errstate(divide="ignore"):
        logs = np.log(weights / weights.sum())
    top = weights.argmax()  # its chance may be too near 1 to hold in a float
    logs[top] = -math.log1p(np.delete(weights, top).sum() / weights[top])
    return float(counts[counts > 0] @ logs[counts > 0]) + 0.0  # never -0.0


def _log_poisson(counts: Any, means: Any) -> float:
    counts, means = np.array(np.broadcast_arrays(np.atleast_1d(counts), means), dtype=np.float64)
    return float(core.counts.log_poisson(counts, means).sum())


def _log_gamma(shape: Any, at: Any = None) -> float:
    """The log density of log(G) where G = `at`, or its mean, for G gamma with rate 1; summed."""
    at = shape if at is None else np.maximum(at, 1e-307)  # a tiny prior's product may underflow
    return _log_poisson(shape, at) + float(np.log(shape).sum())


def _tally(counts: FloatArray) -> Sample:
    """Neither the order of the categories nor an empty one changes the data."""
    total = int(counts.sum())
    return Sample(total, total, Sample.of(np.sort(counts[counts > 0])).target, None)


def _repeat(value: Data, name: str, length: int) -> FloatArray:
    numbers = as_numbers(value, name)
    return as_vector(numbers if numbers.ndim else np.full(length, numbers), name, length=length)


def _positive(values: FloatArray, name: str) -> FloatArray:
    refuse_where(values <= 0, values, f"{name} must be positive, or the prior is improper")
    return values


def _precision_root(precision: Data, width: int) -> FloatArray:
    """The upper triangle U with U'U = precision."""
    if as_numbers(precision, "precision").ndim < 2:
        return np.diag(np.sqrt(_positive(_repeat(precision, "precision", width), "precision")))
    matrix = as_table(precision, "precision", columns=width).values
    sizes = np.sqrt(np.abs(np.diag(matrix)))
    if len(matrix) != width or (np.abs(matrix - matrix.T) > 1e-6 * np.outer(sizes, sizes)).any():
        raise ValueError(f"precision must be a symmetric matrix of {width} rows and columns")
    try:
        return np.linalg.cholesky(matrix).T
    except np.linalg.LinAlgError:
        raise ValueError("precision must be positive definite, or the prior is improper") from None


def _triangle(matrix: FloatArray) -> Any:
    return np.linalg.qr(matrix, mode="r")
