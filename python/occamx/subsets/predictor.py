"""Coefficients and predictions from the posterior's first two moments."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from occamx._convert import check_probability
from occamx._convert.design import Encoder
from occamx._types import Data, FloatArray, IntArray
from occamx.subsets.line import Encode, Line
from occamx.subsets.problem import Problem

_CELLS_PER_CHUNK = 1 << 20
_MOST_DENSE = 256
_NEGLIGIBLE_SHARE = 1e-10


class Prediction(NamedTuple):
    mean: FloatArray
    lower: FloatArray
    upper: FloatArray


class Pairs(NamedTuple):
    """The lower triangle of a sparse symmetric matrix."""

    later: IntArray
    earlier: IntArray
    values: FloatArray

    def diagonal(self, size: int) -> FloatArray:
        out = np.zeros(size)
        own = self.later == self.earlier
        out[self.later[own]] = self.values[own]
        return out

    def block(self, rising: IntArray) -> FloatArray:
        """The dense matrix of some rows and the same columns."""
        places = np.full(max(self.later.max(initial=0), rising.max(initial=0)) + 1, -1)
        places[rising] = np.arange(len(rising))
        rows, columns = places[self.later], places[self.earlier]
        inside = (rows >= 0) & (columns >= 0)
        out = np.zeros((len(rising), len(rising)))
        out[rows[inside], columns[inside]] = out[columns[inside], rows[inside]] = self.values[
            inside
        ]
        return out

    def operator(self, size: int) -> Any:
        """A matrix, dense or sparse, with the same quadratic form."""
        if size <= _MOST_DENSE:
            return self.block(np.arange(size))
        from scipy.sparse import csr_array

        doubled = self.values * (1 + (self.later != self.earlier))
        return csr_array((doubled, (self.later, self.earlier)), shape=(size, size))


@dataclass(frozen=True)
class Predictor:
    """Works on the kernels' standardised columns, with a last column of ones."""

    family: str
    encoder: Encoder
    order: IntArray
    means: FloatArray
    lengths: FloatArray
    y_mean: float
    y_length: float
    mean: FloatArray
    products: Pairs
    noise: float
    """The variance of a new response about the fitted line, the intercept's own included."""
    freedom: float
    t_scale: float
    """A Student distribution's squared scale, over the variance that the kernels report."""
    top: dict[str, Any]
    """The likeliest models. Under a link, it is their mean responses that are averaged."""

    @classmethod
    def of(cls, problem: Problem, sums: dict[str, Any], products: Pairs) -> Predictor:
        reduction, order, mass = problem.reduction, problem.terms.order, sums["mass"]
        rows, gaussian = reduction.rows, problem.family == "gaussian"
        freedom, t_scale = rows - 1, max(rows - 3, 1) / (rows - 1)
        if problem.prior in ("bic", "aic"):
            slopes = sums["together"][products.later == products.earlier].sum() / mass
            freedom, t_scale = rows - 1 - slopes, 1
        return cls(
            family=problem.family,
            encoder=problem.encoder,
            order=order,
            means=reduction.means[order],
            lengths=reduction.lengths[order],
            y_mean=float(reduction.means[-1]) if gaussian else 0.0,
            y_length=float(reduction.lengths[-1]) if gaussian else 1.0,
            mean=sums["mean"] / mass,
            products=products,
            noise=max(sums["noise"], 0) / mass * (1 + 1 / rows),
            freedom=freedom if gaussian else math.inf,
            t_scale=t_scale if gaussian else 1,
            top=sums["top"],
        )

    @property
    def units(self) -> FloatArray:
        """What turns a standardised slope into the user's."""
        return self.y_length / self.lengths

    def coefficients(self) -> tuple[FloatArray, FloatArray, float]:
        """The slopes and their standard deviations in the design's order, and the intercept."""
        variance = self.products.diagonal(len(self.mean)) - self.mean**2
        coef, sd = np.zeros((2, len(self.encoder.names)))
        coef[self.order] = self.mean[:-1] * self.units
        sd[self.order] = np.sqrt(variance[:-1].clip(min=0)) * self.units
        centre = self.mean[-1] - self.mean[:-1] @ (self.means / self.lengths)
        return coef, sd, float(self.y_mean + self.y_length * centre)

    @cached_property
    def line(self) -> Line | None:
        """The mean response, if that is linear."""
        if self.family != "gaussian":
            return None
        centre = np.zeros(len(self.encoder.names))
        centre[self.order] = self.means
        return Line(centre, self.coefficients()[0], self.y_mean, any(self.encoder.levels))

    def predict(
        self, X: Data, interval: float | None, encode: Encode, n_jobs: int | None = None
    ) -> FloatArray | Prediction:
        if interval is None and self.line:
            return self.line.predict(X, encode, n_jobs)
        level = None if interval is None else check_probability(interval, "interval", strict=True)
        x = encode(X, "X")
        # Chunks bound the memory, and let Ctrl-C in.
        chunks = np.array_split(x, 1 + x.size // _CELLS_PER_CHUNK)
        if level is None:
            return np.concatenate([self._response(self._standardise(chunk)) for chunk in chunks])
        parts = [self._interval(self._standardise(chunk), level) for chunk in chunks]
        return Prediction(*map(np.concatenate, zip(*parts, strict=True)))

    def _standardise(self, x: FloatArray) -> FloatArray:
        z = np.ones((len(x), len(self.mean)))
        np.subtract(x[:, self.order], self.means, out=z[:, :-1])
        z[:, :-1] /= self.lengths
        return z

    @cached_property
    def _second_moments(self) -> Any:
        return self.products.operator(len(self.mean))

    @cached_property
    def _mixture(self) -> tuple[IntArray, FloatArray, FloatArray]:
        """The columns that the top models use, those columns x models, and the models' shares."""
        shares, starts = self.top["shares"], self.top["starts"]
        owners = np.repeat(np.arange(len(shares)), np.diff(starts))
        used, places = np.unique(self.top["columns"], return_inverse=True)
        coefficients = np.zeros((len(used), len(shares)))
        coefficients[places, owners] = self.top["coefficients"]
        heavy = shares > _NEGLIGIBLE_SHARE * shares.max()
        return used, coefficients[:, heavy], shares[heavy] / shares[heavy].sum()

    def _interval(self, z: FloatArray, level: float) -> Prediction:
        from scipy.special import stdtrit

        centre = z @ self.mean
        second = np.einsum("ij,ij->i", z @ self._second_moments, z)
        variance = (second - centre**2).clip(min=0) + self.noise
        reach = stdtrit(self.freedom, (1 + level) / 2) * np.sqrt(variance * self.t_scale)
        return Prediction(self._response(z), self._link(centre - reach), self._link(centre + reach))

    def _link(self, linear: FloatArray) -> FloatArray:
        if self.family == "gaussian":
            return self.y_mean + self.y_length * linear
        with np.errstate(over="ignore"):
            return np.exp(linear) if self.family == "poisson" else 1 / (1 + np.exp(-linear))

    def _response(self, z: FloatArray) -> FloatArray:
        if self.family == "gaussian":
            return self._link(z @ self.mean)
        used, coefficients, shares = self._mixture
        chunks = np.array_split(z[:, used], 1 + len(z) * len(shares) // _CELLS_PER_CHUNK)
        return np.concatenate([self._link(chunk @ coefficients) @ shares for chunk in chunks])
