from typing import Any

from numpy.typing import NDArray

def read(sequence: object, /) -> NDArray[Any] | None:
    """Bools, int64, or float64 with NaN for None; None unless it is a plain vector or matrix."""
