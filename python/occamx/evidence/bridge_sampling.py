"""The evidence from posterior draws that the user already has."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamx._runtime import ProgressBar, kernel_seed
from occamx._types import Data, FloatArray, RandomState
from occamx._warnings import warn
from occamx.evidence.bounds import Bounds
from occamx.evidence.calls import LogDensity
from occamx.evidence.chains import as_chains, centre, split_r_hats, variance_of_mean
from occamx.evidence.designs import product
from occamx.evidence.result import Evidence

_MAX_PARAMETERS = 2000
_FEWEST_PROPOSALS = 1000
_ROWS_PER_BLOCK = 2048
_MAX_STEPS = 1000
_TOLERABLE_ERROR = 0.2
_TOLERABLE_R_HAT = 1.1


def bridge(
    draws: Data,
    log_posterior: Callable[[FloatArray], Any],
    *,
    bounds: Any = None,
    vectorized: bool = False,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Evidence:
    """The log evidence by bridge sampling, with an error that allows for autocorrelation.

    A Gaussian is fitted to the first half of each chain and bridged to the second half, at about
    one call for each draw. A mode that the draws miss is missed here too.

    draws: in the order sampled. An array of draws by parameters, or of chains by draws by
        parameters; a dataframe; {name: draws}; or ArviZ data.
    log_posterior: the log-likelihood plus the log of the normalised prior, with every constant. It
        takes a vector in the order of `draws`, with array-valued parameters flattened, or with
        `vectorized` rows of them.
    bounds: {name: (lower, upper)}, or a pair for each parameter; None is no bound.
    n_jobs: joblib workers for `log_posterior`; by default it runs in this process.

    >>> draws = {"p": np.random.default_rng(0).beta(4, 8, 4000)}  # 3 heads in 10
    >>> coin = lambda p: 3 * np.log(p[0]) + 7 * np.log(1 - p[0])
    >>> print(f"{ox.evidence.bridge(draws, coin, bounds={'p': (0, 1)}).log_z:.1f}")
    -7.2
    """
    chains = as_chains(draws)
    count, length, size = chains.values.shape
    if size > _MAX_PARAMETERS:
        raise ValueError(
            f"draws must have at most {_MAX_PARAMETERS:,} parameters, one a column, not {size:,}"
        )
    if length < 4 or count * length < 4 * size + 20:
        raise ValueError(
            f"draws needs at least {4 * size + 20} draws, and 4 in each chain, for {size} "
            f"parameters; it has {count} chains of {length}"
        )
    limits = Bounds(bounds, chains.names)
    density = LogDensity(log_posterior, "log_posterior", chains.names, vectorized, n_jobs)
    rng = np.random.default_rng(kernel_seed(random_state))

    free = limits.remove(chains.values)
    gaussian = _Gaussian.fit(free[:, : length // 2].reshape(-1, size), chains.names)
    held, held_free = (part[:, length // 2 :].reshape(-1, size) for part in (chains.values, free))
    proposed_free = gaussian.draw(max(len(held), _FEWEST_PROPOSALS), rng)
    total = len(held) + len(proposed_free)

    def log_ratios(points: FloatArray, unbounded: FloatArray) -> FloatArray:
        """In blocks that stay in the cache."""
        ratios = np.empty(len(points))
        for start in range(0, len(points), _ROWS_PER_BLOCK):
            rows = slice(start, start + _ROWS_PER_BLOCK)
            ratios[rows] = density(points[rows]) + limits.log_jacobians(unbounded[rows])
            ratios[rows] -= gaussian.log_densities(unbounded[rows])
            bar(density.n_calls / total)
        return ratios

    with ProgressBar("bridge", progress) as bar:
        drawn = log_ratios(held, held_free)
        if drawn.min() == -math.inf:
            point = density.describe(held[drawn.argmin()])
            raise ValueError(f"log_posterior is -inf at one of the draws, {point}")
        proposed = log_ratios(limits.restore(proposed_free), proposed_free)
    log_z, error, agree = _solve(drawn.reshape(count, -1), proposed)
    flags = _doubts(error, agree, split_r_hats(free), chains.names)
    warn(*flags)
    return Evidence(
        log_z,
        error,
        converged=not flags,
        method="bridge sampling",
        n_calls=density.n_calls,
        names=chains.names,
        draws=chains.values.reshape(-1, size).copy(),
        flags=flags,
    )


@dataclass(frozen=True)
class _Gaussian:
    mean: FloatArray
    scales: FloatArray
    factor: FloatArray
    """The Cholesky factor of the correlations."""
    whitener: FloatArray

    @classmethod
    def fit(cls, points: FloatArray, names: tuple[str, ...]) -> _Gaussian:
        if not (varies := (points != points[0]).any(axis=0)).all():
            raise ValueError(f"the draws of {names[varies.argmin()]!r} do not vary")
        mean, centred = centre(points)
        parts = np.array_split(centred, 1 + centred.size * len(mean) // 10**10)  # for Ctrl-C
        covariance = np.asarray(sum(part.T @ part for part in parts)) / len(points)
        scales = np.sqrt(np.diag(covariance))
        ridge = 1e-13 * np.eye(len(mean))  # lets the factor show which column is to blame
        factor = np.linalg.cholesky(covariance / np.outer(scales, scales) + ridge)
        if (dependent := np.diag(factor) < 3e-6).any():
            raise ValueError(
                f"the draws of {names[dependent.argmax()]!r} follow from those of other "
                "parameters: leave out derived quantities"
            )
        return cls(mean, scales, factor, (np.linalg.inv(factor) / scales).T.copy())

    def draw(self, count: int, rng: np.random.Generator) -> FloatArray:
        points = product(rng.standard_normal((count, len(self.mean))), self.factor.T * self.scales)
        points += self.mean
        return points

    def log_densities(self, points: FloatArray) -> Any:
        white = (points - self.mean) @ self.whitener
        widths = math.sqrt(2 * math.pi) * self.scales * np.diag(self.factor)
        return -0.5 * np.vecdot(white, white) - np.log(widths).sum()


def _solve(drawn: FloatArray, proposed: FloatArray) -> tuple[float, float, bool]:
    """log Z, its error, and whether the chains agree with the density.

    The arguments are log(posterior / Gaussian) at the chains and at the proposals. The optimal
    bridge is a logistic regression that tells the two apart, with log Z as its intercept.
    """
    log_z = float(np.median(drawn))
    if proposed.max() == -math.inf:
        return log_z, math.inf, True
    spread = variance_of_mean(drawn)
    effective = max(drawn.var() / spread if spread else drawn.size, 1)
    odds = effective / len(proposed)
    for _ in range(_MAX_STEPS):
        # The chance that each point is taken for one of the other kind.
        for_chains = 1 / (1 + odds * np.exp((drawn - log_z).clip(-300, 300)))
        for_proposals = odds / (odds + np.exp((log_z - proposed).clip(-300, 300)))
        mistakes = effective * for_chains.mean()
        step = math.log(for_proposals.sum() / mistakes)
        log_z += step
        if abs(step) < 1e-9 + 1e-15 * abs(log_z):
            break
    else:
        return log_z, math.inf, True
    variance = variance_of_mean(for_chains / for_chains.mean())
    variance += (for_proposals / for_proposals.mean()).var() / len(proposed)
    # If the draws are of this density, the regression makes as many mistakes as it expects to.
    expected = effective * np.mean(for_chains * (1 - for_chains))
    expected += np.sum(for_proposals * (1 - for_proposals))
    agree = mistakes < 1.05 * expected + 3 * math.sqrt(expected) + 1
    return log_z, math.sqrt(variance) if expected > 1 else math.inf, bool(agree)


def _doubts(
    error: float, agree: bool, r_hats: FloatArray, names: tuple[str, ...]
) -> tuple[str, ...]:
    problems = []
    if r_hats.max() > _TOLERABLE_R_HAT:
        problems.append(
            f"the chains of {names[r_hats.argmax()]!r} have not mixed (split R-hat "
            f"{r_hats.max():.2f}); sample for longer"
        )
    if error > _TOLERABLE_ERROR:
        problems.append("too few draws overlap the fitted Gaussian; give more, or their bounds")
    if not agree:
        problems.append("the draws do not follow log_posterior; check it, and their order")
    return tuple(f"did not converge: {problem}" for problem in problems)
