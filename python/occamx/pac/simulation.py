"""Simulations of how many hypotheses stay right round after round."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from occamx._convert import check_int, check_probability
from occamx._convert.arrays import as_binary
from occamx._convert.tables import as_cells
from occamx._native import core
from occamx._report import Column, Report, Result
from occamx._runtime import ProgressBar, kernel_seed, workers
from occamx._types import Data, FloatArray, IntArray, RandomState
from occamx.pac.survival import as_error_rates

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_ROUNDS = 10**7


@dataclass(frozen=True, eq=False, repr=False)
class Survival(Result):
    """The number of survivors over simulated trials, after each of the rounds 0 to `n_rounds`.

    Each `_se` is the Monte Carlo standard error of the statistic that it follows.
    """

    mean: FloatArray
    mean_se: FloatArray
    sd: FloatArray
    sd_se: FloatArray
    p_any: FloatArray
    """The chance that at least one hypothesis has survived."""
    p_any_se: FloatArray
    histogram: IntArray
    """Element j counts the trials that ended with j survivors, when `bin_width` is 1."""
    bin_width: int
    """1, unless a trial ended with over a million survivors: then bin j starts at j * bin_width."""
    trials: int

    def _report(self) -> Report:
        chance = f"{self.p_any[-1]:.3g} ± {self.p_any_se[-1]:.2g}"
        if self.p_any[-1] in (0, 1):  # an error of zero would claim certainty; 3 / n is a 95% bound
            bound = min(3 / self.trials, 1)
            chance = f"above {1 - bound:.10g}" if self.p_any[-1] else f"below {bound:.2g}"
        verdict = (
            f"After {len(self.mean) - 1:,} rounds, {self.mean[-1]:.3g} of {self.mean[0]:,.0f} "
            f"hypotheses survive on average; at least one does with probability {chance} "
            f"({self.trials:,} trials)."
        )
        columns = [Column("round", np.arange(len(self.mean)))]
        for name in ("mean", "sd", "p_any"):
            columns.append(Column(name, getattr(self, name)))
            columns.append(Column(f"{name}_se", getattr(self, f"{name}_se"), ".2g"))
        return Report(verdict, columns, max_rows=10, spread=True)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The mean number of survivors by round, and the chance that there is any."""
        from occamx._report.plots.pac import plot_survival

        return plot_survival(self.mean, self.sd, self.p_any, ax)


def simulate_survival(
    n_hypotheses: int,
    n_rounds: int,
    error: Data,
    *,
    correlation: float = 0.0,
    trials: int = 10_000,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Survival:
    """Simulate how many hypotheses are right in every round so far.

    Args:
        n_hypotheses: How many start, up to 2**53.
        n_rounds: How many rounds they face, up to 10**7.
        error: The chance of erring in a round: one rate for all, or one a hypothesis.
        correlation: From 0 to 1, of the Gaussian scores behind the errors within a round. It leaves
            each error rate, and so the mean number of survivors, unchanged.
        trials: How many times to play all the rounds, from 2. Memory does not grow with it.

    >>> ox.pac.simulate_survival(3141, 27, 0.25, trials=100_000, random_state=0).mean[-1].round(1)
    np.float64(1.3)
    """
    n_hypotheses = check_int(n_hypotheses, "n_hypotheses", minimum=1, maximum=2**53)
    rates = as_error_rates(error, n_hypotheses)
    correlation = check_probability(correlation, "correlation")
    plan = _plan(n_rounds, trials, random_state)
    with ProgressBar("simulate_survival", progress) as bar:
        team = workers(n_jobs, bar)
        if correlation > 0:
            from scipy.special import ndtri

            tally = core.pac.survive_correlated(n_hypotheses, ndtri(rates), correlation, plan, team)
        elif len(rates) == 1:
            tally = core.pac.survive_equal(n_hypotheses, rates[0], plan, team)
        else:
            tally = core.pac.survive_unequal(rates, plan, team)
    return _summarise(*tally)


def resample_survival(
    correct: Data,
    n_rounds: int,
    *,
    trials: int = 10_000,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Survival:
    """As `simulate_survival`, with the error rates and correlations of real predictions.

    `correct` is examples by hypotheses, true where the hypothesis was right. Each round draws one
    of its rows, with replacement.

    >>> ox.pac.resample_survival([[1, 1, 0], [1, 0, 0]], 50, random_state=0).histogram
    array([    0, 10000])
    """
    right = as_binary(as_cells(correct, "correct"), "correct")
    if right.ndim != 2 or right.size == 0:
        raise ValueError(f"correct must be examples by hypotheses, but has shape {right.shape}")
    plan = _plan(n_rounds, trials, random_state)
    examples, hypotheses = right.shape
    words = np.zeros((examples, -(-hypotheses // 64)), np.uint64)
    words.view(np.uint8)[:, : -(-hypotheses // 8)] = np.packbits(right, axis=1)
    with ProgressBar("resample_survival", progress) as bar:
        return _summarise(
            *core.pac.survive_resampled(words, hypotheses, plan, workers(n_jobs, bar))
        )


def _plan(n_rounds: int, trials: int, random_state: RandomState) -> core.pac.Plan:
    return core.pac.Plan(
        check_int(n_rounds, "n_rounds", maximum=_MAX_ROUNDS),
        check_int(trials, "trials", minimum=2),
        kernel_seed(random_state),
    )


def _summarise(
    centre: FloatArray,
    power_sums: list[FloatArray],
    trials_with_any: FloatArray,
    histogram: IntArray,
    bin_width: int,
) -> Survival:
    trials = int(histogram.sum())
    m1, m2, m3, m4 = (sums / trials for sums in power_sums)
    variance = np.maximum(m2 - m1**2, 0)
    fourth = m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4
    sd = np.sqrt(variance * trials / (trials - 1))
    # Counts are far from normal, so the error of their SD needs their own fourth moment.
    variance_se = np.sqrt(
        np.maximum(fourth - variance**2 * (trials - 3) / (trials - 1), 0) / trials
    )
    p_any = trials_with_any / trials
    return Survival(
        mean=centre + m1,
        mean_se=sd / np.sqrt(trials),
        sd=sd,
        sd_se=np.divide(variance_se, 2 * sd, out=np.zeros_like(sd), where=sd > 0),
        p_any=p_any,
        p_any_se=np.sqrt(p_any * (1 - p_any) / trials),
        histogram=histogram,
        bin_width=bin_width,
        trials=trials,
    )
