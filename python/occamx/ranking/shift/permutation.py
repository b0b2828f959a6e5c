"""A permutation test of equal feature means, corrected over columns by Westfall and Young's steps.

Rows are first summed in random batches of one size. Without a shift those batches can be
exchanged just as rows can, so the test stays exact while its cost stops growing with the rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from occamx._types import FloatArray, IntArray
from occamx.ranking.shift.features import Features

_BATCHES = 250  # in the smaller table, and up to twice that
_MAX_IMBALANCE = 20  # more rows than this for each of the smaller table's add no power
_MAX_PAIRS = 2000
_NAMED_PAIRS = 10
_ROUNDING = 1 + 1e-9


@dataclass(frozen=True)
class Test:
    """Corrected p-values. `pairs` holds the columns whose dependence changed most."""

    p_values: FloatArray
    dependence_p_value: float
    pairs: IntArray


def permutation_test(
    features: Features, old_rows: int, resamples: int, rng: np.random.Generator
) -> Test:
    batches, chosen = _batches(old_rows, features.rows, rng)
    rows, size = batches.ravel(), batches.shape[1]
    picks = _selections(len(batches), chosen, resamples, rng)

    def squared_z(sums: FloatArray, spread: FloatArray | float = 1.0) -> FloatArray:
        """Selections by features; the first selection is the real one."""
        variance = size * spread * chosen * (1 - chosen / len(batches))
        return np.asarray((picks @ (sums - sums.mean(axis=0))) ** 2 / variance)

    tails = np.ones((resamples + 1, len(features.tables) + 1))
    for column, table in enumerate(features.tables):
        if count := table.shape[1]:
            sums = features.of_column(column, rows).reshape(-1, size, count).sum(axis=1)
            tails[:, column] = chdtrc(count, squared_z(sums).sum(axis=1))

    pairs = _pairs(features, rng)
    if len(pairs):
        z2 = squared_z(*_product_sums(features.leading(rows), pairs, size))
        largest = z2.max(axis=1)
        tails[:, -1] = len(pairs) * chdtrc(1, largest)
        strongest = np.argsort(-z2[0])[:_NAMED_PAIRS]
        pairs = pairs[strongest[z2[0, strongest] >= min(largest[0], np.quantile(largest, 0.99))]]
    p_values = _step_down(tails)
    return Test(p_values[:-1], float(p_values[-1]), pairs)


def _batches(old_rows: int, rows: int, rng: np.random.Generator) -> tuple[IntArray, int]:
    """Batches by rows, those of the smaller table first, and how many those are."""
    parts = rng.permutation(old_rows), old_rows + rng.permutation(rows - old_rows)
    small, large = sorted(parts, key=len)
    size = max(1, len(small) // _BATCHES)
    large = large[: _MAX_IMBALANCE * max(len(small), _BATCHES)]
    whole = [part[: len(part) // size * size].reshape(-1, size) for part in (small, large)]
    return np.concatenate(whole), len(whole[0])


def _selections(
    batches: int, chosen: int, resamples: int, rng: np.random.Generator
) -> sparse.csr_array:
    """A row of ones and zeros for the real division of the batches, then for each random one."""
    random = [rng.choice(batches, chosen, replace=False, shuffle=False) for _ in range(resamples)]
    members = np.concatenate([np.arange(chosen), *random])
    starts = np.arange(resamples + 2) * chosen
    picks = sparse.csr_array((np.ones(len(members)), members, starts), (resamples + 1, batches))
    return picks.toarray() if batches < 8 * chosen else picks


def _pairs(features: Features, rng: np.random.Generator) -> IntArray:
    varying = np.flatnonzero([table.size for table in features.tables])
    if len(varying) * (len(varying) - 1) // 2 <= _MAX_PAIRS:
        return np.asarray(varying[np.column_stack(np.triu_indices(len(varying), 1))])
    pairs = np.unique(np.sort(rng.choice(varying, (_MAX_PAIRS, 2))), axis=0)
    return np.asarray(pairs[pairs[:, 0] != pairs[:, 1]])


def _product_sums(leading: FloatArray, pairs: IntArray, size: int) -> tuple[FloatArray, FloatArray]:
    """The batch sums of each pair's product, and the variance of that product over the rows."""
    batched = np.ascontiguousarray(leading.T).reshape(leading.shape[1], -1, size)
    sums, squares = np.empty((len(pairs), batched.shape[1])), np.empty(len(pairs))
    for index, (first, second) in enumerate(pairs):
        product = batched[first] * batched[second]
        sums[index], squares[index] = product.sum(axis=1), np.einsum("ij,ij", product, product)
    variance = squares / len(leading) - (sums.sum(axis=1) / len(leading)) ** 2
    return sums.T, np.maximum(variance, 1e-12)


def _step_down(tails: FloatArray) -> FloatArray:
    """Each observed tail against the least, in a permutation, of itself and all weaker ones."""
    order = np.argsort(-tails[0], kind="stable")
    least = np.minimum.accumulate(tails[:, order], axis=1)
    shares = np.mean(least <= tails[0, order] * _ROUNDING, axis=0)
    p_values = np.empty(len(order))
    p_values[order] = np.maximum.accumulate(shares[::-1])[::-1]
    return p_values
