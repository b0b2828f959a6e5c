"""Which observed cells to hide, so that they are as hard to fill as the real gaps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from occamx._types import BoolArray, FloatArray, IntArray

_ENOUGH_CELLS = 100
_MAX_STRETCHES = 10
_SCORED_CELLS = 1000
_RATE_WITHOUT_GAPS = 0.1
_SPARSE_SHARE = 0.15
_STEPS_PER_LOG = 3


class Trial(NamedTuple):
    """Both masks have the shape of the table."""

    hidden: BoolArray
    scored: BoolArray
    weights: FloatArray
    """One for each scored cell, row by row."""


class Hider:
    """Copies stretches of a table's gaps onto other rows.

    The copies fall among the gaps that are already there, and would overstate every error. So each
    is also hidden sparsely, and cells are weighted until their settings match the real gaps'.
    """

    def __init__(self, missing: BoolArray, rng: np.random.Generator) -> None:
        self._missing, self._rng = missing, rng
        pattern = missing if missing.any() else rng.random(missing.shape) < _RATE_WITHOUT_GAPS
        self._pattern = pattern
        self._gappy_rows = np.flatnonzero(pattern.any(axis=1))
        self._observed = len(missing) - np.count_nonzero(missing, axis=0)
        real, self._real_counts = np.unique(_settings(pattern, pattern), return_counts=True)
        self._real = real.view(np.complex64)
        twins: dict[bytes, int] = {}
        self._twins = [twins.setdefault(column.tobytes(), len(twins)) for column in pattern.T]

    def trials(self, fold: range) -> Iterator[Trial]:
        """Sets of cells to hide in turn within the fold's rows."""
        masks = [mask for mask in self._masks(fold) if mask.any()]
        if not masks:
            return
        weights = self._weights(masks)
        # Scoring only a sample of the hidden cells keeps the time linear in the rows.
        chances = np.minimum(1, weights * _SCORED_CELLS)
        drawn = self._rng.random(len(weights)) < chances
        ends = np.cumsum([0, *map(np.count_nonzero, masks)])
        for hidden, cells in zip(masks, map(slice, ends, ends[1:]), strict=True):
            if (kept := drawn[cells]).any():
                scored = hidden.copy()
                scored[hidden] = kept
                yield Trial(hidden, scored, weights[cells][kept] / chances[cells][kept])

    def _masks(self, fold: range) -> Iterator[BoolArray]:
        count = 0
        for _ in range(_MAX_STRETCHES if len(self._gappy_rows) else 0):
            first = self._rng.choice(self._gappy_rows) - self._rng.integers(len(fold))
            moved = self._pattern.take(np.arange(first, first + len(fold)), axis=0, mode="wrap")
            moved &= ~self._missing[fold.start : fold.stop]
            moved &= np.count_nonzero(moved, axis=0) < self._observed  # every column keeps a value
            # Columns that are always missing together are always hidden together.
            sparse = self._rng.random(moved.shape)[:, self._twins] < _SPARSE_SHARE
            masks = np.zeros((2, *self._missing.shape), dtype=bool)
            masks[:, fold.start : fold.stop] = moved, moved & sparse
            yield from masks
            count += int(np.count_nonzero(moved))
            if count >= _ENOUGH_CELLS:
                return

    def _weights(self, masks: list[BoolArray]) -> FloatArray:
        """Each real gap gives its share to the hidden cells whose setting is nearest to its own."""
        settings = np.concatenate([_settings(self._missing | mask, mask) for mask in masks])
        kinds, kind = np.unique(settings, return_inverse=True)
        nearest = np.abs(self._real[:, np.newaxis] - kinds.view(np.complex64)).argmin(axis=1)
        shares = np.bincount(nearest, self._real_counts, len(kinds)) / self._real_counts.sum()
        # A copied gap is the less likely to land on a value, the fewer its column has.
        columns: IntArray = np.concatenate([np.flatnonzero(mask) for mask in masks])
        columns %= len(self._observed)
        rarity = 1 / self._observed[columns]
        weights: FloatArray = rarity * (shares / np.bincount(kind, rarity))[kind]
        return weights


def _settings(gaps: BoolArray, cells: BoolArray) -> IntArray:
    """How deep each of `cells` lies in its column's run of gaps, and how much of its row is gone.

    The two make a point in the complex plane, rounded on a log scale so that like cells coincide.
    It comes as the bits of a complex64, which sort many times faster.
    """
    height, width = gaps.shape
    rows, columns = np.divmod(np.flatnonzero(cells), width)
    stops = np.ones((width, height + 2), dtype=bool)  # a value, or either end of a column
    np.logical_not(gaps.T, out=stops[:, 1:-1])
    known = np.flatnonzero(stops)
    places = columns * (height + 2) + rows + 1
    after, order = np.empty_like(places), places.argsort()  # in order, the search stays in cache
    after[order] = np.searchsorted(known, places[order])
    depth = 1 / (1 / (places - known[after - 1]) + 1 / (known[after] - places))
    gone = np.bincount(np.flatnonzero(gaps) // width, minlength=height)[rows]
    odds = gone / (width - gone + 1)
    points = np.round(_STEPS_PER_LOG * np.log([depth, odds])) + 0.0  # no negative zero
    return np.ascontiguousarray(points.T, np.float32).view(np.int64).ravel()
