"""What is wrong with the columns themselves, whichever way their subsets are then searched."""

import numpy as np

from occamx._native import core
from occamx._types import FloatArray
from occamx.subsets.reduction import Reduction, Rows
from occamx.subsets.terms import Terms

_MOST_NAMED = 5
_MOST_CHECKED = 500

EXACT_FIT = (
    "the best model fits y exactly, so the evidence for it is limited only by rounding; "
    "is y computed from these columns?"
)
SATURATED = (
    "the best model has as many columns as the rows allow, so it may only be fitting noise; "
    "set max_size"
)


def check_columns(rows: Rows, reduction: Reduction, terms: Terms) -> list[str]:
    """Flags constant and collinear columns, and refuses collinear ones that must all be in."""
    flags = list(rows.flags)
    if constant := [repr(terms.features[f]) for f, own in enumerate(terms.columns) if not own]:
        flags.append(f"constant columns are left out of every model: {_list(constant, ', ')}")
    names = [repr(rows.encoder.names[j]) for j in terms.order]
    kept = int(terms.starts[0])
    # Where columns outnumber rows they are all collinear, and that is no news.
    wide = len(names) > min(reduction.max_columns, _MOST_CHECKED)
    checked = terms.order[: min(kept, reduction.max_columns)] if wide else terms.order
    dependencies = _dependencies(reduction.matrix[:, checked])
    described = [
        f"{names[column]} with {_list([names[j] for j in others], ', ')}"
        for column, others in dependencies
    ]
    if dependencies and dependencies[0][0] < kept:
        raise ValueError(f"keep holds collinear columns: {described[0]}")
    if described:
        flags.append(f"models that hold collinear columns are left out: {_list(described, '; ')}")
    return flags


def _dependencies(matrix: FloatArray) -> list[tuple[int, list[int]]]:
    """Each column that earlier ones reproduce, with those that take part."""
    if matrix.shape[1] == 0:
        return []
    r = np.asarray(np.linalg.qr(matrix, mode="r"))
    suspects = np.flatnonzero(np.diagonal(r) ** 2 <= core.subsets.COLLINEAR)
    found: list[tuple[int, list[int]]] = []
    for column in suspects[: 2 * _MOST_NAMED].tolist():
        earlier = np.setdiff1d(np.arange(column), [known for known, _ in found])
        weights = np.linalg.lstsq(r[:, earlier], r[:, column], rcond=None)[0]
        if np.sum((r[:, earlier] @ weights - r[:, column]) ** 2) <= core.subsets.COLLINEAR:
            found.append((column, earlier[np.abs(weights) > 1e-5].tolist()))
    return found


def _list(items: list[str], separator: str) -> str:
    return separator.join(items[:_MOST_NAMED] + ["..."] * (len(items) > _MOST_NAMED))
