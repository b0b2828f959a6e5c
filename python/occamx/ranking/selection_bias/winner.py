"""Whether the best of many models truly beats a baseline."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, stdtr

from occamx._convert import as_vector
from occamx._native import core
from occamx._report import Column, Report, Result
from occamx._runtime import ProgressBar, kernel_seed, workers
from occamx._types import Data, FloatArray, RandomState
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

_LEVEL = 0.05
# Adding this much of a resample's shift is like choosing on two rows in three.
_CHOOSING_NOISE = 0.5**0.5


@dataclass(frozen=True, eq=False, repr=False)
class Luck(Result):
    """What `luck` found. A gain is the baseline's mean loss minus a model's."""

    best: Hashable
    """The name or index of the model with the lowest mean loss."""
    p_value: float
    """How often some model would look as good as `best` if none beat the baseline."""
    gain: float
    corrected_gain: float
    """The gain to expect from the winner on new rows."""
    effective_models: float
    """How many independent models would give luck as much room."""
    names: tuple[Hashable, ...]
    gains: FloatArray
    """Like `standard_errors` and `p_values`: for every model, in the order of the columns."""
    standard_errors: FloatArray
    p_values: FloatArray
    null_maxima: FloatArray
    """The largest t statistic of each resample, in a world where no model beats the baseline."""

    def _report(self) -> Report:
        order = np.argsort(-self.gains, kind="stable")
        columns = [
            Column("model", [self.names[index] for index in order]),
            Column("gain", self.gains[order]),
            Column("standard_error", self.standard_errors[order], ".2g"),
            Column("p_value", self.p_values[order], ".3g"),
        ]
        count = round(self.effective_models)
        alike = f"about {count:,} independent ones" if count > 1 else "a single one"
        notes = [f"The models act like {alike}."] * (len(self.names) > 1)
        if self.p_value > _LEVEL >= self.p_values.min():
            steadier = self.names[self.p_values.argmin()]
            notes.append(f"Model {steadier!r} gains less, but steadily enough to rule out luck.")
        return Report(self._verdict(), columns, notes, max_rows=10)

    def _verdict(self) -> str:
        if self.gain <= 0:
            return f"No model beats the baseline, not even the best, {self.best!r}."
        finding = "beats the baseline" if self.p_value <= _LEVEL else "may just be lucky"
        return (
            f"Model {self.best!r}, the best of {len(self.names):,}, {finding} "
            f"(p = {self.p_value:.2g}).\n"
            f"It gained {self.gain:.3g}; corrected for selection, {self.corrected_gain:.3g}."
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """The winner's t statistic against the best that luck alone gives."""
        from occamx._report.plots.luck import plot_luck

        error = self.standard_errors[self.gains.argmax()]
        return plot_luck(self.null_maxima, self.gain / error, self.best, self.p_value, ax)


def luck(
    losses: Data,
    baseline: Data,
    *,
    block_size: float = 1,
    resamples: int = 1000,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Luck:
    """Test whether the best of many models beats a baseline by more than the search explains.

    Args:
        losses: Rows x models, or {name: losses}; lower is better. Include every model tried.
        baseline: The baseline's loss on each row, or one number for all rows.
        block_size: The mean length of the resampled runs of rows. Raise it for a time series.
        resamples: Up to a million, and models times resamples up to 250 million.
        random_state: Seeds the resampling.
        n_jobs: Threads; every core by default. The result does not depend on it.
        progress: Whether to show a bar; by default only for slow work on a terminal.

    >>> noise = np.random.default_rng(1).normal(size=(500, 200))
    >>> result = ox.luck(noise, baseline=0)
    >>> result.p_value > 0.05, result.corrected_gain < result.gain / 2
    (True, True)
    """
    values, names = as_losses(losses, keep_float32=True)
    rows = len(values)
    if np.ndim(baseline) == 0:
        baseline = np.full(rows, baseline)
    baseline = as_vector(baseline, "baseline", length=rows)
    scheme = (*check_scheme(values.shape, block_size, resamples), kernel_seed(random_state))
    with ProgressBar("luck", progress) as bar:
        gains, units, shifts, variances = core.bootstrap.resample_float32(
            values, baseline, *scheme, workers(n_jobs, bar)
        )
    refuse_overflow(gains, names)
    baseline_shifts = core.bootstrap.resample_float32(
        baseline[:, np.newaxis], np.zeros(rows), *scheme, workers(n_jobs)
    )[2][0]

    gains[np.abs(gains) <= ROUNDING * units] = 0
    errors = np.maximum(np.sqrt(_row_means(variances)), ROUNDING)
    blank_errors = _doubt_clean_sheets(errors, units, values)
    statistics = gains / units / errors
    maxima = _null_maxima(statistics, errors, blank_errors, shifts, variances, rows, scheme[0])
    # Resampled statistics are in single precision, and one that ties must count as exceeding.
    exceeding = len(maxima) - np.searchsorted(np.sort(maxima), statistics * (1 - 1e-5))
    p_values = np.where(gains > 0, p_values_from(exceeding, len(maxima)), 1.0)
    effective_models = _effective_models(shifts, baseline_shifts)
    if rows < FEW_BLOCKS:  # resamples of so few rows have no tails, so Student's t sets a floor
        alone = stdtr(rows - 1, statistics * (1 - 1 / rows))
        p_values = np.maximum(p_values, 1 - alone**effective_models)

    best = int(gains.argmax())
    flags = doubts(baseline - values[:, best], block_size)
    warn(*flags)
    return Luck(
        best=names[best],
        p_value=float(p_values[best]),
        gain=float(gains[best]),
        corrected_gain=_corrected_gain(gains, units, shifts),
        effective_models=effective_models,
        names=names,
        gains=gains,
        standard_errors=errors * units,
        p_values=p_values,
        null_maxima=maxima,
        flags=flags,
    )


def _row_means(table: NDArray[Any]) -> FloatArray:
    return np.concatenate([table[part].mean(axis=1, dtype=np.float64) for part in slabs(table)])


def _doubt_clean_sheets(errors: FloatArray, units: FloatArray, values: NDArray[Any]) -> FloatArray:
    """A model that never errs has no spread, but is no surer than one that errs now and then.

    It is given the error of the steadiest model that varies, if the two mostly score alike.
    Returns that error in each model's unit, for the resamples that miss all of its mistakes.
    """
    steady = errors <= ROUNDING
    rival = np.where(steady, np.inf, errors * units).argmin()
    with np.errstate(over="ignore"):
        borrowed: FloatArray = np.minimum(errors[rival] * units[rival] / units, 1)
    if steady.any():
        alike = steady & (values[0] == np.median(values[:, rival]))
        alike[alike] = np.ptp(values[:, alike], axis=0) == 0
        errors[alike] = borrowed[alike]
    return borrowed


def _null_maxima(
    statistics: FloatArray,
    errors: FloatArray,
    blank_errors: FloatArray,
    shifts: NDArray[Any],
    variances: NDArray[Any],
    rows: int,
    block_size: float,
) -> FloatArray:
    """Each resample's largest t statistic, with every plausible model set level with the baseline.

    Clearly worse models keep their deficit, so that adding bad models hides no good one.
    """
    clearly_worse = statistics < -np.sqrt(2 * np.log(np.log(max(rows, 16))))
    deficits = np.where(clearly_worse, statistics * errors, 0).astype(np.float32)
    least = min(least_variance_share(rows / block_size), 0.25)
    maxima = np.full(shifts.shape[1], -np.inf)
    for part in slabs(shifts):
        usual = np.square(errors[part, np.newaxis], dtype=np.float32)
        own = variances[part].clip(least * usual)
        if (blank := variances[part] < 1e-5 * usual).any():
            # Rows that all tie with the baseline say nothing of the variance.
            gaining = shifts[part] + (statistics * errors)[part, np.newaxis] > 1e-6
            clean = np.square(blank_errors[part, np.newaxis]).clip(least * usual)
            own = np.where(blank, np.where(gaining, clean, usual), own)
        resampled = (shifts[part] + deficits[part, np.newaxis]) / np.sqrt(own)
        np.maximum(maxima, resampled.max(axis=0), out=maxima)
    return maxima


def _corrected_gain(gains: FloatArray, units: FloatArray, shifts: NDArray[Any]) -> float:
    """Choose a winner on gains moved one way by each resample, and score it on the other way.

    The two are uncorrelated, like a training and a test set, so the score has no selection bias.
    """
    centres, noise = _row_means(shifts), _CHOOSING_NOISE * units
    leads = gains - gains.max() - noise * centres
    moved = (np.multiply(shifts.T[part], noise, order="C") + leads for part in slabs(shifts.T))
    winners = np.concatenate([slab.argmax(axis=1) for slab in moved])
    flattery = (shifts[winners, np.arange(len(winners))] - centres[winners]) * units[winners]
    return float(min((gains[winners] - flattery / _CHOOSING_NOISE).mean(), gains.max()))


def _effective_models(shifts: NDArray[Any], baseline_shifts: NDArray[Any]) -> float:
    """How many independent normal variables have the same median maximum as the models' shifts.

    The baseline's own noise is in every gain, but does not make models alike: it is regressed out.
    """
    size = np.linalg.norm(baseline_shifts)
    direction = baseline_shifts / size if size > 0 else baseline_shifts
    maxima, models = np.full(shifts.shape[1], -np.inf), 0
    for part in slabs(shifts):
        own = shifts[part] - np.outer(np.einsum("ij,j->i", shifts[part], direction), direction)
        before, after = _mean_square(shifts[part]), _mean_square(own)
        distinct = after > 1e-8 * before + ROUNDING**2
        scores = own[distinct] / np.sqrt(after[distinct, np.newaxis], dtype=np.float32)
        np.maximum(maxima, scores.max(axis=0, initial=-np.inf), out=maxima)
        models += len(scores)
    if models < 2:
        return 1.0
    return float(np.clip(np.log(0.5) / log_ndtr(float(np.median(maxima))), 1, models))


def _mean_square(shifts: NDArray[Any]) -> FloatArray:
    return np.asarray(np.einsum("ij,ij->i", shifts, shifts, dtype=np.float64) / shifts.shape[1])
