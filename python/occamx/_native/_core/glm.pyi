from typing import Any, Literal

from numpy.typing import NDArray

from occamx._native._core import Workers
from occamx._types import FloatArray, IntArray

NUISANCE_SD: float

def standardise_target(
    y: FloatArray, weights: FloatArray, offset: FloatArray, intercept: bool, /
) -> tuple[FloatArray, float, float, float]:
    """With its centre and scale, and the largest magnitude in `y` over that scale."""

def predict(
    family: str,
    centres: FloatArray,
    slopes: FloatArray,
    constants: FloatArray,
    positions: IntArray,
    x: NDArray[Any] | tuple[NDArray[Any], ...],
    offset: FloatArray,
    output: Literal["linear", "mean", "log_probability", "winner"],
    workers: Workers,
    /,
) -> tuple[NDArray[Any], bool]:
    """With whether every linear predictor was finite. `x` is a matrix, or its columns."""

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
        family: str,
        x: FloatArray,
        y: FloatArray,
        weights: FloatArray,
        offset: FloatArray,
        classes: int,
        intercept: bool,
        workers: Workers,
    ) -> None: ...
    def units(self) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """The columns' centres, scales, means and reaches."""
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
    def standard_prior(
        self, scale: float, factors: IntArray, /
    ) -> tuple[FloatArray, FloatArray, float]:
        """The mean, the precision and its log determinant. `factors` holds pairs of bounds."""
    def restate(
        self, coefficients: FloatArray, covariance: FloatArray, target_scale: float, /
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The values, their errors and their covariance, in the user's units."""
    def saturated(self, theta: float) -> float: ...
