"""Peaks that a sampler's draws can miss, found by climbing."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from occamx._types import FloatArray
from occamx.evidence.peaks import Objective, Peak, climb
from occamx.evidence.posterior import Mode, Posterior
from occamx.evidence.priors import log_normal_density

_MOST_WITH_CLIMBERS = 16  # parameters; up to it, the sampler itself climbs from the prior's draws


@dataclass(frozen=True)
class Scout:
    """Looks round a finished run. Points and peaks are in z, and heights are `Posterior.of_z`."""

    posterior: Posterior
    prior_draws: FloatArray
    prior_heights: FloatArray
    draws: FloatArray
    last_call: int
    """The count of likelihood calls at which to stop."""

    def missed(self, mode: Mode, highest_draw: float) -> list[Peak]:
        """`highest_draw` is the greatest density among the draws, in the parameters' own units."""
        top = self._in_z(mode)
        is_spike = top.round and mode.peak.height - highest_draw > len(top.point) / 2 + 1
        peaks = [top] if is_spike else []
        # These climbs go far from the posterior, where a likelihood need not work.
        with suppress(ValueError):
            for start in self._starts(top):
                peak = self._climb(self.posterior.of_z, start, np.eye(len(start)))
                if peak.round and not _is_near(peak, self.draws):
                    peaks.append(peak)
        return peaks

    def _starts(self, top: Peak) -> Iterator[FloatArray]:
        if len(top.point) > _MOST_WITH_CLIMBERS:
            yield self.posterior.by_surprise(top, self.prior_draws, self.prior_heights)[0]
        # Where prior and data conflict, each may have a peak, and draws start at the prior's.
        if np.ptp(self.posterior.log_prior(self.posterior.prior.place(self.draws[:50])[0])) > 0:
            best_fit = self._climb(lambda z: self.posterior.factors(z)[0], top.point, top.axes)
            if not _is_near(top, best_fit.point[np.newaxis]):
                yield best_fit.point

    def _climb(self, objective: Objective, start: FloatArray, axes: FloatArray) -> Peak:
        left = self.last_call - self.posterior.likelihood.n_calls
        if left < 1:
            return Peak(start, -math.inf, axes, round=False)
        return climb(objective, start, axes, max_calls=left / 2)

    def _in_z(self, mode: Mode) -> Peak:
        height = mode.log_likelihood + float(log_normal_density(mode.peak.point).sum())
        return replace(mode.peak, height=height)


def _is_near(peak: Peak, points: FloatArray) -> bool:
    """Whether any of the points is where a draw from the peak could be."""
    white = (points - peak.point) @ np.linalg.pinv(peak.axes).T
    return bool(np.vecdot(white, white).min() < (math.sqrt(len(peak.point)) + 2) ** 2)
