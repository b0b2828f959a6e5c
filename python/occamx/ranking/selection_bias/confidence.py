"""The models that the data cannot tell from the best."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtr

from occamx._convert import check_bool, check_probability
from occamx._native import core
from occamx._report import Column, Report, Result
from occamx._runtime import ProgressBar, kernel_seed, workers
from occamx._types import Data, FloatArray, IntArray, RandomState
from occamx._warnings import warn
from occamx.ranking.selection_bias.losses import (
    FEW_BLOCKS,
    ROUNDING,
    as_losses,
    check_scheme,
    doubts,
    least_variance_share,
    p_values_from,
    refuse_overflow,
    slabs,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_MODELS = 10_000
# With more blocks than this, a resample's own standard error could raise its statistic by under 1%.
_MANY_BLOCKS = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class ConfidenceSet(Result):
    """What `confidence_set` found. Every sequence follows the order of the columns."""

    names: tuple[Hashable, ...]
    mean_losses: FloatArray
    p_values: FloatArray
    """A model is in the set at every `alpha` below its p-value."""
    alpha: float

    @property
    def included(self) -> list[Hashable]:
        """The names or indices of the models that cannot be told from the best."""
        return [self.names[index] for index in np.flatnonzero(self.p_values > self.alpha)]

    @property
    def excluded(self) -> list[Hashable]:
        return [self.names[index] for index in np.flatnonzero(self.p_values <= self.alpha)]

    @property
    def best(self) -> Hashable:
        """The model with the lowest mean loss, which is always included."""
        return self.names[self.mean_losses.argmin()]

    def _report(self) -> Report:
        rivals, confidence = len(self.included) - 1, f"{100 * (1 - self.alpha):g}% confidence"
        if rivals:
            verdict = (
                f"Model {self.best!r} has the lowest loss, but {rivals:,} of the other "
                f"{len(self.names) - 1:,} cannot be told from it with {confidence}."
            )
        else:
            verdict = f"Model {self.best!r} alone is the best, with {confidence}."
        order = np.lexsort([self.mean_losses, -self.p_values])
        p_values = self.p_values[order]
        columns = [
            Column("model", [self.names[index] for index in order]),
            Column("mean_loss", self.mean_losses[order], ".5g"),
            Column("p_value", p_values, ".3g"),
            Column("included", (p_values > self.alpha).tolist()),
        ]
        return Report(verdict, columns)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each model's p-value against its mean loss."""
        from occamx._report.plots.luck import plot_confidence_set

        return plot_confidence_set(self.names, self.mean_losses, self.p_values, self.alpha, ax)


def confidence_set(
    losses: Data,
    *,
    alpha: float = 0.1,
    block_size: float = 1,
    resamples: int = 1000,
    correct_blocks: bool = True,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> ConfidenceSet:
    """Find the models that cannot be told from the best (Hansen, Lunde and Nason, 2011).

    Args:
        losses: Rows x models, or {name: losses}; lower is better. Up to 10,000 models.
        alpha: The chance that a truly best model is left out.
        block_size: The mean length of the resampled runs of rows. Raise it for a time series.
        resamples: Up to a million, and models times resamples up to 250 million.
        correct_blocks: Divide each resample by its own standard errors, which allows for skew and
            for few rows or blocks. False gives the published test, which then drops too many.
        random_state: Seeds the resampling.
        n_jobs: Threads; every core by default. The result does not depend on it.
        progress: Whether to show a bar; by default only for slow work on a terminal.

    >>> noise = np.random.default_rng(0).normal(size=(500, 4))
    >>> ox.confidence_set(noise + [0, 0, 0.5, 1]).included
    [0, 1]
    """
    values, names = as_losses(losses)
    rows, models = values.shape
    if models > MAX_MODELS:
        raise ValueError(f"losses has {models:,} models, but the limit is {MAX_MODELS:,}")
    alpha = check_probability(alpha, "alpha", strict=True)
    block_size, resamples = check_scheme(values.shape, block_size, resamples)
    if alpha < 1 / (resamples + 1):
        raise ValueError(f"alpha={alpha:g} needs at least {np.ceil(1 / alpha):,.0f} resamples")
    seed, blocks = kernel_seed(random_state), rows / block_size
    studentise = check_bool(correct_blocks, "correct_blocks") and blocks <= _MANY_BLOCKS

    with ProgressBar("confidence set", progress) as bar:
        gains, units, shifts, scaled = core.bootstrap.resample(
            values,
            np.zeros(rows),
            block_size,
            resamples,
            seed,
            workers(n_jobs, lambda fraction: bar(fraction / 2)),
        )
        refuse_overflow(gains, names)
        ranked = np.argsort(-gains, kind="stable")
        # Midway between the extremes, so that a diverged model does not sink the rest.
        unit = np.sqrt(units.min()) * np.sqrt(units.max())
        shares = units[ranked] / unit
        for part in slabs(shifts):  # into the variances, which are not needed
            scaled[part] = shifts[ranked[part]] * shares[part, np.newaxis]
        order, ranges, exceeding = core.bootstrap.eliminate(
            gains[ranked] / unit,
            ROUNDING * shares,
            scaled,
            _terms(values, gains, ranked, unit, block_size)
            if studentise
            else np.empty((models, 0)),
            block_size,
            seed,
            least_variance_share(blocks) if studentise else 1.0,
            workers(n_jobs, lambda fraction: bar((1 + fraction) / 2)),
        )

    by_step = p_values_from(exceeding, resamples)
    if studentise and rows < FEW_BLOCKS:  # such resamples have no tails: Student's t sets a floor
        left = np.arange(models, 0, -1)
        alone = stdtr(rows - 1, -ranges * np.sqrt(1 - 1 / rows))
        by_step = np.maximum(by_step, np.minimum(left * (left - 1) * alone, 1))
    p_values = np.empty(models)
    p_values[ranked[order]] = np.maximum.accumulate(by_step)
    flags = doubts(values[:, ranked[0]] - values[:, ranked[models // 2]], block_size)
    warn(*flags)
    return ConfidenceSet(names, 0 - gains, p_values, alpha, flags=flags)


def _terms(
    values: FloatArray, gains: FloatArray, ranked: IntArray, unit: float, block_size: float
) -> FloatArray:
    """Models by rows: what each adds to the centred mean loss, or with blocks all before it."""
    terms = np.empty(values.shape[::-1])
    for part in slabs(terms):
        centred = (values.T[ranked[part]] + gains[ranked[part], np.newaxis]) / unit / len(values)
        terms[part] = centred if block_size == 1 else centred.cumsum(axis=1) - centred
    return terms
