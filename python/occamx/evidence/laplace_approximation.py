"""The evidence from the height and curvature of the posterior's peak."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logsumexp

from occamx._runtime import ProgressBar, kernel_seed
from occamx._types import FloatArray, RandomState
from occamx._warnings import warn
from occamx.evidence.calls import LogDensity
from occamx.evidence.missed_peaks import Scout, is_separate
from occamx.evidence.peaks import Objective, Peak, climb
from occamx.evidence.posterior import Mode, Posterior
from occamx.evidence.priors import Prior, log_normal_density
from occamx.evidence.result import Evidence

_SEARCH_SIZES = (200, 2_000, 100_000)
_SCREENED = 150
_RUNGS = 600
_GOOD_ERROR = 0.05
_TOLERABLE_ERROR = 0.15
_TOLERABLE_MISMATCH = 0.25


def laplace(
    log_likelihood: Callable[[FloatArray], Any],
    prior: Mapping[str, Any],
    *,
    vectorized: bool = False,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Evidence:
    """Laplace's approximation to the log evidence: the best fit plus the log Occam factor.

    A Gaussian is matched to the peak in the parameters' own units or, if that fits poorly, on a
    scale where the prior is normal and has no bounds. About a thousand draws then test it: `error`
    is how far off they say it is, and a posterior that is not near Gaussian is flagged. The
    likelihood must be smooth near its peak. The arguments are those of `integrate`;
    `random_state` picks the starting points and the test.

    >>> from scipy import stats
    >>> coin = lambda p: 140 * np.log(p[0]) + 110 * np.log(1 - p[0])
    >>> e = ox.evidence.laplace(coin, {"p": stats.uniform()})
    >>> print(f"{e.log_z:.2f} = {e.log_likelihood:.2f} {e.log_occam_factor:+.2f}")
    -174.02 = -171.48 -2.54
    """
    checked = Prior(prior)
    likelihood = LogDensity(log_likelihood, "log_likelihood", checked.names, vectorized, n_jobs)
    posterior = Posterior(likelihood, checked)
    rng = np.random.default_rng(kernel_seed(random_state))
    with ProgressBar("laplace", progress) as bar:
        top, *others = _find_peaks(posterior, rng, bar)
        mode = posterior.find_mode(top.point, top.axes)
        fit = _fit_in_own_units(posterior, mode, rng)
        if fit is None or fit.error > _GOOD_ERROR:
            unbounded = _Fit.of(posterior.of_z, top, _stretch(checked, top), rng)
            fit = unbounded if fit is None or unbounded.error < fit.error else fit
        base = _log_mass_of_base(posterior, [top, *others], fit, rng) if top.round else -math.inf
    gains = (
        _log_gain(top.log_mass, [peak.log_mass for peak in others]),
        _log_gain(fit.log_z, [base]),
    )
    flags = (*_doubts(fit, *gains), *checked.doubts(top.point[np.newaxis]))
    warn(*flags)
    return Evidence(
        fit.log_z,
        math.hypot(fit.error, *gains),
        converged=not flags,
        method="Laplace",
        log_occam_factor=fit.log_z - mode.log_likelihood,
        n_calls=likelihood.n_calls,
        names=checked.names,
        mode=mode.parameters,
        covariance=fit.covariance,
        flags=flags,
    )


@dataclass(frozen=True)
class _Fit:
    log_z: float
    covariance: FloatArray
    error: float = math.inf
    mismatch: float = 1.0
    """The share of the posterior that would have to move for it to be the Gaussian."""
    own: Peak | None = None
    """The Gaussian, if it was matched in the parameters' own units."""

    @classmethod
    def of(
        cls, objective: Objective, peak: Peak, own_axes: FloatArray, rng: np.random.Generator
    ) -> _Fit:
        """Tests the Gaussian by weighing it and the posterior on the same heavy-tailed draws."""
        covariance = own_axes @ own_axes.T
        if not peak.round:
            return cls(peak.log_mass, covariance)
        size = len(peak.point)
        pairs, dof = 400 + 20 * size, size + 2
        steps = rng.normal(size=(pairs, size)) / np.sqrt(rng.chisquare(dof, (pairs, 1)) / dof)
        squares = np.vecdot(steps, steps)
        log_proposal = -(dof + size) / 2 * np.log1p(squares / dof)
        heights = objective(peak.point + np.concatenate([steps, -steps]) @ peak.axes.T)
        true = np.exp(np.minimum(heights.reshape(2, -1) - peak.height - log_proposal, 300))
        gaussian = np.exp(-squares / 2 - log_proposal)
        if not true.any():
            return cls(peak.log_mass, covariance)
        gaps = true / true.mean() - gaussian / gaussian.mean()
        noise = gaps.mean(axis=0).std() / math.sqrt(pairs)
        error = math.hypot(math.log(true.mean() / gaussian.mean()), noise)
        return cls(peak.log_mass, covariance, error, float(np.abs(gaps).mean() / 2))


def _find_peaks(posterior: Posterior, rng: np.random.Generator, bar: ProgressBar) -> list[Peak]:
    """In z, from some draws of the prior. The heaviest comes first."""
    size = len(posterior.prior.names)
    for count in _SEARCH_SIZES:
        z = rng.normal(size=(count, size))
        z[0] = 0
        heights = posterior.of_z(z)
        if heights.max() > -math.inf:
            break
    else:
        raise posterior.nothing_finite()
    z, heights = z[heights > -math.inf], heights[heights > -math.inf]
    peaks = [climb(posterior.of_z, z[heights.argmax()], np.eye(size))]
    starts = [z[posterior.by_surprise(peaks, z, heights)[0]], *z[::-1][: 4 * (size <= 10)]]
    for start in starts:
        bar(len(peaks) / (len(starts) + 3))
        peaks.append(climb(posterior.of_z, start, np.eye(size)))
    if known := _separate([peak for peak in peaks if peak.round]):
        least = known[0].log_mass + math.log(_GOOD_ERROR)
        peaks += Scout(posterior, z, heights, rng, _SCREENED, least).others(known)
    highest = max(peaks, key=lambda peak: peak.height)
    return _separate([peak for peak in peaks if peak.round or peak is highest])


def _separate(peaks: list[Peak]) -> list[Peak]:
    """Each peak once, the heaviest first."""
    kept: list[Peak] = []
    for peak in sorted(peaks, key=lambda peak: -peak.log_mass):
        if is_separate(peak, kept):
            kept.append(peak)
    return kept


def _fit_in_own_units(posterior: Posterior, mode: Mode, rng: np.random.Generator) -> _Fit | None:
    """None if the mode is too near a bound."""
    prior, axes = posterior.prior, _stretch(posterior.prior, mode.peak)
    room = np.minimum(mode.parameters - prior.lower, prior.upper - mode.parameters)
    spreads = np.linalg.norm(axes, axis=1)
    if not (mode.peak.round and (room > 2 * spreads).all()):
        return None
    peak = climb(posterior.of_parameters, mode.parameters, axes, units=10 * spreads)
    return replace(_Fit.of(posterior.of_parameters, peak, peak.axes, rng), own=peak)


def _stretch(prior: Prior, peak: Peak) -> FloatArray:
    """A peak's axes, from z to the parameters' own units."""
    return prior.slopes(peak.point)[:, np.newaxis] * peak.axes


def _log_mass_of_base(
    posterior: Posterior, peaks: list[Peak], fit: _Fit, rng: np.random.Generator
) -> float:
    """Of the posterior far from every peak, such as a broad slab under a spike.

    Each draw comes from a Gaussian of its own, on a ladder from the top peak's up to the prior's.
    Half of the rungs widen every axis, and half widen the narrowest first.
    """
    top, size = peaks[0], len(peaks[0].point)
    directions, widths, _ = np.linalg.svd(top.axes)
    narrowest = min(widths.min(), 1.0)
    rungs = np.geomspace(narrowest, 1, _RUNGS // 2)[:, np.newaxis]
    sds = np.vstack([widths * rungs / narrowest, np.repeat(rungs, size, axis=1)])
    sds = np.maximum(widths, np.minimum(sds, 1))
    steps = sds * rng.normal(size=sds.shape)
    z = top.point + steps @ directions.T
    squares = [peak.squared_lengths(z - peak.point) for peak in peaks]
    if fit.own is not None:
        squares.append(fit.own.squared_lengths(posterior.prior.place(z)[0] - fit.own.point))
    far = np.min(squares, axis=0) > (math.sqrt(size) + 4) ** 2
    if not far.any():
        return -math.inf
    logs = size * log_normal_density(0) - np.log(sds).sum(axis=1) - steps[far] ** 2 @ sds.T**-2 / 2
    # The rungs' mean density and the mean over their draws share a divisor, which cancels.
    return float(logsumexp(posterior.of_z(z[far]) - logsumexp(logs, axis=1)))


def _log_gain(log_z: float, extras: list[float]) -> float:
    return float(logsumexp([log_z, *extras])) - log_z


def _doubts(fit: _Fit, modes: float, base: float) -> list[str]:
    """`modes` and `base` are what each would add to log Z."""
    problems = []
    if modes > _GOOD_ERROR:
        problems.append(f"several modes: those left out hold at least {-math.expm1(-modes):.0%}")
    if fit.error == math.inf:
        problems.append("not Gaussian: the posterior has no smooth peak")
    elif fit.error > _TOLERABLE_ERROR or fit.mismatch > _TOLERABLE_MISMATCH:
        problems.append(
            f"not Gaussian: {fit.mismatch:.0%} of the posterior is out of place, and log Z is off "
            f"by about {fit.error:.2g}"
        )
    elif base > _TOLERABLE_ERROR:
        problems.append(f"broad base: about {-math.expm1(-base):.0%} lies far from the peak")
    return [f"{problem}; use evidence.integrate" for problem in problems]
