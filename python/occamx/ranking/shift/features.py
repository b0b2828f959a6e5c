"""A few orthonormal functions of each pooled column, whose means describe its distribution.

They depend on ranks alone, so no unit, offset or outlier matters.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from occamx._types import FloatArray, IntArray

_MAX_CATEGORIES = 30
_MAX_VALUES = 1024


@dataclass(frozen=True)
class Features:
    """For each column, a code for each row and whether codes are ordered; and features by code."""

    codes: Sequence[tuple[NDArray[Any], bool]]
    tables: Sequence[FloatArray]

    @classmethod
    def of(cls, columns: Sequence[NDArray[Any]]) -> "Features":
        codes, tables = [], []
        for column in columns:
            ordered = column.dtype.kind == "f"
            values, basis = _numbers(column) if ordered else _categories(column)
            codes.append((values.astype(np.int16), ordered))
            tables.append(_orthonormal(basis, np.bincount(values, minlength=len(basis))))
        return cls(codes, tables)

    @property
    def rows(self) -> int:
        return len(self.codes[0][0])

    def of_column(self, column: int, rows: IntArray) -> FloatArray:
        return self.tables[column].take(self.codes[column][0][rows], axis=0)

    def leading(self, rows: IntArray) -> FloatArray:
        """Rows by columns: the first feature of each, which for numbers is the normal score."""
        firsts = [
            table[:, 0].take(codes[rows]) if table.size else np.zeros(len(rows))
            for (codes, _), table in zip(self.codes, self.tables, strict=True)
        ]
        return np.array(firsts).T


def _numbers(column: FloatArray) -> tuple[IntArray, FloatArray]:
    """Level, spread, skew and tails, and whether the value is missing (the last code)."""
    values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    seen = ~np.isnan(values)
    if len(values) > _MAX_VALUES:  # neighbouring values share a code
        below = counts.cumsum() - counts
        slots = np.where(seen, below * _MAX_VALUES // len(column), _MAX_VALUES)
        kept, merged = np.unique(slots, return_inverse=True)
        codes, counts, seen = merged[codes], np.bincount(merged, counts), kept < _MAX_VALUES
    basis = np.zeros((len(counts), 5))
    basis[~seen, -1] = 1
    shares = (counts[seen].cumsum() - counts[seen] / 2) / max(counts[seen].sum(), 1)
    score, centred = ndtri(shares), 2 * shares - 1
    basis[seen, :-1] = np.column_stack([score, score**2, centred**3, centred**4])
    return codes, basis


def _categories(column: NDArray[Any]) -> tuple[IntArray, FloatArray]:
    """An indicator for each of the commonest; the rest are dealt into as many shared ones."""
    _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    place = np.argsort(np.argsort(-counts, kind="stable"))
    slots = np.where(place < _MAX_CATEGORIES, place, _MAX_CATEGORIES + place % _MAX_CATEGORIES)
    return slots[codes], np.eye(slots.max() + 1)


def _orthonormal(basis: FloatArray, counts: IntArray) -> FloatArray:
    """Gram-Schmidt over the rows that the counts stand for, leaving out what adds nothing."""
    shares = counts / counts.sum()
    kept = np.ones((len(basis), 1))
    for feature in basis.T:
        rest = feature - kept @ ((shares * feature) @ kept)
        if (spread := np.sqrt(shares @ rest**2)) > 1e-7:
            kept = np.column_stack([kept, rest / spread])
    return np.ascontiguousarray(kept[:, 1:])
