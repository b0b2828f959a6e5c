"""Fitted curves: each is a view of the leading terms of one shared factorisation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from occamx._native import core
from occamx._runtime import workers
from occamx._types import Data, FloatArray
from occamx.evidence.averaging import overflowed
from occamx.evidence.fits import EXACT_FIT, Likelihood, Sample, gaussian_log_likelihood
from occamx.evidence.result import Evidence
from occamx.families.curves.timeline import Timeline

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


class Posterior(NamedTuple):
    """In the factor's unit: the terms' coefficients, a root of their covariance, and the noise."""

    coefficients: FloatArray
    root: FloatArray
    noise: float

    @classmethod
    def pool(cls, weights: Sequence[float], parts: Sequence[CurveFit]) -> Posterior:
        """The moments of a mixture of fits, which makes their average one curve."""
        size = max(part._size for part in parts)
        means, root, noise = np.zeros((len(parts), size)), np.empty((0, size)), 0.0
        for mean, weight, part in zip(means, weights, parts, strict=True):
            own = part._posterior()
            mean[: part._size], noise = own.coefficients, noise + weight * own.noise
            rows = np.pad(own.root.T, ((0, 0), (0, size - part._size))) * math.sqrt(weight)
            root = _triangle(root, rows)
        mean = weights @ means
        root = _triangle(root, (means - mean) * np.sqrt(weights)[:, np.newaxis])
        return cls(mean, root.T.copy(), noise)


def _triangle(upper: FloatArray, lower: FloatArray) -> Any:
    return np.linalg.qr(np.vstack([upper, lower]), mode="r")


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
    timeline: Timeline

    def log_likelihoods(self, rss: list[float]) -> list[float]:
        rows = self.sample.rows
        at_one = gaussian_log_likelihood(1.0, rows) - rows * math.log(self.unit)
        return [at_one - rows / 2 * math.log(value) if value else math.inf for value in rss]

    def log_bayes_factors(self, sizes: list[int]) -> list[float]:
        return core.curves.log_bayes_factors(self.rss, sizes, self.sample.rows)

    def curve(self, posterior: Posterior) -> Curve:
        coefficients = posterior.coefficients * self.unit
        coefficients[0] += self.shift
        basis = self.basis._replace(size=len(coefficients))
        return Curve(basis, coefficients, posterior.root, posterior.noise, self.unit)


class Curve(NamedTuple):
    """A posterior ready to predict: its coefficients are in the units of y."""

    basis: Basis
    coefficients: FloatArray
    root: FloatArray
    noise: float
    unit: float

    def predict(self, x: FloatArray, return_std: bool) -> Any:
        if not return_std:
            return self._evaluate(self.root[:, :0], x)[0]
        mean, spread = self._evaluate(self.root, x)
        with np.errstate(over="ignore"):
            return mean, np.sqrt(self.noise + overflowed(spread, mean)) * self.unit

    def moments(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Of a new observation. Far enough out they are infinite, but never NaN."""
        mean, sd = self.predict(x, return_std=True)
        with np.errstate(over="ignore"):
            return mean, sd * sd

    def _evaluate(self, root: FloatArray, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        return core.curves.predict(self.basis, self.coefficients, root, x, workers(None))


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

    @property
    def origin(self) -> np.datetime64 | None:
        """If x held dates, the earliest. `coef` is then for x in days since it."""
        return self._factor.timeline.origin

    def predict(self, x: Data, *, return_std: bool = False) -> Any:
        """The curve at `x`, and with `return_std` the standard deviation of a new observation."""
        return self._curve.predict(self._factor.timeline.read(x), return_std)

    def _predictive(self, X: Data) -> tuple[FloatArray, FloatArray]:
        return self._curve.moments(self._factor.timeline.read(X))

    def _scaled_rss(self) -> float:
        return float(self._factor.rss[self._size - 1])

    def _posterior(self) -> Posterior:
        size, r = self._size, self._factor.r
        noise = self._scaled_rss() / (self._factor.sample.rows - size)
        solved = np.linalg.solve(r[:size, :size], np.column_stack([r[:size, -1], np.eye(size)]))
        return Posterior(solved[:, 0].copy(), solved[:, 1:] * math.sqrt(noise), noise)

    @cached_property
    def _curve(self) -> Curve:
        return self._factor.curve(self._posterior())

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
        basis, newton = self._factor.basis, self._curve.coefficients.copy()
        powers = newton[-1:]
        for k in reversed(range(self.degree)):
            powers = np.convolve(powers, np.array([-basis.nodes[k], 1]) * basis.scales[k])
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
    def period(self) -> Any:
        """A number, or a `numpy.timedelta64` if x held dates or durations."""
        return self._factor.timeline.duration(self._factor.basis.period)

    @property
    def coef(self) -> FloatArray:
        """Of 1, cos t, sin t, cos 2t, sin 2t, ..., where t = 2 pi x / period."""
        coef = np.zeros(2 * self.order + 1)
        coef[: self._size] = self._curve.coefficients
        basis = self._factor.basis
        turns = math.fmod(basis.nodes[0], basis.period) / basis.period
        pairs = coef[1:].view(np.complex128)
        pairs *= np.exp(2j * np.pi * turns * np.arange(1, self.order + 1))
        return coef

    def __repr__(self) -> str:
        return f"FourierFit(order={self.order}, period={self._period_text()}, rss={self.rss:.6g})"

    def _period_text(self) -> str:
        return self._factor.timeline.describe(self._factor.basis.period)
