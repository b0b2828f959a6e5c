"""Peaks that a sampler's draws or a single climb can miss.

Points and peaks are in z, and heights are `Posterior.of_z`.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from occamx._types import BoolArray, FloatArray
from occamx.evidence.calls import LikelihoodError
from occamx.evidence.peaks import Objective, Peak, climb, step_uphill, unit_rows
from occamx.evidence.posterior import PEAKS_PROBED, Mode, Posterior
from occamx.evidence.priors import log_normal_density

_MOST_WITH_DENSE_DRAWS = 4  # parameters; up to it, the sampler's own climbers reach every slope
_WALKERS = 16
_WALKING_STEPS = 5
_FAILED_CLIMBS = 2
_VALLEY_PROBES = np.array([[0.15], [0.4], [0.7]])


def calls_per_climb(size: int) -> int:
    """Enough for about 25 steps."""
    return 20 * (size + 5) ** 2


@dataclass
class Scout:
    """Searches for more peaks: many points are screened, some walk uphill, and a few climb."""

    posterior: Posterior
    prior_draws: FloatArray
    prior_heights: FloatArray
    rng: np.random.Generator
    screened: int
    """How many of those draws a round screens, and how many hollows."""
    least_log_mass: float
    """A heavier peak renews the search's allowance of calls."""
    last_call: float = math.inf
    """The count of likelihood calls at which to stop, whatever is found."""
    cut_short: bool = field(default=False, init=False)
    """Whether `last_call` ended a search that had been finding heavy peaks."""
    _renewed_at: int = field(init=False)

    def __post_init__(self) -> None:
        self._renewed_at = self.posterior.likelihood.n_calls

    def others(self, known: list[Peak]) -> list[Peak]:
        found, count = list(known), 0
        # The search goes far from the posterior, where a likelihood need not work.
        with suppress(LikelihoodError):
            while len(found) > count and self.calls_left() > self._calls_to_screen(found):
                count = len(found)
                self._climb_from(found, *self._walk(found, *self._starts(found)))
        if any(peak.log_mass > self.least_log_mass for peak in found[len(known) :]):
            starved = self.calls_left() <= self._calls_to_screen(found)
            self.cut_short = starved and self.last_call < self._allowed()
        return found[len(known) :]

    def calls_left(self) -> float:
        return min(self.last_call, self._allowed()) - self.posterior.likelihood.n_calls

    def climb(self, objective: Objective, start: FloatArray, axes: FloatArray) -> Peak:
        if (most := min(self.calls_left(), calls_per_climb(len(start)))) >= 1:
            with suppress(LikelihoodError):
                return climb(objective, start, axes, max_calls=most)
        return Peak(start, -math.inf, axes, round=False)

    def _allowed(self) -> int:
        return self._renewed_at + 4 * calls_per_climb(self.prior_draws.shape[1]) + 8 * self.screened

    def _calls_to_screen(self, found: list[Peak]) -> int:
        return self.screened * (1 + 2 * min(len(found), PEAKS_PROBED))

    def _starts(self, found: list[Peak]) -> tuple[FloatArray, FloatArray]:
        """The most surprising of the hollows and of the prior's draws."""
        posterior, hollows = self.posterior, _hollows(found, self.screened, self.rng)
        drawn = posterior.by_surprise(found, self.prior_draws, self.prior_heights)[: self.screened]
        z = np.vstack([self.prior_draws[drawn], hollows])
        heights = np.append(self.prior_heights[drawn], posterior.of_z(hollows))
        rows = np.union1d(
            posterior.by_surprise(found, z, heights)[: _WALKERS // 2],
            posterior.by_surprise(found, z, heights, probe=True)[:_WALKERS],
        )
        rows = rows[heights[rows] > -math.inf]
        return z[rows], heights[rows]

    def _walk(
        self, found: list[Peak], z: FloatArray, heights: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The walkers that reach no known peak."""
        strides = np.full(len(z), math.sqrt(z.shape[1]))
        for _ in range(_WALKING_STEPS):
            if not 0 < 2 * len(z) * (z.shape[1] + 5) < self.calls_left():
                break
            z, heights, strides = step_uphill(self.posterior.of_z, z, heights, strides)
            walking = ~_reached(found, z)
            z, heights, strides = z[walking], heights[walking], strides[walking]
        return z, heights

    def _climb_from(self, found: list[Peak], z: FloatArray, heights: FloatArray) -> None:
        """Adds the peaks of those points that a valley parts from every known one."""
        order = self.posterior.by_surprise(found, z, heights)
        z, heights, checked, failures = z[order], heights[order], 0, 0
        while len(z) and failures < _FAILED_CLIMBS and self.calls_left() > 3 * len(z):
            if checked < len(found):
                parted = self._beyond_valley(found[checked], z, heights)
                z, heights, checked = z[parted], heights[parted], checked + 1
                continue
            peak = self.climb(self.posterior.of_z, z[0], np.eye(z.shape[1]))
            z, heights = z[1:], heights[1:]
            if peak.round and is_separate(peak, found):
                found.append(peak)
                if peak.log_mass > self.least_log_mass:
                    self._renewed_at = self.posterior.likelihood.n_calls
            else:
                failures += 1

    def _beyond_valley(self, peak: Peak, z: FloatArray, heights: FloatArray) -> BoolArray:
        between = z[:, np.newaxis] + _VALLEY_PROBES * (peak.point - z)[:, np.newaxis]
        ground = self.posterior.of_z(between.reshape(-1, z.shape[1])).reshape(len(z), -1)
        path = np.column_stack([heights, ground])
        return np.asarray((path[:, 1:] < path[:, :-1]).any(axis=1))


def missed_by_draws(
    scout: Scout, draws: FloatArray, log_z: float, mode: Mode, highest_draw: float
) -> list[Peak]:
    """The peaks that matter and have under half of their share of the draws.

    `highest_draw` is the greatest density among the draws, in the parameters' own units.
    """
    height = mode.log_likelihood + float(log_normal_density(mode.peak.point).sum())
    top, size = replace(mode.peak, height=height), draws.shape[1]
    is_spike = top.round and mode.peak.height - highest_draw > size / 2 + 1
    on_bound = not is_spike and np.abs(top.point - draws).min(axis=0).max() > 1
    if on_bound and size > _MOST_WITH_DENSE_DRAWS:
        # A mode on a bound lies beyond all the draws, but the density in z peaks among them.
        top = scout.climb(scout.posterior.of_z, draws[0], np.diag(draws.std(axis=0)))
    found = [top, *_near_best_fit(scout, top, draws)]
    if top.round and size > _MOST_WITH_DENSE_DRAWS:
        found += scout.others(found)

    def is_missed(peak: Peak) -> bool:
        if peak is top and is_spike:
            return True
        share = _reached([peak], draws).mean()
        return len(found) > 1 and math.log(2 * share + 1e-300) < peak.log_mass - log_z

    return [p for p in found if p.round and p.log_mass > scout.least_log_mass and is_missed(p)]


def is_separate(peak: Peak, known: list[Peak]) -> bool:
    """By the width of either, so that a spike on the side of a slab counts."""
    steps = [(other, other.point[np.newaxis] - peak.point) for other in known]
    return all(max(peak.squared_lengths(s)[0], k.squared_lengths(s)[0]) > 1 for k, s in steps)


def _near_best_fit(scout: Scout, top: Peak, draws: FloatArray) -> list[Peak]:
    """Where prior and data conflict, draws can stay with the prior's peak and miss the data's."""
    posterior = scout.posterior
    if np.ptp(posterior.log_prior(posterior.prior.place(draws[:50])[0])) == 0:
        return []
    start = scout.climb(lambda z: posterior.factors(z)[0], top.point, top.axes).point
    if _reached([top], start[np.newaxis])[0]:
        return []
    peak = scout.climb(posterior.of_z, start, np.eye(len(start)))
    return [peak] if peak.round and is_separate(peak, [top]) else []


def _hollows(peaks: list[Peak], count: int, rng: np.random.Generator) -> FloatArray:
    """Points in the bulk of the prior where the known peaks' Gaussians have fallen furthest.

    The slopes of a narrower peak show there first, though they may rule very little of the prior.
    """
    size = len(peaks[0].point)
    z = rng.normal(size=(count, size))
    radii = math.sqrt(size) * rng.uniform(0.3, 1, (count, 1))
    rates = rng.uniform(0.1, 0.6, (count, 1))
    whiteners = np.array([peak.whitener for peak in peaks])
    centres = np.array([peak.point for peak in peaks])[:, np.newaxis]
    depths = -np.array([[peak.height] for peak in peaks])
    for step in range(12):
        z = radii * unit_rows(z)
        white = (z - centres) @ whiteners
        nearest = (depths + np.vecdot(white, white) / 2).argmin(axis=0)
        downhill = (white @ whiteners.mT)[nearest, np.arange(count)]
        z += radii * rates * 0.85**step * unit_rows(downhill)
    return z


def _reached(peaks: list[Peak], points: FloatArray) -> BoolArray:
    """Which points are where a draw from one of the peaks could be."""
    nearest = np.min([peak.squared_lengths(points - peak.point) for peak in peaks], axis=0)
    reached: BoolArray = nearest < (math.sqrt(points.shape[1]) + 2) ** 2
    return reached
