from enum import Enum
from typing import Literal

from occamx._native._core import Workers
from occamx._types import FloatArray

class Family(Enum):
    gaussian = 0
    binomial = 1
    poisson = 2
    negative_binomial = 3
    multinomial = 4
    ordinal = 5

class Fit:
    status: Literal["converged", "separated", "singular", "poisson_limit", "stalled"]
    parameters: FloatArray
    log_likelihood: float
    log_posterior: float
    log_determinant: float
    conditioning: float
    iterations: int

class Model:
    """Empty arrays stand for no weights, offset, start or prior."""

    def __init__(
        self,
        family: Family,
        x: FloatArray,
        y: FloatArray,
        weights: FloatArray,
        offset: FloatArray,
        classes: int,
        intercept: bool,
        workers: Workers,
    ) -> None: ...
    def units(self) -> FloatArray:
        """Four rows: the columns' centres, scales, means and reaches."""
    def fit(
        self,
        start: FloatArray,
        mean: FloatArray,
        precision: FloatArray,
        tolerance: float,
        workers: Workers,
    ) -> Fit: ...
    def covariance(
        self, mean: FloatArray, precision: FloatArray, workers: Workers
    ) -> FloatArray: ...
    def information(self) -> FloatArray: ...
    def null_fit(self) -> FloatArray: ...
    def saturated(self, theta: float) -> float: ...
