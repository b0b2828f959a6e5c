"""The Gaussian prior, and the evidence under it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from occamx._native import core
from occamx._types import FloatArray
from occamx.families.glm.problem import Prior, Problem

DEFAULT_SCALE = 2.5
_NUISANCE_SD = 5.0
"""Of log theta and log sigma, and the least for intercepts and thresholds."""

_LOG_SIGMAS = np.linspace(-16, 10, 53)
_NEGLIGIBLE_LOG_DENSITY = 30
_RESOLVED_POINTS = 25


class Posterior(NamedTuple):
    log_z: float
    log_likelihood: float
    """At the mode."""
    converged: bool


class GaussianMode(NamedTuple):
    parameters: FloatArray
    covariance: FloatArray
    rss: float
    sigma: float


def make_prior(problem: Problem, scale: float, groups: Sequence[range]) -> Prior:
    """Slopes of standardised columns have sd `scale`; the constants are taken at the means."""
    layout = problem.layout
    constant_sd = max(_NUISANCE_SD, 2 * scale)
    precision: FloatArray = np.zeros((layout.size, layout.size))
    np.fill_diagonal(precision, constant_sd**-2)
    slopes = slice(layout.intercept, layout.width)
    precision[slopes, slopes] = _dummy_correlations(problem, groups) / scale**2
    if layout.family == "negative_binomial":
        precision[-1, -1] = _NUISANCE_SD**-2
    if layout.family == "multinomial":
        # As if every class had its own effect, so that the choice of baseline does not matter.
        contrasts = 2 * (np.eye(layout.predictors) - 1 / layout.classes)
        one_class = precision[: layout.width, : layout.width]
        precision = np.asarray(np.kron(contrasts, one_class), dtype=np.float64)
    to_means = layout.shift(problem.units.mean)
    mean = np.zeros(layout.size)
    mean[layout.constants] = _centre_of_constants(problem)
    return Prior(mean, to_means.T @ precision @ to_means)


def laplace(problem: Problem, prior: Prior, fit: core.glm.Fit) -> Posterior:
    """From a fit under the prior."""
    log_volume = (np.linalg.slogdet(prior.precision)[1] - fit.log_determinant) / 2
    if problem.layout.family == "ordinal":  # the prior is confined to ascending thresholds
        log_volume += math.lgamma(problem.layout.classes)
    log_z = float(fit.log_posterior + log_volume)
    return Posterior(log_z, fit.log_likelihood, fit.status == "converged")


def integrate_gaussian(
    problem: Problem, prior: Prior, fit: core.glm.Fit
) -> tuple[Posterior, GaussianMode]:
    """Integrate over the coefficients exactly, and over log sigma on a grid.

    `fit` is the posterior mode for a variance of 1. Laplace's method would do badly here when there
    are nearly as many columns as rows, since the joint mode then runs to zero variance.
    """
    size, n = problem.layout.size, problem.total_weight
    # Coordinates in which the prior is standard and X'X is diagonal.
    root = np.linalg.cholesky(prior.precision)
    whiten = np.linalg.inv(root)
    lower = np.tril(problem.model.information().reshape(size, size))
    gains, axes = np.linalg.eigh(whiten @ (lower + np.tril(lower, -1).T) @ whiten.T)
    informed = gains > size * np.finfo(float).eps * gains.max()
    gains, start = gains * informed, (fit.parameters @ root @ axes) * informed

    def at(log_sigma: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        variance = np.exp(2 * log_sigma)[:, np.newaxis]
        move = start * (1 - variance) / (gains + variance)
        rss = np.maximum(move**2 @ gains - 2 * move @ start - 2 * fit.log_likelihood, 0)
        occam = ((start + move) ** 2 + np.log1p(gains / variance)).sum(axis=1)
        log_density = normal_log_likelihood(rss, variance[:, 0], n) - occam / 2
        return log_density - (log_sigma / _NUISANCE_SD) ** 2 / 2, rss, start + move

    grid = _LOG_SIGMAS
    while True:
        log_density = at(grid)[0]
        live = np.flatnonzero(log_density >= log_density.max() - _NEGLIGIBLE_LOG_DENSITY)
        if len(live) >= _RESOLVED_POINTS:
            break
        low, high = grid.take([live[0] - 1, live[-1] + 1], mode="clip")
        grid = np.linspace(low, high, len(grid))
    height = np.exp(log_density - log_density.max())
    area = height.sum() * (grid[1] - grid[0]) / (_NUISANCE_SD * math.sqrt(2 * math.pi))

    log_sigma = np.array([grid @ height / height.sum()])
    _, (rss,), (mode,) = at(log_sigma)
    variance, back = math.exp(2 * log_sigma[0]), whiten.T @ axes
    covariance = back * (variance / (gains + variance)) @ back.T
    log_likelihood = float(normal_log_likelihood(rss, variance, n))
    posterior = Posterior(float(log_density.max() + np.log(area)), log_likelihood, True)
    return posterior, GaussianMode(back @ mode, covariance, float(rss), math.sqrt(variance))


def normal_log_likelihood(
    rss: FloatArray | float, variance: FloatArray | float, n: float
) -> FloatArray:
    return np.asarray(-(n * np.log(2 * math.pi * variance) + rss / variance) / 2)


def _dummy_correlations(problem: Problem, groups: Sequence[range]) -> FloatArray:
    """As a precision, they make a factor's prior the same whichever level is its baseline."""
    centre, scale, mean, _ = problem.units
    correlations = np.eye(len(scale))
    for group in (group for group in groups if len(group) > 1):
        dummies = slice(group.start, group.stop)
        shares = (centre + scale * mean)[dummies]
        if shares.sum() < 1 - 1e-9:  # or the baseline has no weight
            block = correlations[dummies, dummies]
            block -= np.outer(*[shares / scale[dummies]] * 2)
            np.fill_diagonal(block, 1)
    return correlations


def _centre_of_constants(problem: Problem) -> FloatArray | float:
    """Even odds for classes and the overall rate for counts, with the offsets allowed for."""
    layout = problem.layout
    if len(layout.constants) == 0:
        return 0
    if layout.family in ("poisson", "negative_binomial"):
        return float(problem.model.null_fit()[0])
    if problem.offset.size == 0:
        return 0
    weights = problem.weights if len(problem.weights) else None
    typical: FloatArray = np.average(problem.offset, axis=0, weights=weights)
    return typical if layout.family == "ordinal" else -typical
