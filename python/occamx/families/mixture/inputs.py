"""The estimator's arguments. Errors use scikit-learn's words wherever its checks demand them."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils import check_array

from occamx._convert import Table, as_counts, as_numbers, as_table
from occamx._convert.arrays import refuse_where
from occamx._convert.tables import check_width
from occamx._types import Data, IntArray
from occamx.families.mixture.fitting import Problem


def as_rows(
    X: Data, *, vector_ok: bool, names: tuple[str, ...] | None = None, width: int | None = None
) -> Table:
    """`names` and `width` are what the fit saw."""
    try:
        table = as_table(X, "X", columns=names if hasattr(type(X), "columns") else None)
    except TypeError:
        if isinstance(X, np.ndarray):
            check_array(X, ensure_2d=False, ensure_all_finite=False)
        raise
    found = len(table.names)
    if found == 0:
        check_array(table.values)
    if found == 1 and not vector_ok and as_numbers(X, "X").ndim == 1:
        raise ValueError(
            "X is one-dimensional. Reshape your data to rows by columns; only covariance 'E' or "
            "'V' takes a vector"
        )
    if width is not None:
        check_width(found, width, "GaussianMixture")
    return table


def as_labels(init: Data, count: int, problem: Problem) -> IntArray:
    values = as_counts(init, "init", length=problem.sample.rows)
    refuse_where(values >= count, values, f"init must be below n_components ({count})")
    labels = values.astype(np.int64)
    sizes = np.bincount(labels, problem.weights, count)
    if not sizes.all():
        raise ValueError(f"init gives component {sizes.argmin()} no rows")
    return labels


def as_positions(columns: Sequence[int | str], names: list[str]) -> list[int]:
    if isinstance(columns, str | int) or len(columns) not in (1, 2):
        raise ValueError(f"columns must list one or two columns, got {columns!r}")
    known: dict[int | str, int] = {key: j for j, name in enumerate(names) for key in (j, name)}
    for column in columns:
        if column not in known:
            raise ValueError(f"columns has {column!r}, which is no position or name among {names}")
    return [known[column] for column in columns]
