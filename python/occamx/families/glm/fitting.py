"""From a problem to an estimate: the maximum likelihood, or the mode under a prior."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from occamx._native import core
from occamx._types import BoolArray, FloatArray
from occamx.evidence.fits import gaussian_log_likelihood
from occamx.families.glm.collinear import orthonormalise, product
from occamx.families.glm.gaussian import Quadratic
from occamx.families.glm.prior import DEFAULT_SCALE, Posterior, laplace, make_prior
from occamx.families.glm.problem import FLAT, NOTHING, Prior, Problem, Units

_WELL_CONDITIONED = 1e-6
_ROUGH_TOLERANCE = 1e-4
_WIDE = 80
_ROUNDING = 2 * np.finfo(float).eps


@dataclass
class Estimate:
    """The coefficients are for standardised columns, in units of `target_scale`."""

    units: Units
    coefficients: FloatArray
    covariance: FloatArray
    status: str
    log_likelihood: float
    deviance: float
    iterations: int
    aliased: BoolArray
    """For each column, whether earlier ones explain it."""
    start: FloatArray = field(default_factory=lambda: NOTHING)
    """Where the next fit of the same problem may begin."""
    theta: float = math.inf
    sigma: float = 1.0
    target_scale: float = 1.0


def estimate(
    problem: Problem, prior_scale: float | None, groups: Sequence[range]
) -> tuple[Estimate, Posterior]:
    """Without `prior_scale`, the estimate has no prior and the evidence has the default one."""
    prior = make_prior(problem, prior_scale or DEFAULT_SCALE, groups)
    if prior_scale is None:
        best = _maximise(problem)
        fit = _posterior_mode(problem, prior, best)
    else:
        fit = problem.solve(prior)
        best = _read(problem, fit, prior)
    return best, laplace(problem, prior, fit)


def _posterior_mode(problem: Problem, prior: Prior, best: Estimate) -> core.glm.Fit:
    """Precise enough for an evidence; a large fit then needs no further pass over its rows."""
    rows, size = len(problem.y), problem.layout.size
    tolerance = min(1e-8, 1e-13 * rows)
    if size >= _WIDE:  # Laplace's own error, near size^2 / n, then dwarfs that of the mode
        tolerance = max(tolerance, min(1e-6, 2e-5 * (size / problem.total_weight) ** 2))
    return problem.solve(prior, best.start, tolerance)


def _maximise(problem: Problem) -> Estimate:
    fit = problem.solve()
    if fit.conditioning > _WELL_CONDITIONED:
        return _read(problem, fit)
    inner, to_original, aliased = orthonormalise(problem)
    best = _read(inner, inner.solve())
    matrix = to_original[: problem.layout.coefficients, : inner.layout.coefficients]
    best.coefficients = matrix @ best.coefficients
    best.covariance = product(product(matrix, best.covariance), matrix.T)
    best.units, best.aliased, best.start = problem.units, aliased, NOTHING
    return best


def _read(problem: Problem, fit: core.glm.Fit, prior: Prior = FLAT) -> Estimate:
    layout, parameters, theta = problem.layout, fit.parameters, math.inf
    if layout.family == "negative_binomial":
        if prior is FLAT and (limit := _poisson_limit(problem, fit)) is not None:
            return limit
        theta = math.exp(parameters[-1])
    count = layout.coefficients
    return Estimate(
        units=problem.units,
        coefficients=parameters[:count],
        covariance=problem.covariance(prior)[:count, :count],
        status=fit.status,
        log_likelihood=fit.log_likelihood,
        deviance=max(0.0, 2 * (problem.model.saturated(theta) - fit.log_likelihood)),
        iterations=fit.iterations,
        aliased=np.zeros(layout.columns, dtype=bool),
        start=parameters if fit.status == "converged" else NOTHING,
        theta=theta,
    )


def _poisson_limit(problem: Problem, fit: core.glm.Fit) -> Estimate | None:
    """The Poisson fit, if it is the better one. The likelihood can peak both there and inside."""
    poisson = problem.with_family("poisson")
    start = NOTHING if fit.status == "separated" else fit.parameters[:-1]
    for tolerance in (_ROUGH_TOLERANCE, None):  # one rough pass nearly always settles it
        limit = poisson.solve(FLAT, start, tolerance)
        at_most = limit.log_likelihood + (tolerance or 0) * problem.total_weight
        if fit.status != "poisson_limit" and at_most < fit.log_likelihood:
            return None
    return replace(_read(poisson, limit), start=NOTHING)


def estimate_gaussian(
    standard: Problem, units: Sequence[float], prior_scale: float | None, groups: Sequence[range]
) -> tuple[Estimate, Posterior | Quadratic]:
    """Fit a standardised target, for which the prior is stated, and then restore its `units`."""
    centre, scale, magnitude = units
    prior = make_prior(standard, prior_scale or DEFAULT_SCALE, groups)
    log_jacobian = -standard.total_weight * math.log(scale)
    posterior: Posterior | Quadratic
    if prior_scale is None:
        best = _maximise(standard)
        _estimate_sigma(standard, best, magnitude)
        best.log_likelihood += log_jacobian
        posterior = _quadratic(
            standard, prior, _posterior_mode(standard, prior, best), log_jacobian
        )
    else:
        fit = standard.solve(prior)
        best = _read(standard, fit, prior)
        posterior, mode = _quadratic(standard, prior, fit, log_jacobian).integrate()
        best.coefficients, best.covariance, best.deviance, best.sigma = mode
        best.log_likelihood = posterior.log_likelihood

    if standard.layout.intercept:
        best.coefficients[0] += centre / scale
    best.deviance *= scale * scale
    best.sigma *= scale
    best.target_scale = scale
    return best, posterior


def _quadratic(problem: Problem, prior: Prior, fit: core.glm.Fit, log_jacobian: float) -> Quadratic:
    return Quadratic(
        information=problem.model.information().reshape(prior.precision.shape),
        precision=prior.precision,
        coefficients=fit.parameters,
        rss=-2 * fit.log_likelihood,
        n=problem.total_weight,
        log_jacobian=log_jacobian,
        converged=fit.status == "converged",
    )


def _estimate_sigma(problem: Problem, best: Estimate, magnitude: float) -> None:
    """Complete a least-squares fit, which took sigma to be 1."""
    layout, units, n = problem.layout, problem.units, problem.total_weight
    slopes = np.abs(best.coefficients[layout.intercept :])
    terms = float(slopes.dot(np.abs(units.centre) / units.scale + 1))
    if best.deviance <= n * (_ROUNDING * (magnitude + terms)) ** 2:
        best.deviance, best.log_likelihood = 0.0, math.inf
    else:
        best.log_likelihood = gaussian_log_likelihood(best.deviance, n)
    spare = n - (layout.size - np.count_nonzero(best.aliased))
    best.sigma = math.sqrt(best.deviance / spare) if spare > 0 else math.nan
    best.covariance = best.covariance * best.sigma**2
