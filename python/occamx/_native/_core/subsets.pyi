from typing import Any

from occamx._native._core import Workers
from occamx._types import FloatArray, IntArray

COLLINEAR: float

class Space:
    def __init__(
        self,
        starts: IntArray,
        log_odds: FloatArray,
        log_count_prior: FloatArray,
        max_columns: int,
        child_and_parent: IntArray,
        /,
    ) -> None: ...
    def count(self) -> float: ...

class Regression:
    def __init__(
        self,
        family: str,
        prior: str,
        rows: float,
        g: float,
        gram: FloatArray,
        least_unexplained: float,
        x: FloatArray,
        y: FloatArray,
        weights: FloatArray,
        /,
    ) -> None: ...

def ranges(x: FloatArray, workers: Workers, /) -> FloatArray: ...
def triangle(
    x: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    centres: FloatArray,
    scales: FloatArray,
    workers: Workers,
    /,
) -> FloatArray: ...
def enumerate(
    regression: Regression, space: Space, leaders: int, budget: float, workers: Workers, /
) -> dict[str, Any] | None: ...
def search(
    regression: Regression,
    space: Space,
    leaders: int,
    budget: float,
    tolerance: float,
    all_or_nothing: bool,
    workers: Workers,
    /,
) -> dict[str, Any] | None: ...
def sample(
    regression: Regression,
    space: Space,
    leaders: int,
    budget: float,
    target_error: float,
    seed: int,
    workers: Workers,
    /,
) -> dict[str, Any]: ...
def best_subsets(
    reduced: FloatArray, space: Space, workers: Workers, /
) -> tuple[FloatArray, list[IntArray]]: ...
