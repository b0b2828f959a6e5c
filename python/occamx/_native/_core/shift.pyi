from occamx._types import BoolArray, FloatArray, IntArray

from . import Workers

class Features:
    def __init__(
        self, before: FloatArray, after: FloatArray, ordered: BoolArray, workers: Workers
    ) -> None: ...
    @property
    def rows(self) -> int: ...
    @property
    def widths(self) -> IntArray: ...
    @property
    def distances(self) -> FloatArray: ...
    def values(self, column: int, count: int, rows: IntArray) -> FloatArray: ...
    def permute(
        self,
        batches: IntArray,
        chosen: int,
        pairs: IntArray,
        resamples: int,
        seed: int,
        workers: Workers,
    ) -> tuple[FloatArray, FloatArray, FloatArray]: ...
