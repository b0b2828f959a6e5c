"""The evidence of any likelihood, by adaptive importance sampling."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamx._convert import check_int, check_positive
from occamx._native import core
from occamx._runtime import ProgressBar, kernel_seed, workers
from occamx._types import FloatArray, RandomState
from occamx._warnings import warn
from occamx.evidence.calls import LogDensity
from occamx.evidence.missed_peaks import Scout, calls_per_climb, missed_by_draws
from occamx.evidence.posterior import Posterior
from occamx.evidence.priors import Prior, log_normal_density
from occamx.evidence.result import Evidence

_MAX_CELLS = 10**7  # particles x parameters; the sampler holds a few dozen times this
_SHORTFALLS = {
    "unexplored": "before the whole posterior was explored, so log Z may be far too low",
    "heavy tail": "while a few draws still carried most of the weight, so the error is unreliable",
    "imprecise": "before the error fell to tol",
}


def integrate(
    log_likelihood: Callable[[FloatArray], Any],
    prior: Mapping[str, Any],
    *,
    vectorized: bool = False,
    tol: float = 0.02,
    max_calls: int = 2_000_000,
    particles: int | None = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Evidence:
    """The log evidence of any likelihood, with its error and 2,000 posterior draws.

    It suits up to about 50 parameters, and refuses more than 200. Like every sampler, it can miss
    a separate peak that is very much narrower than its surroundings.

    log_likelihood: takes a vector in the order of `prior`, or with `vectorized` rows of them, and
        returns one number for each. -inf rules a point out; NaN is an error.
    prior: {name: a continuous scipy.stats distribution}.
    tol: the standard error of log Z at which to stop.
    max_calls: the most points to evaluate. A run that it cuts short is flagged.
    particles: the smallest batch: by default 1,000, and more beyond 24 parameters. Raise it to
        search harder for narrow modes.
    n_jobs: joblib workers for the likelihood; by default it runs in this process.

    >>> from scipy import stats
    >>> e = ox.evidence.integrate(lambda p: 5 * np.log(p[0]), {"p": stats.uniform()}, tol=0.005)
    >>> print(f"{np.exp(e.log_z):.2f}")  # five heads: 1/6
    0.17
    """
    checked = Prior(prior)
    likelihood = LogDensity(log_likelihood, "log_likelihood", checked.names, vectorized, n_jobs)
    settings = Settings.of(tol, max_calls, particles, random_state, n_jobs)
    with ProgressBar("integrate", progress) as bar:
        evidence = sample(Posterior(likelihood, checked), settings, bar)
    warn(*evidence.flags)
    return evidence


@dataclass(frozen=True)
class Settings:
    tol: float
    max_calls: int
    particles: int | None
    seed: int
    n_jobs: int | None

    @classmethod
    def of(
        cls, tol: Any, max_calls: Any, particles: Any, random_state: RandomState, n_jobs: int | None
    ) -> Settings:
        return cls(
            check_positive(tol, "tol"),
            check_int(max_calls, "max_calls", minimum=100),
            None if particles is None else check_int(particles, "particles", minimum=100),
            kernel_seed(random_state),
            n_jobs,
        )


def sample(posterior: Posterior, settings: Settings, report: Callable[[float], None]) -> Evidence:
    """`integrate` on checked arguments. It flags, but does not warn."""
    size = len(posterior.prior.names)
    particles = settings.particles or max(1000, 3 * size * (size + 3) // 2)
    if settings.particles and particles * size > _MAX_CELLS:
        raise ValueError(f"particles must be at most {_MAX_CELLS // size:,} for {size} parameters")
    reserve = min(settings.max_calls // 10, 4 * calls_per_climb(size))  # calls for the climbs
    sampler = core.evidence.Sampler(
        size, particles, settings.tol, settings.max_calls - reserve, settings.seed
    )
    threads = workers(settings.n_jobs)

    def step() -> tuple[FloatArray, FloatArray]:
        z = sampler.propose(threads)
        parts = np.array_split(z, 1 + z.size // _MAX_CELLS)  # Ctrl-C is seen between them
        factors = np.hstack([posterior.factors(part) for part in parts])
        sampler.observe(factors[0], factors[1], threads)
        report(sampler.progress)
        return z, factors.sum(axis=0)

    def run() -> tuple[FloatArray, FloatArray, FloatArray]:
        while sampler.outcome == "running":
            step()
        if sampler.log_z == -math.inf or sampler.outcome == "nothing finite":
            raise posterior.nothing_finite()
        z, logs = sampler.draws()
        draws = posterior.prior.place(z)[0]
        return z, draws, logs + posterior.log_prior(draws)

    first, logs = step()  # the first batch comes from the prior
    z, draws, heights = run()
    # The climbs may take half of what is left; the rest is for the peaks that they find.
    last_call = (posterior.likelihood.n_calls + settings.max_calls) // 2 + reserve // 4
    mode = posterior.find_mode(z[heights.argmax()], _axes_of(z), 2 * reserve // 3)
    logs += log_normal_density(first).sum(axis=1)
    rng, least = np.random.default_rng(settings.seed), sampler.log_z + math.log(settings.tol / 4)
    scout = Scout(posterior, first, logs, rng, particles // 2, least, last_call)
    if missed := missed_by_draws(scout, z, sampler.log_z, mode, heights.max()):
        left = settings.max_calls - posterior.likelihood.n_calls - reserve // 5
        for peak in missed:
            sampler.cover(peak.point, peak.axes @ peak.axes.T, left)
        z, draws, heights = run()
        if heights.max() > mode.peak.height:
            mode = posterior.find_mode(z[heights.argmax()], _axes_of(z), reserve // 5)
    flags = posterior.prior.doubts(z)
    outcome = "unexplored" if scout.cut_short else sampler.outcome
    if outcome == "converged":
        flags += _unresolved(draws, posterior.prior.names)
    else:
        shortfall = _SHORTFALLS[outcome]
        flags.insert(0, f"did not converge: max_calls={settings.max_calls:,} ran out {shortfall}")
    return Evidence(
        sampler.log_z,
        sampler.error,
        converged=not flags,
        method="importance sampling",
        log_occam_factor=sampler.log_z - mode.log_likelihood,
        n_calls=posterior.likelihood.n_calls,
        names=posterior.prior.names,
        mode=mode.parameters,
        draws=draws,
        flags=tuple(flags),
    )


def _unresolved(draws: FloatArray, names: tuple[str, ...]) -> list[str]:
    steps = np.ptp(draws, axis=0) / np.spacing(np.abs(draws).max(axis=0))
    return [
        f"too narrow: the posterior of {names[column]!r} spans only a few floating-point numbers"
        for column in np.flatnonzero(steps < 30)
    ]


def _axes_of(z: FloatArray) -> FloatArray:
    """A square root of the covariance, which stays regular when few of the draws differ."""
    covariance = np.atleast_2d(np.cov(z.T))
    ridge = np.diag(1e-10 * np.diag(covariance) + 1e-40)
    return np.linalg.cholesky(covariance + ridge).astype(np.float64)
