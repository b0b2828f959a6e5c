"""A likelihood together with its prior."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamx._types import FloatArray, IntArray
from occamx.evidence.calls import LogDensity
from occamx.evidence.peaks import Peak, climb
from occamx.evidence.priors import Prior, log_normal_density

_PROBE = 0.4  # of the way from a peak
PEAKS_PROBED = 3


@dataclass(frozen=True)
class Posterior:
    """Unnormalised. Every method takes rows; `z` is where the prior is a standard normal."""

    likelihood: LogDensity
    prior: Prior

    def factors(self, z: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log-likelihoods, and the corrections of `Prior.place`."""
        points, corrections = self.prior.place(z)
        return self.likelihood.where(corrections > -math.inf, points), corrections

    def of_z(self, z: FloatArray) -> Any:
        return np.add(*self.factors(z)) + log_normal_density(z).sum(axis=1)

    def of_parameters(self, points: FloatArray) -> Any:
        logs = self.log_prior(points)
        return logs + self.likelihood.where(logs > -math.inf, points)

    def log_prior(self, points: FloatArray) -> Any:
        return self.prior.log_densities(points).sum(axis=1)

    def find_mode(self, z: FloatArray, axes: FloatArray, max_calls: float = math.inf) -> Mode:
        """Of the parameters' own density. The search runs in z, so it can end on a bound."""

        def objective(rows: FloatArray) -> Any:
            points, corrections = self.prior.place(rows)
            logs = self.log_prior(points)
            logs[(corrections == -math.inf) | (logs == math.inf)] = -math.inf
            return logs + self.likelihood.where(logs > -math.inf, points)

        peak = climb(objective, z, axes, max_calls=max_calls)
        point = self.prior.place(peak.point[None])[0]
        return Mode(point[0], peak.height - float(self.log_prior(point)[0]), peak)

    def by_surprise(
        self, peaks: list[Peak], z: FloatArray, heights: FloatArray, *, probe: bool = False
    ) -> IntArray:
        """An order of z, led by those that have fallen least for their distance from the peaks.

        However low, they are the likeliest to lie on the slopes of another. Heights are `of_z`.
        The fall to expect is a Gaussian's. To `probe` is to extrapolate it from a call on the way
        to each of the nearest peaks, which suits any shape.
        """
        count, both = len(peaks), np.vstack([*(peak.point for peak in peaks), z])
        points = self.prior.place(both)[0]
        with np.errstate(all="ignore"):  # a ratio that is NaN sorts last
            logs = np.append([peak.height for peak in peaks], heights) + self.log_prior(points)
            logs -= log_normal_density(both).sum(axis=1)
            tops, steps = logs[:count, np.newaxis], points[count:] - points[:count, np.newaxis]
            pairs = zip(peaks, steps, strict=True)
            squares = [p.squared_lengths(step / self.prior.slopes(p.point)) for p, step in pairs]
            expected = tops - np.array(squares) / 2
            if probe:
                near = np.argsort(-expected, axis=0)[:PEAKS_PROBED]
                probes = points[near] + _PROBE * steps[near, np.arange(len(z))]
                found = self.of_parameters(probes.reshape(-1, z.shape[1])).reshape(near.shape)
                expected = logs[near] + (found - logs[near]) / _PROBE**2
            best = tops.max()
            return np.argsort((best - logs[count:]) / (best - np.fmax.reduce(expected)))

    def nothing_finite(self) -> ValueError:
        return ValueError(
            f"{self.likelihood.label} is -inf at all {self.likelihood.n_calls:,} points drawn from "
            "the prior: check it, or narrow the prior to where the likelihood is above zero"
        )


@dataclass(frozen=True)
class Mode:
    parameters: FloatArray
    log_likelihood: float
    peak: Peak
    """Its place and shape in z."""
