from typing import TypeAlias

from occamx._native._core import Workers
from occamx._types import FloatArray, IntArray

# weights, means, covariances, log-likelihood, ambiguity, iterations, converged
_Fit: TypeAlias = tuple[FloatArray, FloatArray, FloatArray, float, float, int, bool]

def search(
    x: FloatArray,
    weights: FloatArray,
    candidates: list[tuple[str, int]],
    labels: IntArray,
    max_iter: int,
    tol: float,
    n_init: int,
    seed: int,
    icl: bool,
    ridge: bool,
    workers: Workers,
) -> list[_Fit | None]:
    """None where every start collapsed. `weights` and `labels` may be empty."""

def ranges(x: FloatArray, weights: FloatArray, workers: Workers) -> FloatArray:
    """Of each column, over the rows that have weight."""

def score(
    x: FloatArray,
    weights: FloatArray,
    means: FloatArray,
    covariances: FloatArray,
    workers: Workers,
    log_densities: FloatArray,
    labels: IntArray,
    posteriors: FloatArray,
) -> None:
    """Fills whichever of the last three arrays are not empty."""

def count_parameters(candidate: tuple[str, int], dims: int) -> int: ...
