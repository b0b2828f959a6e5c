from typing import Any

from numpy.typing import NDArray

from . import Workers

def read(stream: object, is_table: bool, workers: Workers, /) -> NDArray[Any] | None:
    """None unless every column holds plain numbers. Mixed types and nulls give float64."""
