"""Fitted curves: each is a view of the leading terms of one shared factorisation."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from occamx._convert import as_vector
from occamx._native import core
from occamx._runtime import workers
from occamx._types import Data, FloatArray
from occamx.evidence.fits import EXACT_FIT, Likelihood, Sample, gaussian_log_likelihood
from occamx.evidence.result import Evidence

CONSTANT_MODEL = "the constant model"


class Basis(NamedTuple):
    """As in cpp/kernels/curves/basis.hpp."""

    size: int
    period: float
    nodes: FloatArray
    scales: FloatArray

    @classmethod
    def of_harmonics(cls, size: int, period: float, x: FloatArray) -> Basis:
        """With its origin on a point, so that on a regular grid it is a sine that vanishes."""
        return cls(size, period, x.min(keepdims=True), np.empty(0))


class Factor(NamedTuple):
    """The triangle of [terms, (y - shift) / unit], and in that unit each leading part's RSS."""

    basis: Basis
    r: FloatArray
    shift: float
    unit: float
    rss: FloatArray
    determined: int
    """How many leading terms x tells apart."""
    sample: Sample

    def log_likelihoods(self, rss: list[float]) -> list[float]:
        rows = self.sample.rows
        at_one = gaussian_log_likelihood(1.0, rows) - rows * math.log(self.unit)
        return [at_one - rows / 2 * math.log(value) if value else math.inf for value in rss]

    def log_bayes_factors(self, sizes: list[int]) -> list[float]:
        return core.curves.log_bayes_factors(self.rss, sizes, self.sample.rows)


class Posterior(NamedTuple):
    """In the factor's unit: the terms' coefficients, a root of their covariance, and the noise."""

    coefficients: FloatArray
    root: FloatArray
    noise: float


@dataclass(eq=False, repr=False)  # read-only through its properties; freezing triples its cost
class CurveFit:
    """The least-squares fit on the first `_size` terms."""

    _step: ClassVar[str]
    """What its size is called."""
    _terms_per_step: ClassVar[int]

    _factor: Factor
    _size: int

    @property
    def rss(self) -> float:
        """The residual sum of squares; 0 for an exact fit."""
        return self._scaled_rss() * self._factor.unit * self._factor.unit

    @property
    def log_likelihood(self) -> float:
        return self._factor.log_likelihoods([self._scaled_rss()])[0]

    @property
    def n_parameters(self) -> int:
        """The coefficients and the variance."""
        return self._size + 1

    def predict(self, x: Data, *, return_std: bool = False) -> Any:
        """The curve at `x`, and with `return_std` the standard deviation of a new observation."""
        mean, variance = self._predictive(x)
        return (mean, np.sqrt(variance)) if return_std else mean

    def _predictive(self, X: Data) -> tuple[FloatArray, FloatArray]:
        basis, _, shift, unit, *_ = self._factor
        coefficients, root, noise = self._posterior()
        x = as_vector([X] if np.isscalar(X) else X, "x")
        mean, spread = core.curves.predict(
            basis._replace(size=self._size), coefficients, root, x, workers(None)
        )
        with np.errstate(over="ignore"):
            return shift + unit * mean, (noise + spread) * unit * unit

    def _scaled_rss(self) -> float:
        return float(self._factor.rss[self._size - 1])

    def _posterior(self) -> Posterior:
        size, r = self._size, self._factor.r
        noise = self._scaled_rss() / (self._factor.sample.rows - size)
        solved = np.linalg.solve(r[:size, :size], np.column_stack([r[:size, -1], np.eye(size)]))
        return Posterior(solved[:, 0].copy(), solved[:, 1:] * math.sqrt(noise), noise)

    def _coefficients(self) -> FloatArray:
        coefficients = self._posterior().coefficients * self._factor.unit
        coefficients[0] += self._factor.shift
        return coefficients

    def _likelihood(self) -> Likelihood:
        flags = () if self._scaled_rss() else (EXACT_FIT,)
        sample = self._factor.sample
        return Likelihood(self.log_likelihood, self.n_parameters, sample, False, flags=flags)

    def _evidence(self) -> Evidence:
        (log_z,) = self._factor.log_bayes_factors([self._size])
        return Evidence(log_z, method="Zellner-Siow", relative_to=CONSTANT_MODEL)


class PolynomialFit(CurveFit):
    """A least-squares polynomial."""

    _step, _terms_per_step = "degree", 1

    @property
    def degree(self) -> int:
        return self._size - 1

    @property
    def coef(self) -> FloatArray:
        """Of 1, x, x^2, ... Far from x = 0 these cancel badly, so evaluate with `predict`."""
        basis, newton = self._factor.basis, self._coefficients()
        powers = newton[-1:]
        for k in reversed(range(self.degree)):
            powers = np.convolve(powers, [-basis.nodes[k], 1]) * basis.scales[k]
            powers[0] += newton[k]
        return powers

    def __repr__(self) -> str:
        return f"PolynomialFit(degree={self.degree}, rss={self.rss:.6g})"


class FourierFit(CurveFit):
    """A least-squares Fourier series."""

    _step, _terms_per_step = "order", 2

    @property
    def order(self) -> int:
        return self._size // 2

    @property
    def period(self) -> float:
        return self._factor.basis.period

    @property
    def coef(self) -> FloatArray:
        """Of 1, cos t, sin t, cos 2t, sin 2t, ..., where t = 2 pi x / period."""
        coef = np.zeros(2 * self.order + 1)
        coef[: self._size] = self._coefficients()
        turns = math.fmod(self._factor.basis.nodes[0], self.period) / self.period
        pairs = coef[1:].view(np.complex128)
        pairs *= np.exp(2j * np.pi * turns * np.arange(1, self.order + 1))
        return coef

    def __repr__(self) -> str:
        return f"FourierFit(order={self.order}, period={self.period:.6g}, rss={self.rss:.6g})"
