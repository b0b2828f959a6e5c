"""Importance weights: the odds that a row is new, by logistic regression on what has shifted."""

import numpy as np
from scipy.special import logsumexp, ndtri
from sklearn.linear_model import LogisticRegression

from occamx._types import FloatArray, IntArray
from occamx.ranking.shift.features import Features

_MAX_FITTED_ROWS = 50_000  # of each table
_MAX_SHIFTED_COLUMNS = 100


def density_ratio(
    features: Features, old_rows: int, shifted: IntArray, pairs: IntArray, rng: np.random.Generator
) -> tuple[FloatArray, float]:
    """Weights for the old rows, with mean 1, and the share of the new rows that they can reach."""
    old, new = (
        start + rng.choice(count, min(count, _MAX_FITTED_ROWS), replace=False)
        for start, count in ((0, old_rows), (old_rows, features.rows - old_rows))
    )
    rows = np.concatenate([old, new])
    is_new = rows >= old_rows
    columns = np.union1d(shifted, pairs).astype(np.int64)
    model, design = _fit(features, rows, is_new, columns, pairs)

    # A column that did not move must be held in place if it goes with one that did.
    residuals = is_new - model.predict_proba(design)[:, 1]
    leading = features.leading(rows)
    spread = np.sqrt(residuals**2 @ leading**2)
    pulled = np.abs(residuals @ leading) > -ndtri(0.025 / leading.shape[1]) * spread
    if pulled.any():
        columns = np.union1d(columns, np.flatnonzero(pulled))
        model, _ = _fit(features, rows, is_new, columns, pairs)

    blocks = np.array_split(np.arange(old_rows), -(-old_rows // _MAX_FITTED_ROWS))
    log_odds = np.concatenate(
        [model.decision_function(_design(features, block, columns, pairs)) for block in blocks]
    )
    log_mean = logsumexp(log_odds) - np.log(old_rows)
    return np.exp(log_odds - log_mean), float(np.exp(log_mean) * len(old) / len(new))


def _fit(
    features: Features, rows: IntArray, is_new: np.ndarray, columns: IntArray, pairs: IntArray
) -> tuple[LogisticRegression, FloatArray]:
    design = _design(features, rows, columns, pairs)
    return LogisticRegression(C=10, solver="newton-cholesky").fit(design, is_new), design


def _design(features: Features, rows: IntArray, columns: IntArray, pairs: IntArray) -> FloatArray:
    # When very many columns have moved, each gets its leading feature alone.
    width = None if len(columns) <= _MAX_SHIFTED_COLUMNS else 1
    parts = {column: features.of_column(column, rows)[:, :width] for column in columns}
    products = [parts[first][:, :1] * parts[second][:, :1] for first, second in pairs]
    return np.hstack([*parts.values(), *products])
