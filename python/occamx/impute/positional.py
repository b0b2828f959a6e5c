"""Fill each missing cell from the nearest observed cells of its own column."""

from typing import Any

import numpy as np

from occamx._types import Data
from occamx.impute.filler import Filler
from occamx.impute.labelled import fill_labelled


def ring(
    a: Data, *, k: int = 1, axis: int = 0, max_gap: int | None = None, n_jobs: int | None = None
) -> Any:
    """Fill each missing cell with the mean of the `k` nearest observed cells; the ends join.

    For cyclic data, such as hours of a day or angles. Filled cells are never donors, an infinite
    value is observed, and a tie goes to the cell reached going backwards. Time is linear in the
    size, whatever the gaps.

    Args:
        a: A vector, or a matrix or table to fill column by column. It is not modified.
        k: How many donors to average; all that there are, if fewer.
        axis: The axis to search along.
        max_gap: Runs of more missing cells than this are left whole.
        n_jobs: Threads; the default is every usable core.

    Returns:
        A Series or dataframe of the same kind, index and dtypes as `a`, and otherwise an array.
        With `k` > 1 an integer column that has gaps becomes float64. A column with no observed
        value is left as it is, with an OccamWarning.

    >>> ox.impute.ring([None, None, 3, None, None, 6])
    array([6., 3., 3., 3., 6., 6.])
    """
    return _fill(a, Filler(k, max_gap, n_jobs, ends_join=True), axis)


def nearest(
    a: Data,
    *,
    k: int = 1,
    axis: int = 0,
    max_gap: int | None = None,
    times: Data = None,
    n_jobs: int | None = None,
) -> Any:
    """Fill each missing cell with the mean of the `k` nearest observed cells.

    As `ring`, but the ends do not join. `times` gives each cell's position along `axis`, as numbers
    or dates in any order; a tie goes to the earlier time, then to the earlier cell. `max_gap`
    counts cells, with or without times.

    >>> ox.impute.nearest([None, None, 3, None, None, 6])
    array([3., 3., 3., 3., 6., 6.])
    >>> ox.impute.nearest([1, None, 9], times=[0, 9, 10])
    array([1., 9., 9.])
    """
    return _fill(a, Filler(k, max_gap, n_jobs, ends_join=False, times=times), axis)


def _fill(a: Data, filler: Filler, axis: int) -> Any:
    if not isinstance(a, np.ndarray | list | tuple):
        filled = fill_labelled(a, filler, axis)
        if filled is not None:
            return filled
    return filler.fill_numbers(a, axis, "a")
