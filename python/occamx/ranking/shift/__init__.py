"""Whether new data differ from the old, where, and how to weight the old to look like the new."""

from __future__ import annotations

import numpy as np

from occamx._convert import check_int, check_probability
from occamx._native import core
from occamx._runtime import ProgressBar, kernel_seed, workers
from occamx._types import Data, FloatArray, IntArray, RandomState
from occamx._warnings import warn
from occamx.ranking.shift.permutation import permutation_test
from occamx.ranking.shift.result import Shift, effective_size
from occamx.ranking.shift.tables import read_tables
from occamx.ranking.shift.weights import density_ratio

_FEW_ROWS, _FEW_SHARE = 50, 0.1
_LEAST_OVERLAP = 0.5


def detect_shift(
    X: Data,
    X_new: Data,
    *,
    alpha: float = 0.05,
    resamples: int = 999,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Shift:
    """Test whether two tables come from one distribution, and weight the old towards the new.

    A permutation test looks at each column (its level, spread, shape, categories and share of
    missing values) and at how pairs of columns move together. Rows must be independent.

    Args:
        X, X_new: the old and the new rows; numbers, times or categories. Dataframes are matched by
            column name.
        alpha: the chance of any false alarm, over all columns together.
        resamples: permutations, up to a million; no p-value is below 1 / (resamples + 1).
        random_state: seeds the permutations.
        n_jobs: threads; every core by default. The result does not depend on it.
        progress: whether to show a progress bar; by default, when the work proves slow.

    >>> old, new = np.random.default_rng(0).normal(size=(2, 500, 3))
    >>> shift = ox.detect_shift(old, new + [0, 0.5, 0])
    >>> shift.p_value, shift.columns
    (0.001, ('x1',))
    """
    alpha = check_probability(alpha, "alpha", strict=True)
    resamples = check_int(resamples, "resamples", minimum=1, maximum=1_000_000)
    if (resamples + 1) * alpha < 1:
        raise ValueError(f"{resamples} resamples can give no p-value as small as alpha={alpha}")
    seed = kernel_seed(random_state)
    shift = measure_shift(X, X_new, "X_new", seed, n_jobs, progress, alpha, resamples)
    warn(*shift.flags)
    return shift


def measure_shift(
    X: Data,
    X_new: Data,
    name: str,
    seed: int,
    n_jobs: int | None,
    progress: bool | None,
    alpha: float = 0.05,
    resamples: int = 999,
) -> Shift:
    """`detect_shift` with its flags not yet raised. `name` is what the user calls `X_new`."""
    tables, rng = read_tables(X, X_new, name), np.random.default_rng(seed)
    names, old_rows = tables.names, len(tables.old)
    with ProgressBar("ranking columns", progress) as bar:
        features = core.shift.Features(tables.old, tables.new, tables.ordered, workers(n_jobs, bar))
    with ProgressBar("permuting", progress) as bar:
        test = permutation_test(features, old_rows, resamples, rng, workers(n_jobs, bar))
    p_value = float(min(test.p_values.min(), test.dependence_p_value))
    clearest = np.lexsort((-features.distances, test.p_values))
    shifted = clearest[test.p_values[clearest] <= alpha]
    pairs = test.pairs[: 0 if test.dependence_p_value > alpha else None]
    if len(shifted) and len(pairs):  # a product also moves when its two columns do
        pairs = pairs[[_correlation_changed(features, pair, old_rows) for pair in pairs]]

    weights, overlap = np.ones(old_rows), 1.0
    if p_value <= alpha:
        weights, overlap = density_ratio(features, old_rows, shifted, pairs, rng)
    return Shift(
        p_value=p_value,
        alpha=alpha,
        names=names,
        p_values=test.p_values,
        distances=features.distances,
        pairs=tuple((names[first], names[second]) for first, second in pairs),
        weights=weights,
        flags=_flags(weights, overlap, name),
    )


def _correlation_changed(features: core.shift.Features, pair: IntArray, old_rows: int) -> bool:
    """Whether it differs by three standard errors, with each table on its own scale."""
    means, variance = [], 0.0
    for rows in np.split(np.arange(features.rows), [old_rows]):
        scores = [features.values(column, 1, rows)[0] for column in pair]
        product = np.prod([(score - score.mean()) / max(score.std(), 1e-6) for score in scores], 0)
        means.append(product.mean())
        variance += product.var() / len(rows)
    return bool(abs(means[0] - means[1]) > 3 * np.sqrt(variance) + 1e-6)


def _flags(weights: FloatArray, overlap: float, name: str) -> tuple[str, ...]:
    flags = []
    rows, effective = len(weights), effective_size(weights)
    if effective < min(rows / 2, max(_FEW_ROWS, _FEW_SHARE * rows)):
        flags.append(f"the weights leave an effective sample of {effective:.0f} of {rows:,} rows")
    if overlap < _LEAST_OVERLAP:
        flags.append(
            f"most of {name} lies where X has no rows, and no weights can make up for that"
        )
    return tuple(flags)
