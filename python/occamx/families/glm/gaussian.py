"""The posterior of a linear regression: exact in the coefficients, on a grid in log sigma.

Laplace's method would do badly when there are nearly as many columns as rows, since the joint mode
then runs to zero variance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from occamx._native import core
from occamx._types import FloatArray
from occamx._waiting import interruptibly
from occamx.families.glm.prior import Posterior

_LOG_SIGMA_SD = core.glm.NUISANCE_SD
_LOG_SIGMAS = np.linspace(-16, 10, 53)
_NEGLIGIBLE_LOG_DENSITY = 30
_RESOLVED_POINTS = 25


class Mode(NamedTuple):
    """The coefficients' posterior at the typical sigma, for the standardised target."""

    coefficients: FloatArray
    covariance: FloatArray
    rss: float
    sigma: float


class Quadratic(NamedTuple):
    """All that the posterior needs of the data, so that it can wait until it is asked for."""

    information: FloatArray
    """The lower triangle of X'X."""
    precision: FloatArray
    coefficients: FloatArray
    """The posterior mode if sigma were 1."""
    rss: float
    n: float
    log_jacobian: float
    converged: bool

    def integrate(self) -> tuple[Posterior, Mode]:
        return interruptibly(len(self.coefficients), self._integrate)

    def _integrate(self) -> tuple[Posterior, Mode]:
        gains, start, back = self._diagonalise()

        def at(log_sigma: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
            variance = np.exp(2 * log_sigma)[:, np.newaxis]
            move = start * (1 - variance) / (gains + variance)
            rss = np.maximum(self.rss + move**2 @ gains - 2 * move @ start, 0)
            occam = ((start + move) ** 2 + np.log1p(gains / variance)).sum(axis=1)
            log_density = _log_likelihood(rss, variance[:, 0], self.n) - occam / 2
            return log_density - (log_sigma / _LOG_SIGMA_SD) ** 2 / 2, rss, start + move

        grid = _LOG_SIGMAS
        while True:
            log_density = at(grid)[0]
            live = np.flatnonzero(log_density >= log_density.max() - _NEGLIGIBLE_LOG_DENSITY)
            if len(live) >= _RESOLVED_POINTS:
                break
            low, high = grid.take([live[0] - 1, live[-1] + 1], mode="clip")
            grid = np.linspace(low, high, len(grid))
        height = np.exp(log_density - log_density.max())
        area = height.sum() * (grid[1] - grid[0]) / (_LOG_SIGMA_SD * math.sqrt(2 * math.pi))
        log_z = float(log_density.max() + np.log(area)) + self.log_jacobian

        log_sigma = float(grid @ height / height.sum())
        _, (rss,), (mode,) = at(np.array([log_sigma]))
        variance = math.exp(2 * log_sigma)
        covariance = back * (variance / (gains + variance)) @ back.T
        log_likelihood = float(_log_likelihood(rss, variance, self.n)) + self.log_jacobian
        return (
            Posterior(log_z, log_likelihood, self.converged),
            Mode(back @ mode, covariance, float(rss), math.sqrt(variance)),
        )

    def _diagonalise(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Axes that make the prior standard: X'X and the coefficients on them, and the way back."""
        root = np.linalg.cholesky(self.precision)
        whiten = np.linalg.inv(root)
        gram = np.tril(self.information) + np.tril(self.information, -1).T
        gains, axes = np.linalg.eigh(whiten @ gram @ whiten.T)
        informed = gains > len(gains) * np.finfo(float).eps * gains.max(initial=0)
        return gains * informed, (self.coefficients @ root @ axes) * informed, whiten.T @ axes


def _log_likelihood(rss: Any, variance: Any, n: float) -> Any:
    return -(n * np.log(2 * math.pi * variance) + rss / variance) / 2
