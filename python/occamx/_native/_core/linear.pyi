from occamx._types import FloatArray

from . import Workers

def qr(x: FloatArray, workers: Workers, /) -> FloatArray: ...
def predict(
    rows: object, centre: FloatArray, slopes: FloatArray, intercept: float, threads: int | None, /
) -> FloatArray | None:
    """intercept + (rows - centre) @ slopes, with no conversion and no separate check of the cells.

    None unless `rows` is a plain float32 or float64 matrix of that width and the result is finite.
    """
