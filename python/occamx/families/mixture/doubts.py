"""Reasons to distrust the winner of a sweep."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from occamx.evidence.candidates import Candidate
from occamx.families.mixture.fitting import Problem

_VALUES_PER_PARAMETER = 4
_ROWS_SEARCHED_FOR_HEAPS = 2000
_HEAP_SHARE = 0.1
_HEAP_HEIGHT = 20
"""How many times commoner than a typical value a heap is; also the fewest values to judge by."""


def doubts(
    candidates: Sequence[Candidate], problem: Problem, default_limit: int | None
) -> Iterator[str]:
    """`default_limit` is the most components tried, unless the user chose them."""
    sound = [candidate for candidate in candidates if candidate.status == "ok"]
    if len(sound) < len(candidates) / 2:
        yield (
            f"{len(candidates) - len(sound)} of {len(candidates)} models collapsed: look for too "
            "few rows, coarse rounding, far outliers or collinear columns"
        )
    if not sound:
        return
    best = min(sound, key=lambda candidate: candidate.criterion).model
    if 1 < best.n_components == default_limit:
        yield "the best model has the most components tried: raise `components`"
    if best.n_parameters_ * _VALUES_PER_PARAMETER > problem.sample.size * problem.dims:
        yield (
            f"the best model has {best.n_parameters_} parameters for {problem.sample.size:g} rows, "
            "too few for the criterion to be reliable"
        )
    if best.n_components > 1:
        yield from _heaps(problem)


def _heaps(problem: Problem) -> Iterator[str]:
    """Finely measured columns in which one value, such as a detection limit, is very common."""
    rows = slice(None, None, math.ceil(problem.sample.rows / _ROWS_SEARCHED_FOR_HEAPS))
    weights = None if problem.weights is None else problem.weights[rows]
    for name, column in zip(problem.table.names, problem.table.values[rows].T, strict=True):
        values, codes = np.unique(column, return_inverse=True)
        if not _HEAP_HEIGHT < len(values) < len(column):
            continue
        counts = np.bincount(codes, weights)
        top = counts.argmax()
        if counts[top] > max(_HEAP_SHARE * counts.sum(), _HEAP_HEIGHT * np.median(counts)) > 0:
            yield (
                f"column {name!r} is {values[top]:g} in {counts[top] / counts.sum():.0%} of the "
                "rows: components may be fitting that heap rather than clusters"
            )
