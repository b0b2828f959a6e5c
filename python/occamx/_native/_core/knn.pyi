import numpy as np
from numpy.typing import NDArray

from occamx._types import BoolArray, FloatArray

from . import Workers

def build_screen(
    rows: FloatArray, factors: FloatArray, workers: Workers
) -> tuple[FloatArray, float, NDArray[np.float32]]: ...
def search(
    rows: FloatArray,
    factors: FloatArray,
    centres: FloatArray,
    zoom: float,
    tiles: NDArray[np.float32],
    queries: FloatArray,
    wanted: BoolArray,
    k: int,
    workers: Workers,
) -> tuple[FloatArray, FloatArray]: ...
