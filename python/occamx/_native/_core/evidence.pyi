from typing import Literal

from occamx._types import FloatArray

from . import Workers

def gamma_poisson(
    counts: FloatArray, shape: float, rate: float, workers: Workers
) -> tuple[float, float, float] | None:
    """log Z, the log-likelihood at the mode, and the total count; None if one is not a count."""

def dirichlet(
    counts: FloatArray, prior: FloatArray, mode: FloatArray, workers: Workers
) -> tuple[float, float, float] | None:
    """As `gamma_poisson`. It fills `mode`."""

def fixed_chances(
    counts: FloatArray, chances: FloatArray, workers: Workers
) -> tuple[float, float, float] | None:
    """As `gamma_poisson`."""

def cholesky(square: FloatArray, workers: Workers) -> bool:
    """Overwrites the lower triangle with its factor. False if it is not positive definite."""

def regress(
    x: FloatArray,
    y: FloatArray,
    mean: FloatArray,
    prior_root: FloatArray,
    shape: float,
    scale: float,
    workers: Workers,
) -> tuple[float, float, float, FloatArray, FloatArray]:
    """log Z, the log-likelihood at the mode, the mean variance, the mode, and the root."""

def checksum(values: FloatArray, ordered: bool) -> int: ...

class Sampler:
    def __init__(
        self, dims: int, particles: int, tol: float, max_calls: int, seed: int
    ) -> None: ...
    def propose(self, workers: Workers) -> FloatArray: ...
    def observe(
        self, log_likelihoods: FloatArray, log_corrections: FloatArray, workers: Workers
    ) -> None: ...
    def cover(self, mean: FloatArray, covariance: FloatArray, calls: int) -> None: ...
    def draws(self) -> tuple[FloatArray, FloatArray]: ...
    @property
    def outcome(
        self,
    ) -> Literal[
        "running", "converged", "nothing finite", "unexplored", "heavy tail", "imprecise"
    ]: ...
    @property
    def progress(self) -> float: ...
    @property
    def error(self) -> float: ...
    @property
    def log_z(self) -> float: ...
