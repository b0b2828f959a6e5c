from typing import Any

from numpy.typing import NDArray

from occamx._types import FloatArray, IntArray

from . import Workers

def fill(
    values: NDArray[Any],
    out: NDArray[Any],
    k: int,
    max_gap: int,
    ends_join: bool,
    times: IntArray | FloatArray | None,
    workers: Workers,
    /,
) -> tuple[bool, bool]: ...
