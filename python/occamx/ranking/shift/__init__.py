"""Whether new data differ from the old, where, and how to weight the old to look like the new."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamx._convert import check_int, check_probability
from occamx._runtime import kernel_seed
from occamx._types import Data, FloatArray, IntArray, RandomState
from occamx._warnings import warn
from occamx.ranking.columns import read_columns
from occamx.ranking.rows import as_rows, column_names
from occamx.ranking.shift.features import Features
from occamx.ranking.shift.permutation import permutation_test
from occamx.ranking.shift.result import Shift, effective_size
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
) -> Shift:
    """Test whether two tables come from one distribution, and weight the old towards the new.

    A permutation test looks at each column (its level, spread, shape, categories and share of
    missing values) and at how pairs of columns move together. Rows must be independent.

    Args:
        X, X_new: the old and the new rows; numbers, times or categories. Dataframes are matched by
            column name.
        alpha: the chance of any false alarm, over all columns together.
        resamples: the number of permutations; no p-value is below 1 / (resamples + 1).
        random_state: seeds the permutations.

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
    shift = measure_shift(X, X_new, "X_new", alpha=alpha, resamples=resamples, seed=seed)
    warn(*shift.flags)
    return shift


def measure_shift(
    X: Data, X_new: Data, name: str, *, alpha: float = 0.05, resamples: int = 999, seed: int
) -> Shift:
    """`detect_shift` with its flags not yet raised. `name` is what the user calls `X_new`."""
    columns, old_rows = _pool(X, X_new, name)
    names, rng = tuple(columns), np.random.default_rng(seed)
    features = Features.of(list(columns.values()))
    test = permutation_test(features, old_rows, resamples, rng)
    p_value = float(min(test.p_values.min(), test.dependence_p_value))
    shifted = np.flatnonzero(test.p_values <= alpha)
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
        distances=np.array([_distance(codes, old_rows) for codes in features.codes]),
        pairs=tuple((names[first], names[second]) for first, second in pairs),
        weights=weights,
        flags=_flags(weights, overlap, name),
    )


def _pool(X: Data, X_new: Data, name: str) -> tuple[dict[str, NDArray[Any]], int]:
    """Each column with the old rows first, and how many those are."""
    X = as_rows(X, "X")
    old = read_columns(X, "X")
    labels = column_names(X) if column_names(X_new) else None
    new = read_columns(as_rows(X_new, name, columns=labels), name)
    if len(old) != len(new) or not old:
        raise ValueError(f"{name} has {len(new)} columns, and X has {len(old)}")
    pooled = {}
    for (label, before), after in zip(old.items(), new.values(), strict=True):
        if min(len(before), len(after)) < 2:
            raise ValueError(
                f"X and {name} need at least 2 rows each, but have {len(before)} and {len(after)}"
            )
        if before.dtype.kind != after.dtype.kind:
            before, after = (_missing_as_text(part, label, name) for part in (before, after))
        pooled[label] = np.concatenate([before, after])
    return pooled, len(before)


def _missing_as_text(column: NDArray[Any], label: str, name: str) -> NDArray[Any]:
    """A column with nothing in it reads as numbers, but matches text just as well."""
    if column.dtype.kind != "f":
        return column
    if not np.isnan(column).all():
        raise TypeError(f"column {label!r} holds numbers in one of X and {name}, text in the other")
    return np.full(len(column), "")


def _correlation_changed(features: Features, pair: IntArray, old_rows: int) -> bool:
    """Whether it differs by three standard errors, with each table on its own scale."""
    means, variance = [], 0.0
    for rows in np.split(np.arange(features.rows), [old_rows]):
        scores = [features.of_column(column, rows)[:, 0] for column in pair]
        product = np.prod([(score - score.mean()) / max(score.std(), 1e-6) for score in scores], 0)
        means.append(product.mean())
        variance += product.var() / len(rows)
    return bool(abs(means[0] - means[1]) > 3 * np.sqrt(variance) + 1e-6)


def _distance(codes: tuple[NDArray[Any], bool], old_rows: int) -> float:
    """The largest difference in the share of rows: below some value, or in some categories."""
    values, ordered = codes
    before, after = (
        np.bincount(part, minlength=values.max() + 1) / len(part)
        for part in np.split(values, [old_rows])
    )
    gaps = after - before
    return float(np.abs(gaps.cumsum()).max() if ordered else np.abs(gaps).sum() / 2)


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
