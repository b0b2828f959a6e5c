from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from occamx._types import FloatArray, IntArray

from . import Workers

# Centre, sums of four powers about it, trials with a survivor, histogram, width of its bins.
_Tally: TypeAlias = tuple[FloatArray, list[FloatArray], FloatArray, IntArray, int]

class Plan:
    def __init__(self, rounds: int, trials: int, seed: int, /) -> None: ...

def expected_survivors(errors: FloatArray, log_copies: float, rounds: float, /) -> float: ...
def survival_probability(errors: FloatArray, log_copies: float, rounds: float, /) -> float: ...
def survive_equal(hypotheses: int, error: float, plan: Plan, workers: Workers, /) -> _Tally: ...
def survive_unequal(errors: FloatArray, plan: Plan, workers: Workers, /) -> _Tally: ...
def survive_correlated(
    hypotheses: int, thresholds: FloatArray, correlation: float, plan: Plan, workers: Workers, /
) -> _Tally: ...
def survive_resampled(
    correct: NDArray[np.uint64], hypotheses: int, plan: Plan, workers: Workers, /
) -> _Tally: ...
