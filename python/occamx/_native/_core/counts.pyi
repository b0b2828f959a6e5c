from occamx._native._core import Workers
from occamx._types import FloatArray, IntArray

MIN_SHAPE: float
MAX_SHAPE: float
SELF_AFFIRMATION_STEPS: int

def log_poisson(counts: FloatArray, means: FloatArray) -> FloatArray: ...
def log_probabilities(
    code: int, a: float, b: float, c: float, counts: FloatArray, workers: Workers
) -> FloatArray: ...
def fit(
    codes: IntArray, values: FloatArray, frequencies: FloatArray, workers: Workers
) -> list[tuple[tuple[float, float, float], float, bool]]:
    """For each distribution: its parameters, its log-likelihood, and whether it converged."""
