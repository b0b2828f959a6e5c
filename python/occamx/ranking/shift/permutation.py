"""A permutation test of equal feature means, in each column and in products of two.

Rows are first summed in random batches of one size. Without a shift those batches can be
exchanged just as rows can, so the test stays exact while its cost stops growing with the rows.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from occamx._native import core
from occamx._runtime import kernel_seed
from occamx._types import FloatArray, IntArray

_BATCHES = 250  # in the smaller table, and up to twice that
_MAX_IMBALANCE = 20  # more rows than this for each of the smaller table's add no power
_MAX_PAIRS = 2000
_NAMED_PAIRS = 10


@dataclass(frozen=True)
class Test:
    """Corrected p-values. `pairs` holds the columns whose dependence changed most."""

    p_values: FloatArray
    dependence_p_value: float
    pairs: IntArray


def permutation_test(
    features: core.shift.Features,
    old_rows: int,
    resamples: int,
    rng: np.random.Generator,
    workers: core.Workers,
) -> Test:
    batches, chosen = _batches(old_rows, features.rows, rng)
    pairs = _pairs(np.flatnonzero(features.widths), rng)
    p_values, by_pair, largest = features.permute(
        batches, chosen, pairs, resamples, kernel_seed(rng), workers
    )
    strongest = np.argsort(-by_pair)[:_NAMED_PAIRS]
    rare = np.sort(largest)[int(0.99 * resamples)]
    pairs = pairs[strongest[by_pair[strongest] >= min(largest[0], rare)]]
    return Test(p_values[:-1], float(p_values[-1]), pairs)


def _batches(old_rows: int, rows: int, rng: np.random.Generator) -> tuple[IntArray, int]:
    """A column of rows for each batch, those of the smaller table first, and how many those are."""
    small, large = sorted([(old_rows, 0), (rows - old_rows, old_rows)])
    size = max(1, small[0] // _BATCHES)
    most = _MAX_IMBALANCE * max(small[0], _BATCHES)
    parts = [
        start + rng.choice(count, (size, min(count, most) // size), replace=False)
        for count, start in (small, large)
    ]
    return np.hstack(parts), parts[0].shape[1]


def _pairs(varying: IntArray, rng: np.random.Generator) -> IntArray:
    if len(varying) * (len(varying) - 1) // 2 <= _MAX_PAIRS:
        return np.ascontiguousarray(varying[np.argwhere(varying[:, np.newaxis] < varying)])
    pairs = np.unique(np.sort(rng.choice(varying, (_MAX_PAIRS, 2))), axis=0)
    return np.ascontiguousarray(pairs[pairs[:, 0] != pairs[:, 1]])
