"""Importance weights: the odds that a row is new, by logistic regression on what has shifted."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from occamx._native import core
from occamx._types import BoolArray, FloatArray, IntArray

_MAX_FITTED_ROWS = 50_000  # of each table
_MAX_SHIFTED_COLUMNS = 100
_MAX_FEATURES = 1000
_BLOCK_ROWS = 8192
_PENALTY = 0.1
_MAX_STEPS = 100


def density_ratio(
    features: core.shift.Features,
    old_rows: int,
    shifted: IntArray,
    pairs: IntArray,
    rng: np.random.Generator,
) -> tuple[FloatArray, float]:
    """Weights for the old rows, with mean 1, and the share of the new rows that they can reach.

    `shifted` lists the clearest column first.
    """
    old, new = _sample(old_rows, rng), old_rows + _sample(features.rows - old_rows, rng)
    rows = np.concatenate([old, new])
    is_new = rows >= old_rows
    design = _Design.of(features, [*shifted, *pairs.flat], pairs)
    coefficients, residuals = _logistic(design.blocks(rows), is_new)

    # A column that did not move must be held in place if it goes with one that did.
    varying = np.flatnonzero(features.widths).tolist()
    squares, threshold = residuals**2, ndtri(0.025 / len(varying)) ** 2
    scores = ((column, features.values(column, 1, rows)[0]) for column in varying)
    if pulled := [j for j, x in scores if (x @ residuals) ** 2 > threshold * (x * x @ squares)]:
        design = _Design.of(features, [*design.widths, *pulled], pairs)
        coefficients, _ = _logistic(design.blocks(rows), is_new)

    log_odds = np.concatenate(
        [coefficients @ design.at(part) for part in _parts(np.arange(old_rows))]
    )
    odds = np.exp(log_odds - log_odds.max())
    return odds / odds.mean(), float(odds.mean() * np.exp(log_odds.max()) * len(old) / len(new))


@dataclass(frozen=True)
class _Design:
    """An intercept, the first `widths[column]` features of some columns, and some products."""

    features: core.shift.Features
    widths: dict[int, int]
    pairs: IntArray

    @classmethod
    def of(cls, features: core.shift.Features, columns: list[int], pairs: IntArray) -> _Design:
        widths = dict.fromkeys(list(dict.fromkeys(columns))[:_MAX_FEATURES], 1)
        # When very many columns have moved, each keeps its leading feature alone.
        if len(widths) <= _MAX_SHIFTED_COLUMNS:
            for column, width in zip(widths, features.widths[list(widths)], strict=True):
                widths[column] += min(width - 1, _MAX_FEATURES - sum(widths.values()))
        return cls(features, widths, pairs)

    def at(self, rows: IntArray) -> FloatArray:
        """Features by rows."""
        values = self.features.values
        own = [values(column, width, rows) for column, width in self.widths.items()]
        products = [values(a, 1, rows) * values(b, 1, rows) for a, b in self.pairs]
        return np.concatenate([np.ones((1, len(rows))), *own, *products])

    def blocks(self, rows: IntArray) -> list[FloatArray]:
        return [self.at(part) for part in _parts(rows)]


def _sample(rows: int, rng: np.random.Generator) -> IntArray:
    if rows <= _MAX_FITTED_ROWS:
        return np.arange(rows)
    return np.sort(rng.choice(rows, _MAX_FITTED_ROWS, replace=False, shuffle=False))


def _parts(rows: IntArray) -> list[IntArray]:
    """Short enough that no product of their features holds up Ctrl-C."""
    return [rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS)]


def _logistic(blocks: list[FloatArray], is_new: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Coefficients under a slight ridge, and residuals, by Newton's method with halved steps.

    Importing and calling scikit-learn's takes longer than all the rest of `detect_shift`.
    """
    penalty = np.full(len(blocks[0]), _PENALTY)
    coefficients, step = np.zeros((2, len(penalty)))
    penalty[0], coefficients[0] = 0, np.log(is_new.mean() / (1 - is_new.mean()))
    least = np.inf
    for _ in range(_MAX_STEPS):
        trial = coefficients + step
        log_odds = np.concatenate([trial @ block for block in blocks])
        odds = np.exp(-np.abs(log_odds))  # of the less likely table
        surprised = (log_odds > 0) != is_new
        loss = np.log(1 + odds).sum() + np.abs(log_odds) @ surprised + penalty @ trial**2 / 2
        if loss > least:
            step /= 2
            continue
        coefficients, least = trial, loss
        likelier = 1 / (1 + odds)
        residuals = is_new - 0.5 - np.copysign(likelier - 0.5, log_odds)
        spread = np.sqrt(odds) * likelier
        gradient, information = -penalty * coefficients, np.diag(penalty)
        for block, own, scale in zip(blocks, _parts(residuals), _parts(spread), strict=True):
            scaled = block * scale
            gradient += block @ own
            information += scaled @ scaled.T
        step = np.linalg.solve(information, gradient)
        if step @ gradient < 1e-3:  # the step is a thirtieth of a standard error
            return coefficients + step, residuals
    return coefficients, residuals
