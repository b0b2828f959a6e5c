"""Checks the data, and reduces its rows to a small matrix that is free of units and offsets."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from occamx._convert import as_counts, as_vector, as_weights
from occamx._convert.design import Design, Encoder, as_design
from occamx._convert.factors import as_factor
from occamx._native import core
from occamx._runtime import workers
from occamx._types import BoolArray, Data, FloatArray, IntArray

MAX_COLUMNS = 20_000
_EPSILON = float(np.finfo(np.float64).eps)
_FINEST_FIT = 1e-24
_CELLS_PER_CHUNK = 1 << 18
_TILE = 1024
GRAM_PRECISION = 1e-13
"""The least RSS / TSS that subtracting from a Gram matrix resolves."""


@dataclass(frozen=True)
class Rows:
    """The rows that have weight. The arrays may share memory with the user's."""

    x: FloatArray
    y: FloatArray
    weights: FloatArray
    """Empty if all are 1."""
    encoder: Encoder
    classes: tuple[object, ...] | None
    flags: tuple[str, ...]

    @cached_property
    def count(self) -> float:
        return float(self.weights.sum()) if self.weights.size else float(len(self.y))


@dataclass(frozen=True)
class Reduction:
    """Each array has an entry for each column of the design, and a last one for the target."""

    matrix: FloatArray
    """Has the same inner products as the weighted columns (x - means) / lengths."""
    means: FloatArray
    lengths: FloatArray
    constant: BoolArray
    rows: float
    max_columns: int
    """The most slopes that leave the residual a degree of freedom."""
    least_unexplained: float
    """Any smaller RSS / TSS is an exact fit, as far as the rounding of the data can tell."""

    def columns(self, order: IntArray) -> FloatArray:
        """Some columns of the matrix, and the target."""
        return self.matrix.take(np.append(order, -1), axis=1)


def read_rows(X: Data, y: Data, sample_weight: Data, family: str) -> Rows:
    design = X if isinstance(X, Design) else as_design(X, "X", weights=sample_weight)
    count, width = design.values.shape
    if not design.encoder.sources:
        raise ValueError("X has no columns")
    if width > MAX_COLUMNS:
        raise ValueError(f"X has {width:,} columns, but the limit is {MAX_COLUMNS:,}")
    classes = None
    if family == "binomial":
        factor = as_factor(y, "y")
        if len(classes := factor.levels) != 2:
            raise ValueError(f"the binomial family needs 2 classes in y, but it has {len(classes)}")
        y = factor.codes
    target = (as_counts if family == "poisson" else as_vector)(y, "y", length=count)
    x, weights = design.values, as_weights(sample_weight, count)
    if weights is None:
        weights = np.empty(0)
    elif not (used := weights > 0).all():
        x, target, weights = x[used], target[used], weights[used]
    rows = Rows(x, target, weights, design.encoder, classes, design.flags)
    if not 3 - 1e-9 <= rows.count < 1e15:
        raise ValueError(
            f"sample_weight counts rows, so its sum must be from 3 to 1e15, but is {rows.count:g}"
            if weights.size
            else f"at least 3 rows are needed, but X has {count} sample(s)"
        )
    return rows


def reduce_rows(rows: Rows, n_jobs: int | None, most_rotated: int = 500) -> Reduction:
    """Tables of more than `most_rotated` columns keep their rows, for BLAS to multiply."""
    threads = workers(n_jobs)
    lows, highs = np.column_stack(
        [core.subsets.ranges(rows.x, threads), [rows.y.min(), rows.y.max()]]
    )
    centres, reaches = lows / 2 + highs / 2, highs / 2 - lows / 2
    constant = reaches <= np.maximum(_EPSILON * np.abs(centres), 1e-300)
    if constant[-1]:
        raise ValueError(f"y is constant ({rows.y[0]:g}), so there is nothing to explain")
    reaches[constant] = np.inf
    if rows.x.shape[1] <= most_rotated:
        r = core.subsets.triangle(rows.x, rows.y, rows.weights, centres, reaches, threads)
        shifts, matrix = r[0, 1:] / r[0, 0], r[1:, 1:]
    else:
        shifts, matrix = _centre(rows, centres, reaches)
    reaches[constant] = 1
    norms = np.where(constant, 1.0, np.sqrt(np.einsum("ij,ij->j", matrix, matrix)))
    matrix /= norms
    offsets = np.where(constant, 0, np.abs(centres) / reaches + 1) * np.sqrt(rows.count) / norms
    return Reduction(
        matrix=matrix,
        means=centres + shifts * reaches,
        lengths=norms * reaches,
        constant=constant,
        rows=rows.count,
        max_columns=_max_columns(rows),
        least_unexplained=min(
            max((2 * _EPSILON * offsets.max()) ** 2, _FINEST_FIT), GRAM_PRECISION
        ),
    )


def triangle(matrix: FloatArray) -> FloatArray:
    """The R of its QR factorisation. That of a tall matrix can take long, so it must see Ctrl-C."""
    if len(matrix) < matrix.shape[1]:
        return np.asarray(np.linalg.qr(matrix, mode="r"))
    return core.linear.qr(matrix, workers(1))


def gram_matrix(matrix: FloatArray) -> FloatArray:
    """matrix' matrix, in tiles that BLAS finishes soon enough for Ctrl-C."""
    runs, strips = ([slice(i, i + _TILE) for i in range(0, n, _TILE)] for n in matrix.shape)
    gram = np.zeros((matrix.shape[1],) * 2)
    for one, other in combinations_with_replacement(strips, 2):
        for run in runs:
            gram[one, other] += matrix[run, one].T @ matrix[run, other]
        gram[other, one] = gram[one, other].T
    return gram


def _max_columns(rows: Rows) -> int:
    """Where columns outnumber the distinct rows, repeats do not stop them from fitting anything."""
    most, width = int(rows.count * (1 + 1e-12)) - 2, rows.x.shape[1]
    if len(set(rows.y[: 2 * width + 2].tolist())) > min(width, most + 1):
        return most
    distinct: set[bytes] = set()
    start, step = 0, 4 * width
    while start < len(rows.y):
        table = np.column_stack([rows.x[start : start + step], rows.y[start : start + step]])
        distinct.update(np.ascontiguousarray(table).view(f"V{8 * width + 8}").ravel().tolist())
        if len(distinct) > width:
            return most
        start, step = start + step, 1 + _CELLS_PER_CHUNK // width
    return min(most, max(len(distinct) - 2, 1))


def _centre(rows: Rows, centres: FloatArray, reaches: FloatArray) -> tuple[FloatArray, FloatArray]:
    matrix = np.column_stack([rows.x, rows.y])
    matrix -= centres
    matrix /= reaches
    shifts = np.average(matrix, axis=0, weights=rows.weights if rows.weights.size else None)
    matrix -= shifts
    if rows.weights.size:
        matrix *= np.sqrt(rows.weights)[:, np.newaxis]
    return shifts, matrix
