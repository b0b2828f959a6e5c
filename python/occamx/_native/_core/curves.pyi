from typing import TypeAlias

from occamx._native._core import Workers
from occamx._types import FloatArray

_Basis: TypeAlias = tuple[int, float, FloatArray, FloatArray]  # size, period, nodes, scales

def choose_nodes(x: FloatArray, degree: int, workers: Workers) -> tuple[FloatArray, FloatArray]: ...
def factorise(
    basis: _Basis, x: FloatArray, y: FloatArray, workers: Workers
) -> tuple[FloatArray, float, float, FloatArray, int]:
    """The fields of Factor in cpp/kernels/curves/least_squares.hpp."""

def log_bayes_factors(rss: FloatArray, sizes: list[int], rows: float) -> list[float]:
    """Against the constant model, under the Zellner-Siow prior; infinite for an exact fit."""

def leave_one_out(
    basis: _Basis,
    r: FloatArray,
    shift: float,
    unit: float,
    x: FloatArray,
    y: FloatArray,
    workers: Workers,
) -> FloatArray: ...
def predict(
    basis: _Basis, coefficients: FloatArray, root: FloatArray, x: FloatArray, workers: Workers
) -> tuple[FloatArray, FloatArray]: ...
