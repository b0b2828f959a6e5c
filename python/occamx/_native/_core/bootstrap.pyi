from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamx._types import FloatArray, IntArray

from . import Workers

def resample(
    losses: FloatArray,
    baseline: FloatArray,
    block_size: float,
    resamples: int,
    seed: int,
    workers: Workers,
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]: ...
def resample_float32(
    losses: NDArray[np.floating[Any]],
    baseline: FloatArray,
    block_size: float,
    resamples: int,
    seed: int,
    workers: Workers,
) -> tuple[FloatArray, FloatArray, NDArray[np.float32], NDArray[np.float32]]: ...
def eliminate(
    gains: FloatArray,
    resolutions: FloatArray,
    shifts: FloatArray,
    terms: FloatArray,
    block_size: float,
    seed: int,
    least_share: float,
    workers: Workers,
) -> tuple[IntArray, FloatArray, IntArray]: ...
