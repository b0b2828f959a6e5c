"""Many runs of coin tosses, summarised trial by trial."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from occamx._convert import check_int, check_probability
from occamx._native import core
from occamx._report import Column, Report, Result
from occamx._runtime import ProgressBar, kernel_seed, workers
from occamx._types import FloatArray, IntArray, RandomState

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_TRIALS = 10**9


@dataclass(frozen=True, eq=False, repr=False)
class TossSimulation(Result):
    """Means and sample SDs over the runs; element i describes them after i + 1 tosses.

    A mean of no runs, or an SD of fewer than two, is NaN.
    """

    diff_mean: FloatArray
    diff_sd: FloatArray
    ratio_mean: FloatArray
    ratio_sd: FloatArray
    ratio_count: IntArray
    """The runs that have seen a zero. Only their ratios are finite, and only those are averaged."""
    repeats: int
    p: float

    @property
    def trials(self) -> int:
        return len(self.diff_mean)

    @property
    def ratio_limit(self) -> float:
        """p / (1 - p), to which ones / zeros tends."""
        return self.p / (1 - self.p) if self.p < 1 else np.inf

    def _expected_diff(self, trials: IntArray) -> FloatArray:
        """The exact mean of |ones - zeros|, which tends to sqrt(2n/pi) for a fair coin."""
        from scipy.stats import binom

        # E|D| = E[D] - 2 E[D; D < 0], and the partial mean of a binomial is another binomial tail.
        below = (trials - 1) // 2
        ones_below = trials * self.p * binom.cdf(below - 1, trials - 1, self.p)
        deficit = trials * binom.cdf(below, trials, self.p) - 2 * ones_below
        return np.asarray(trials * (2 * self.p - 1) + 2 * deficit)

    def _report(self) -> Report:
        theory = self._expected_diff(np.array(self.trials))
        verdict = (
            f"After {self.trials:,} tosses, ones / zeros averages {self.ratio_mean[-1]:.4f} "
            f"(limit {self.ratio_limit:.4g}) and |ones - zeros| averages {self.diff_mean[-1]:.1f} "
            f"(theory {theory:.1f}), over {self.repeats:,} runs."
        )
        names = ("diff_mean", "diff_sd", "ratio_mean", "ratio_sd", "ratio_count")
        columns = [Column(name, getattr(self, name)) for name in names]
        trial = Column("trial", np.arange(1, self.trials + 1))
        return Report(verdict, [trial, *columns], max_rows=6, spread=True)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The difference in `ax` and the ratio in a panel cut from it, each with its theory."""
        from occamx._report.plots.streams import plot_simulation

        shown = np.unique(np.linspace(0, self.trials - 1, 2000).astype(np.int64))
        return plot_simulation(
            shown + 1,
            (self.diff_mean[shown], self.diff_sd[shown], self._expected_diff(shown + 1)),
            (self.ratio_mean[shown], self.ratio_sd[shown], np.full(len(shown), self.ratio_limit)),
            f"{self.repeats:,} runs of a coin with p = {self.p:g}",
            ax,
        )


def simulate(
    trials: int,
    repeats: int,
    *,
    p: float = 0.5,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> TossSimulation:
    """Toss a coin `trials` times, `repeats` times over, without storing the tosses.

    `p` is the chance of a one. `trials` can be up to 10**9; memory does not grow with `repeats`.

    >>> runs = ox.streams.simulate(100, 100_000, random_state=0)
    >>> print(runs.diff_mean[-1].round(), runs.ratio_mean[-1].round(1))
    8.0 1.0
    """
    trials = check_int(trials, "trials", minimum=1, maximum=_MAX_TRIALS)
    repeats = check_int(repeats, "repeats", minimum=1)
    p = check_probability(p, "p")
    summary = np.zeros((5, trials))
    with ProgressBar("simulate", progress) as bar:
        core.streams.simulate(repeats, p, kernel_seed(random_state), summary, workers(n_jobs, bar))
    diff_mean, diff_sd, ratio_mean, ratio_sd, count = summary
    return TossSimulation(
        diff_mean, diff_sd, ratio_mean, ratio_sd, count.astype(np.int64), repeats, p
    )
