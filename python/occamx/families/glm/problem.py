"""The data of one fit, as the solver sees them.

The solver works on standardised columns. Its parameters are, for each linear predictor, the
intercept (if any) and a slope a column; then the thresholds of an ordinal model, or log theta.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from occamx._native import core
from occamx._types import FloatArray, IntArray

NOTHING = np.empty(0)
NO_OFFSET = np.empty((0, 0))

# Standard errors are right to about its square root, and all else to about the tolerance itself.
_TOLERANCE = 1e-15
_TOLERANCE_FOR_LARGE_FITS = 1e-12
_MANY_ROWS = 10_000
_MANY_CELLS = 200_000


class Prior(NamedTuple):
    """A Gaussian on the solver's parameters; flat by default."""

    mean: FloatArray = NOTHING
    precision: FloatArray = NOTHING
    log_determinant: float = 0.0
    """Of the precision."""


FLAT = Prior()


class Units(NamedTuple):
    """The solver sees (x - centre) / scale, which has this `mean` and is never beyond `reach`."""

    centre: FloatArray
    scale: FloatArray
    mean: FloatArray
    reach: FloatArray


@dataclass(frozen=True)
class Layout:
    """Where each parameter stands."""

    family: str
    columns: int
    intercept: bool
    classes: int = 2

    @staticmethod
    @lru_cache(maxsize=64)
    def of(family: str, columns: int, intercept: bool, classes: int = 2) -> "Layout":
        """Shared between fits, since working out the positions takes a tenth of a small one."""
        return Layout(family, columns, intercept, classes)

    @cached_property
    def predictors(self) -> int:
        return self.classes - 1 if self.family == "multinomial" else 1

    @cached_property
    def width(self) -> int:
        return self.columns + self.intercept

    @cached_property
    def coefficients(self) -> int:
        """How many parameters there are before log theta."""
        return self.predictors * self.width + (self.classes - 1) * (self.family == "ordinal")

    @cached_property
    def size(self) -> int:
        return self.coefficients + (self.family == "negative_binomial")

    @cached_property
    def slopes(self) -> IntArray:
        """Positions, predictors by columns."""
        positions = np.arange(self.predictors * self.width).reshape(self.predictors, self.width)
        return positions[:, self.intercept :]

    @cached_property
    def constants(self) -> IntArray:
        """The positions of the intercepts or thresholds."""
        if self.family == "ordinal":
            return np.arange(self.columns, self.size)
        return np.arange(self.predictors * self.intercept) * self.width

    def move_origin(self, parameters: FloatArray, to: FloatArray) -> FloatArray:
        """Restate parameters, which run down the first axis, for an origin at the row `to`."""
        moved = parameters.copy()
        if len(self.constants):
            # No matrix product: it would leave BLAS threads spinning against the solver's.
            change = np.einsum("j,kj...->k...", to, parameters[self.slopes])
            moved[self.constants] += -change if self.family == "ordinal" else change
        return moved


class Problem:
    """It surveys the columns when made, and raises a ValueError if one is not finite."""

    def __init__(
        self,
        layout: Layout,
        X: FloatArray,
        y: FloatArray,
        weights: FloatArray,
        offset: FloatArray,
        workers: core.Workers,
    ) -> None:
        self.layout, self.X, self.y, self.weights, self.offset = layout, X, y, weights, offset
        self.workers = workers
        self.model = core.glm.Model(
            layout.family, X, y, weights, offset, layout.classes, layout.intercept, workers
        )
        self.units = Units(*self.model.units())
        self.total_weight = float(weights.sum()) if len(weights) else len(y)

    def solve(
        self, prior: Prior = FLAT, start: FloatArray = NOTHING, tolerance: float | None = None
    ) -> core.glm.Fit:
        """`tolerance` bounds the gain, per unit of weight, of the last step."""
        if tolerance is None:
            large = len(self.y) >= min(_MANY_ROWS, _MANY_CELLS / max(1, self.layout.size))
            tolerance = _TOLERANCE_FOR_LARGE_FITS if large else _TOLERANCE
        return self.model.fit(start, prior.mean, prior.precision, tolerance, self.workers)

    def covariance(self, prior: Prior = FLAT) -> FloatArray:
        """Of the last fit, which had this prior."""
        return self.model.covariance(prior.mean, prior.precision, self.workers)

    def with_family(self, family: str) -> "Problem":
        return self._with(replace(self.layout, family=family), self.X)

    def with_columns(self, X: FloatArray) -> "Problem":
        return self._with(replace(self.layout, columns=X.shape[1]), X)

    def _with(self, layout: Layout, X: FloatArray) -> "Problem":
        return Problem(layout, X, self.y, self.weights, self.offset, self.workers)
