"""An orthonormal stand-in for columns that are collinear, or nearly so.

The solver's normal equations square the condition number; a QR factorisation does not.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from occamx._types import BoolArray, FloatArray
from occamx._waiting import interruptibly
from occamx.families.glm.problem import Problem

_CELLS_PER_BLOCK = 1 << 18
_ALIASED = 1e-9
_ROUNDING = 8 * np.finfo(float).eps


class Orthonormal(NamedTuple):
    problem: Problem
    to_original: FloatArray
    """Turns the stand-in's parameters into those of the original problem."""
    aliased: BoolArray
    """The columns that earlier ones explain; their slopes are zero."""


def orthonormalise(problem: Problem) -> Orthonormal:
    layout, units = problem.layout, problem.units
    noise = _ROUNDING * (1 + np.abs(units.centre) / units.scale)
    basis, aliased = _independent_basis(_triangle(problem), noise)
    columns = np.empty((len(problem.X), basis.shape[1]))
    for rows, block in _standardised(problem):
        columns[rows] = product(block, basis)
    inner = problem.with_columns(columns)

    carry = np.zeros((layout.size, inner.layout.size))
    for old, new in zip(layout.slopes, inner.layout.slopes, strict=True):
        carry[np.ix_(old, new)] = basis / inner.units.scale
    others = (np.setdiff1d(np.arange(each.size), each.slopes) for each in (layout, inner.layout))
    carry[tuple(others)] = 1
    # Both sets of columns agree on where the means are.
    to_means = inner.layout.move_origin(
        np.eye(inner.layout.size), -inner.units.centre / inner.units.scale
    )
    return Orthonormal(inner, layout.move_origin(product(carry, to_means), -units.mean), aliased)


def product(left: FloatArray, right: FloatArray) -> FloatArray:
    return interruptibly(len(right), lambda: left @ right)


def _standardised(problem: Problem) -> Iterator[tuple[slice, FloatArray]]:
    centre, scale, mean, _ = problem.units
    step = max(4 * len(scale), _CELLS_PER_BLOCK // len(scale))
    for start in range(0, len(problem.X), step):
        rows = slice(start, start + step)
        yield rows, (problem.X[rows] - centre) / scale - mean


def _triangle(problem: Problem) -> FloatArray:
    """R of the weighted, standardised columns, scaled so that each has length 1."""
    triangle: FloatArray = np.empty((0, problem.layout.columns))
    for rows, block in _standardised(problem):
        if len(problem.weights):
            block *= np.sqrt(problem.weights[rows, np.newaxis])
        reduce = partial(np.linalg.qr, np.vstack([triangle, block]), mode="r")
        triangle = np.asarray(interruptibly(problem.layout.columns, reduce))
    scaled: FloatArray = triangle / np.sqrt(problem.total_weight)
    return scaled


def _independent_basis(triangle: FloatArray, noise: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Gram-Schmidt in the user's order, so that of two collinear columns the later one goes."""
    height, width = triangle.shape
    directions, basis = np.zeros((height, height)), np.zeros((height, width))
    aliased = np.ones(width, dtype=bool)
    rank = 0
    for j in range(width):
        residual, recipe = triangle[:, j].copy(), np.eye(1, width, j)[0]
        for _ in range(2):  # the second round removes what rounding left
            overlap = directions[:rank] @ residual
            residual -= overlap @ directions[:rank]
            recipe -= overlap @ basis[:rank]
        length = np.linalg.norm(residual)
        if length > max(_ALIASED, np.abs(recipe) @ noise):
            directions[rank], basis[rank] = residual / length, recipe / length
            aliased[j] = False
            rank += 1
    return basis[:rank].T, aliased
