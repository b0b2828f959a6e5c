"""Linear algebra on tall designs, in steps short enough for Ctrl-C."""

from __future__ import annotations

import numpy as np

from occamx._native import core
from occamx._runtime import workers
from occamx._types import FloatArray
from occamx._waiting import interruptibly

EPSILON = 2.0**-52

_MAX_COLUMNS = 5000  # memory grows as their square, and time as their cube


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
        design = self._shift(values)
        design *= np.sqrt(weights)[:, np.newaxis]
        units = np.maximum(design.max(axis=0), -design.min(axis=0))
        units[units == 0] = 1
        design /= units
        triangle = core.linear.qr(design, workers(None))
        norms = np.linalg.norm(triangle, axis=0)
        norms[norms == 0] = 1
        _, sizes, axes = interruptibly(
            len(triangle), lambda: np.linalg.svd(triangle / norms, full_matrices=False)
        )
        kept = sizes > sizes[0] * max(16 * epsilon, EPSILON * max(len(values), 500))
        self.rank = int(kept.sum())
        self._matrix = (axes[kept] / norms / units).T / sizes[kept]

    def __call__(self, values: FloatArray) -> FloatArray:
        return product(self._shift(values), self._matrix)

    def _shift(self, values: FloatArray) -> FloatArray:
        design = np.empty((len(values), len(self._centre) + 1), order="F")
        design[:, :-1], design[:, -1] = values, self._intercept
        design[:, :-1] -= self._centre
        return design
