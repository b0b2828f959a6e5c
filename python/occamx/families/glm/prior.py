"""The Gaussian prior, and the evidence under it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from occamx._native import core
from occamx._types import FloatArray
from occamx.families.glm.problem import Layout, Prior, Problem, Units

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
    multinomial = layout.family == "multinomial"
    one_predictor = Layout("binomial", layout.columns, layout.intercept) if multinomial else layout
    precision, log_determinant = _precision(one_predictor, problem.units, scale, groups)
    if multinomial:
        # As if every class had its own effect, so that the choice of baseline does not matter.
        contrasts = 2 * (np.eye(layout.predictors) - 1 / layout.classes)
        precision = np.asarray(np.kron(contrasts, precision), dtype=np.float64)
        log_determinant *= layout.predictors
        log_determinant += layout.width * (
            layout.predictors * math.log(2) - math.log(layout.classes)
        )
    mean = np.zeros(layout.size)
    mean[layout.constants] = _centre_of_constants(problem)
    return Prior(mean, precision, log_determinant)


def laplace(problem: Problem, prior: Prior, fit: core.glm.Fit) -> Posterior:
    """From a fit under the prior."""
    log_volume = (prior.log_determinant - fit.log_determinant) / 2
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
    posterior = Posterior(
        float(log_density.max() + np.log(area)), log_likelihood, fit.status == "converged"
    )
    return posterior, GaussianMode(back @ mode, covariance, float(rss), math.sqrt(variance))


def normal_log_likelihood(
    rss: FloatArray | float, variance: FloatArray | float, n: float
) -> FloatArray:
    return np.asarray(-(n * np.log(2 * math.pi * variance) + rss / variance) / 2)


def _precision(
    layout: Layout, units: Units, scale: float, groups: Sequence[range]
) -> tuple[FloatArray, float]:
    """With its log determinant, for a model of one linear predictor."""
    slopes, constant_sd = slice(layout.intercept, layout.width), max(_NUISANCE_SD, 2 * scale)
    sds = np.full(layout.size, _NUISANCE_SD)
    sds[slopes], sds[layout.constants] = scale, constant_sd
    precision, log_determinant = np.diag(sds**-2), -2 * float(np.log(sds).sum())

    for group in groups:
        if len(group) > 1 and (correlations := _dummy_correlations(units, group)) is not None:
            dummies = slice(group.start, group.stop)
            precision[slopes, slopes][dummies, dummies] = correlations / scale**2
            log_determinant += float(np.linalg.slogdet(correlations)[1])

    # A constant at the means is itself plus this multiple of the slopes.
    pull = (-units.mean if layout.family == "ordinal" else units.mean) / constant_sd
    precision[slopes, slopes] += len(layout.constants) * pull * pull[:, np.newaxis]
    precision[layout.constants, slopes] = pull / constant_sd
    precision[slopes, layout.constants] = pull[:, np.newaxis] / constant_sd
    return precision, log_determinant


def _dummy_correlations(units: Units, group: range) -> FloatArray | None:
    """As a precision, they make a factor's prior the same whichever level is its baseline."""
    shares = (units.centre + units.scale * units.mean)[group]
    if shares.sum() > 1 - 1e-9:  # the baseline has no weight
        return None
    ratios = shares / units.scale[group]
    correlations = -np.outer(ratios, ratios)
    np.fill_diagonal(correlations, 1)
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
