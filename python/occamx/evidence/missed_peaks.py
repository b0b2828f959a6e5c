"""Peaks that a sampler's draws can miss, found by climbing."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from occamx._types import FloatArray
from occamx.evidence.peaks import Objective, Peak, climb
from occamx.evidence.posterior import Mode, Posterior
from occamx.evidence.priors import log_normal_density

_MOST_WITH_DENSE_DRAWS = 4  # parameters; up to it, the sampler's own climbers reach every slope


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
        found = [top]
        # These climbs go far from the posterior, where a likelihood need not work.
        with suppress(ValueError):
            if (start := self._best_fit(top)) is not None:
                self._add_peak(found, start)
            while top.round and len(top.point) > _MOST_WITH_DENSE_DRAWS:
                starts = self.posterior.by_surprise(found, self.prior_draws, self.prior_heights)
                if not self._add_peak(found, starts[0]):
                    break
        others = [peak for peak in found[1:] if not _is_near(peak, self.draws)]
        return [top, *others] if is_spike else others

    def _best_fit(self, top: Peak) -> FloatArray | None:
        """The likelihood's own peak, if it is far off. Draws can stay with the prior's instead."""
        if np.ptp(self.posterior.log_prior(self.posterior.prior.place(self.draws[:50])[0])) == 0:
            return None
        point = self._climb(lambda z: self.posterior.factors(z)[0], top.point, top.axes).point
        return None if _is_near(top, point[np.newaxis]) else point

    def _add_peak(self, found: list[Peak], start: FloatArray) -> bool:
        """Whether a climb from `start` led to a new one."""
        peak = self._climb(self.posterior.of_z, start, np.eye(len(start)))
        is_new = peak.round and not _is_near(peak, np.array([known.point for known in found]))
        if is_new:
            found.append(peak)
        return is_new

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
    nearest = peak.squared_lengths(points - peak.point).min()
    return bool(nearest < (math.sqrt(len(peak.point)) + 2) ** 2)
