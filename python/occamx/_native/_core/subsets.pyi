from occamx._types import FloatArray, IntArray

def log_bayes_factors(
    unexplained: FloatArray, sizes: IntArray, rows: float, prior: str, g: float = 0.0
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]: ...
