"""The Gaussian prior, and the evidence under it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from occamx._native import core
from occamx._types import FloatArray
from occamx.families.glm.problem import Layout, Prior, Problem, Units

DEFAULT_SCALE = 2.5
NUISANCE_SD = 5.0
"""Of log theta and log sigma, and the least for intercepts and thresholds."""


class Posterior(NamedTuple):
    log_z: float
    log_likelihood: float
    """At the mode."""
    converged: bool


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


def _precision(
    layout: Layout, units: Units, scale: float, groups: Sequence[range]
) -> tuple[FloatArray, float]:
    """With its log determinant, for a model of one linear predictor."""
    slopes, constant_sd = slice(layout.intercept, layout.width), max(NUISANCE_SD, 2 * scale)
    sds = np.full(layout.size, NUISANCE_SD)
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
