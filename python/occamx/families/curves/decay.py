"""Fourier series under a prior whose variance falls with the harmonic.

The two coefficients of harmonic k are normal with variance 2 g v k^-decay, where v is the noise
variance and g is inverse-gamma(1/2, 1/2). With no decay and x on a regular grid, that is the
Zellner-Siow prior. One singular value decomposition reduces the evidence to an integral over g.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from occamx._types import FloatArray
from occamx.evidence.fits import Likelihood
from occamx.evidence.result import Evidence
from occamx.families.curves.fits import CONSTANT_MODEL, Factor, FourierFit, Posterior

_LEAST_UNEXPLAINED = 1e-28  # rounding; at zero the integral over g would diverge


@dataclass(eq=False, repr=False)
class DecayingFourierFit(FourierFit):
    """The posterior mean of a Fourier series whose prior variance falls as harmonic^-decay."""

    _decay: float
    _log_z: float
    _determined: float
    _solution: Posterior
    _misfit: float

    @property
    def decay(self) -> float:
        return self._decay

    @property
    def effective_parameters(self) -> float:
        """How many coefficients the data determine, the constant included."""
        return self._determined

    def __repr__(self) -> str:
        return (
            f"DecayingFourierFit(order={self.order}, decay={self.decay:g}, "
            f"period={self._period_text()}, effective_parameters={self.effective_parameters:.3g})"
        )

    def _scaled_rss(self) -> float:
        return self._misfit

    def _posterior(self) -> Posterior:
        return self._solution

    def _likelihood(self) -> Likelihood:
        return replace(super()._likelihood(), penalised=True)

    def _evidence(self) -> Evidence:
        return Evidence(self._log_z, method="decaying prior", relative_to=CONSTANT_MODEL)


def fit_decaying(factor: Factor, order: int, decay: float) -> DecayingFourierFit:
    size, rows, r = 2 * order + 1, factor.sample.rows, factor.r
    prior_sd = math.sqrt(2) * np.repeat(np.arange(1.0, order + 1), 2) ** (-decay / 2)
    # Leaving out the first row and column centres the terms, and integrates out the constant.
    left, singular, right = np.linalg.svd(r[1:size, 1:size] * prior_sd)
    signal = left.T @ r[1:size, -1]
    total = float(np.square(r[1:, -1]).sum())
    floor = max(float(np.square(r[size:, -1]).sum()), _LEAST_UNEXPLAINED * total)

    step = min(0.25, 1 / math.sqrt(size))
    log_g = np.arange(-6, 130 + decay * math.log(order + 1), step)
    g = np.exp(log_g)[:, np.newaxis]
    kept = 1 / (1 + g * singular**2)  # the share of each direction left in the residual
    misfit = floor + kept @ signal**2
    logs = np.log(kept).sum(axis=1) - (rows - 1) * np.log(misfit / total) - log_g - 1 / g[:, 0]
    weights = np.exp((logs - logs.max()) / 2)
    log_z = logs.max() / 2 + math.log(weights.sum() * step / math.sqrt(2 * math.pi))
    weights /= weights.sum()

    # The posterior's moments along the singular directions, over g, and then in terms.
    noises = weights * misfit / max(rows - 3, 1)
    means = g * kept * singular * signal
    mean = weights @ means
    scatter = (means - mean) * np.sqrt(weights)[:, np.newaxis]
    spread = np.linalg.qr(np.vstack([scatter, np.diag(np.sqrt(noises @ (g * kept)))]), mode="r")
    slopes = prior_sd[:, np.newaxis] * (right.T @ np.column_stack([mean, np.transpose(spread)]))
    return DecayingFourierFit(
        factor,
        size,
        decay,
        float(log_z),
        1 + float(weights @ (1 - kept).sum(axis=1)),
        _with_constant(r, slopes, float(noises.sum())),
        floor + float(np.square(weights @ kept * signal).sum()),
    )


def _with_constant(r: FloatArray, slopes: FloatArray, noise: float) -> Posterior:
    """`slopes` holds their mean, then a root of their covariance."""
    constant = -r[0, 1 : len(slopes) + 1] @ slopes / r[0, 0]
    constant[0] += r[0, -1] / r[0, 0]
    both = np.vstack([constant, slopes])
    own_error = np.eye(len(both), 1) * math.sqrt(noise) / r[0, 0]
    return Posterior(both[:, 0].copy(), np.hstack([own_error, both[:, 1:]]), noise)
