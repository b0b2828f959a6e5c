"""Checks another library's linear fit against its design: its rank, and whether it is the best."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from occamx._native import core
from occamx._runtime import workers
from occamx._types import FloatArray

_MAX_COLUMNS = 5000  # of a design: memory grows as their square, and time as their cube
EPSILON = 2.0**-52
NEGLIGIBLE_SHORTFALL = 0.01


def short_of_maximum(shortfall: float) -> str:
    """The flag of a fit that is scored as it stands, below what its model could reach."""
    gap = f"about {shortfall:.2g}" if math.isfinite(shortfall) else "far"
    return (
        f"not at its maximum: its solver left the log-likelihood {gap} too low; refit it with "
        "standardised columns or a tighter tolerance"
    )


def check_columns(count: int) -> None:
    if count > _MAX_COLUMNS:
        raise ValueError(f"X must have at most {_MAX_COLUMNS:,} columns, but has {count:,}")


def product(rows: FloatArray, matrix: FloatArray) -> FloatArray:
    """`rows @ matrix`, in parts between which Ctrl-C is seen."""
    out, step = np.empty((len(rows), matrix.shape[1])), 1 + 10**9 // max(matrix.size, 1)
    for start in range(0, len(rows), step):
        np.matmul(rows[start : start + step], matrix, out=out[start : start + step])
    return out


class Whitener:
    """Maps rows to coordinates in which the weighted design is orthonormal, whatever its units."""

    def __init__(
        self, values: FloatArray, weights: FloatArray, intercept: bool, epsilon: float = EPSILON
    ) -> None:
        check_columns(values.shape[1])
        self._intercept = intercept
        self._centre = values[weights.argmax()] * intercept
        design = self._shift(values).astype(np.float64, copy=False)
        design *= np.sqrt(weights)[:, np.newaxis]
        units = np.maximum(design.max(axis=0), -design.min(axis=0))
        units[units == 0] = 1
        design /= units
        triangle = core.evidence.triangle(design, workers(None))
        norms = np.linalg.norm(triangle, axis=0)
        norms[norms == 0] = 1
        _, sizes, axes = np.linalg.svd(triangle / norms, full_matrices=False)
        kept = sizes > sizes[0] * max(16 * epsilon, EPSILON * max(len(values), 500))
        self.rank = int(kept.sum())
        self._matrix = (axes[kept] / norms / units).T / sizes[kept]

    def __call__(self, values: FloatArray) -> FloatArray:
        return product(self._shift(values), self._matrix)

    def _shift(self, values: FloatArray) -> FloatArray:
        return np.column_stack([values - self._centre, np.full(len(values), self._intercept)])


@dataclass(frozen=True)
class Residuals:
    """What the residuals of a supposed least-squares fit reveal."""

    exact: bool
    """The best fit leaves only rounding."""
    shortfall: float
    """The log-likelihood that the best fit would gain; 0 if rounding explains it."""

    @classmethod
    def audit(
        cls,
        whitened: FloatArray,
        residuals: FloatArray,
        magnitudes: FloatArray,
        weights: FloatArray,
        epsilon: float = EPSILON,
    ) -> Residuals:
        """`magnitudes` are, row by row, the total size of the terms that sum to the residual."""
        removable = (weights * residuals) @ whitened
        least = float(weights @ np.square(residuals - whitened @ removable))
        size = math.sqrt(weights @ np.square(magnitudes))
        exact = math.sqrt(least) <= 4 * epsilon * size
        # A solver's own error grows with the condition of the design.
        if np.linalg.norm(removable) <= (math.sqrt(epsilon) if exact else 16 * epsilon) * size:
            return cls(exact, 0.0)
        if exact:
            return cls(False, math.inf)
        return cls(False, float(weights.sum()) / 2 * math.log1p(removable @ removable / least))
