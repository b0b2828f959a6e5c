"""The rows that fill gaps: finding each cell's nearest, and combining their values."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from occamx._convert import as_numbers
from occamx._native import core
from occamx._types import BoolArray, Data, FloatArray

Progress: TypeAlias = Callable[[float], None]

_CELLS_PER_CHUNK = 1 << 16


class Neighbours(NamedTuple):
    """Both are k x cells, nearest first, and NaN where a cell has fewer than k donors."""

    values: FloatArray
    distances: FloatArray


class Donors:
    """Takes over `rows`, a C-ordered matrix in which NaN is missing."""

    def __init__(self, rows: FloatArray, *, scale: bool) -> None:
        self.rows = rows
        self.factors = 1 / column_spreads(rows) if scale else np.ones(rows.shape[1])
        self._screen: tuple[FloatArray, float, NDArray[np.float32]] | None = None

    def forget_screen(self) -> None:
        """Frees the single-precision copy that speeds up the search. The next one rebuilds it."""
        self._screen = None

    def nearest(
        self, queries: NDArray[Any], wanted: BoolArray, k: int, threads: core.Workers
    ) -> Neighbours:
        """The neighbours of the `wanted` cells of `queries`, row by row."""
        screen = self._screen = self._screen or core.knn.build_screen(
            self.rows, self.factors, threads
        )
        queries = queries.astype(np.float64, copy=False)
        return Neighbours(
            *core.knn.search(self.rows, self.factors, *screen, queries, wanted, k, threads)
        )

    def nearest_by(
        self,
        metric: Callable[..., float],
        queries: NDArray[Any],
        wanted: BoolArray,
        k: int,
        bar: Progress,
    ) -> Neighbours:
        """As `nearest`, under a Python function of two rows. It is called for every pair."""
        values, distances = np.full((2, k, np.count_nonzero(wanted)), np.nan)
        scaled, cell = self.rows * self.factors, 0
        for row in np.flatnonzero(wanted.any(axis=1)):
            bar(cell / values.shape[1])
            query = queries[row] * self.factors
            measured = np.array([metric(query, donor, missing_values=np.nan) for donor in scaled])
            order = np.argsort(measured, kind="stable")[: np.count_nonzero(measured == measured)]
            for column in self.rows.T[wanted[row]]:
                chosen = order[~np.isnan(column[order])][:k]
                values[: len(chosen), cell] = column[chosen]
                distances[: len(chosen), cell] = measured[chosen]
                cell += 1
        return Neighbours(values, distances)


def column_spreads(rows: FloatArray) -> FloatArray:
    """The standard deviation of each column's observed values; 1 where they do not vary."""
    low = np.fmin.reduce(rows)
    ranges = np.fmax.reduce(rows) - low
    varies = ranges > 0
    units, (counts, sums, squares) = np.where(varies, ranges, 1), np.zeros((3, len(low)))
    for chunk in np.array_split(rows, 1 + rows.size // _CELLS_PER_CHUNK):
        shares = (chunk - low) / units  # so that squares can neither overflow nor vanish
        counts += np.count_nonzero(shares == shares, axis=0)
        np.fmax(shares, 0, out=shares)
        sums += shares.sum(axis=0)
        squares += np.square(shares).sum(axis=0)
    counts = counts.clip(min=1)
    return np.where(varies, np.sqrt(squares / counts - (sums / counts) ** 2) * ranges, 1)


def row_blocks(wanted: BoolArray, k: int, bar: Progress) -> Iterator[tuple[slice, Progress]]:
    """Runs of rows whose neighbours take little memory, each with its own stretch of the bar."""
    cells, per_block = np.count_nonzero(wanted), _cells_per_block(k)
    if cells <= per_block:
        if cells:
            yield slice(None), bar
        return
    before = np.count_nonzero(wanted, axis=1)
    np.cumsum(before, out=before)
    starts = np.unique(np.searchsorted(before, range(0, cells, per_block), side="right")).tolist()
    for index, ends in enumerate(pairwise([*starts, None])):
        yield slice(*ends), partial(_advance, bar, index, len(starts))


def _cells_per_block(k: int) -> int:
    """Enough to keep the threads busy, unless that many shortlists would take over 100 MB."""
    return max(1, min(8_000, 3_000_000 // k))


def _advance(bar: Progress, block: int, blocks: int, fraction: float) -> None:
    bar((block + fraction) / blocks)


def custom_weights(weigh: Callable[[FloatArray], Data], distances: FloatArray) -> FloatArray:
    """A user's weights. NaN is no weight, and infinite weights share all of it."""
    weights = as_numbers(weigh(distances.T), "the result of weights").astype(np.float64).T
    if weights.shape != distances.shape:
        raise ValueError(
            f"weights must return the shape it is given, {distances.T.shape}, not {weights.T.shape}"
        )
    weights[np.isnan(weights) | np.isnan(distances)] = 0
    infinite = np.isinf(weights)
    return np.where(infinite.any(axis=0), infinite, weights)


def inverse_distance(distances: FloatArray) -> FloatArray:
    """Weights relative to the nearest donor's. Donors at distance zero share all the weight."""
    nearest = distances[0]
    weights = np.ones_like(distances)
    np.divide(nearest, distances, out=weights, where=distances != nearest)
    return weights


def weighted_mean(values: FloatArray, weights: FloatArray | None) -> FloatArray:
    """NaN for a cell whose donors have no weight at all."""
    found = values == values
    if weights is None:
        counts: NDArray[Any] = found.sum(axis=0)
    else:
        counts = np.add.reduce(weights, axis=0, where=found)
        values = values * weights
    totals: FloatArray = np.add.reduce(values, axis=0, where=found)
    return totals / np.where(counts, counts, np.nan)


def weighted_median(values: FloatArray, weights: FloatArray | None) -> FloatArray:
    """The value with half of the weight on either side, or the middle of two such values."""
    order = np.argsort(values, axis=0)
    weights = np.where(values == values, 1.0 if weights is None else weights, 0.0)
    below = np.take_along_axis(weights, order, axis=0).cumsum(axis=0)
    half, cells = below[-1] / 2, np.arange(values.shape[1])
    low = values[order[(below >= half * (1 - 1e-12)).argmax(axis=0), cells], cells]
    high = values[order[(below > half * (1 + 1e-12)).argmax(axis=0), cells], cells]
    return np.where(half > 0, (low + high) / 2, np.nan)
