from typing import Any

from numpy.typing import NDArray

from occamx._types import FloatArray, IntArray

from . import Workers

def all_binary(x: NDArray[Any], workers: Workers, /) -> bool: ...
def running_diff(
    x: NDArray[Any], out: IntArray, trials: int, ones: IntArray | None, workers: Workers, /
) -> bool: ...
def running_ratio(
    x: NDArray[Any], out: FloatArray, trials: int, ones: IntArray | None, workers: Workers, /
) -> bool: ...
def running_log_bayes_factor(
    p: float,
    a: float,
    b: float,
    earlier: FloatArray | None,
    x: NDArray[Any],
    out: FloatArray,
    trials: int,
    ones: IntArray | None,
    workers: Workers,
    /,
) -> bool: ...
def simulate(repeats: int, p: float, seed: int, zeros: FloatArray, workers: Workers) -> None: ...
