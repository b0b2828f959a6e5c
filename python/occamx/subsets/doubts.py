"""What is wrong with the columns themselves, whichever way their subsets are then searched."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from occamx._native import core
from occamx._types import FloatArray
from occamx.subsets.reduction import Reduction, Rows, triangle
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


def check_columns(rows: Rows, reduction: Reduction, terms: Terms) -> tuple[Terms, list[str]]:
    """The terms without their redundant columns, and flags for constant and collinear ones."""
    flags = list(rows.flags)
    if constant := [repr(terms.features[f]) for f, own in enumerate(terms.columns) if not own]:
        flags.append(f"constant columns are left out of every model: {_list(constant, ', ')}")
    if redundant := _redundant_columns(reduction.matrix, terms):
        listed = _list([repr(rows.encoder.names[j]) for j in sorted(redundant)], ", ")
        flags.append(f"columns collinear with those that always join them get no slope: {listed}")
        columns = tuple(tuple(j for j in own if j not in redundant) for own in terms.columns)
        terms = replace(terms, columns=columns)
    room = max(reduction.max_columns - int(terms.starts[0]), 1)
    if wide := np.flatnonzero(np.diff(terms.starts) > room).tolist():
        listed = _list([repr(terms.features[terms.free[term][0]]) for term in wide], ", ")
        flags.append(f"terms with more columns than the rows allow are in no model: {listed}")
    return terms, flags + _check_collinearity(rows, reduction, terms)


def _redundant_columns(matrix: FloatArray, terms: Terms) -> set[int]:
    """Those that would bar a term from every model although its other columns add something.

    Examples are the last of a full set of dummies, and some of a factor nested in a kept one.
    """
    parents: dict[int, set[int]] = {}
    for child, parent in terms.links:
        parents.setdefault(child, set()).add(parent)
    redundant: set[int] = set()
    for term in np.flatnonzero(np.diff(terms.starts) > 1).tolist():
        ancestors: set[int] = set()
        generation = {term}
        while generation := {parent for t in generation for parent in parents.get(t, ())}:
            ancestors |= generation
        own = terms.columns_of(terms.free[term])
        joined = terms.columns_of(terms.kept, *(terms.free[t] for t in sorted(ancestors))) + own
        found = {joined[j] for j in _reproduced(matrix[:, joined])}.intersection(own)
        if len(found) < len(own):
            redundant |= found
    return redundant


def _reproduced(matrix: FloatArray) -> Iterator[int]:
    """The columns that earlier ones reproduce."""
    rest, start = triangle(matrix), 0
    while rest.shape[1]:
        pivots = np.append(np.diagonal(rest), 0)
        if (first := int(np.argmax(pivots**2 <= core.subsets.COLLINEAR))) == rest.shape[1]:
            return
        yield start + first
        # The factor's rows from here on were turned towards this column's rounding errors.
        rest, start = triangle(rest[first:, first + 1 :]), start + first + 1


def _check_collinearity(rows: Rows, reduction: Reduction, terms: Terms) -> list[str]:
    """Collinear columns that must all be in are refused."""
    names = [repr(rows.encoder.names[j]) for j in terms.order]
    kept = int(terms.starts[0])
    # Where columns outnumber rows they are all collinear, and that is no news.
    wide = len(names) > min(reduction.max_columns, _MOST_CHECKED)
    checked = terms.order[: min(kept, reduction.max_columns)] if wide else terms.order
    dependencies = _dependencies(triangle(reduction.matrix[:, checked]))
    described = [
        f"{names[column]} with {_list([names[j] for j in others], ', ')}"
        for column, others in dependencies
    ]
    if dependencies and dependencies[0][0] < kept:
        raise ValueError(f"keep holds collinear columns: {described[0]}")
    flag = f"models that hold collinear columns are left out: {_list(described, '; ')}"
    return [flag] if described else []


def _dependencies(matrix: FloatArray) -> list[tuple[int, list[int]]]:
    """Each column that earlier ones reproduce, with those that take part."""
    found: list[tuple[int, list[int]]] = []
    for column in islice(_reproduced(matrix), _MOST_NAMED + 1):
        earlier = np.setdiff1d(np.arange(column), [known for known, _ in found])
        weights = np.linalg.lstsq(matrix[:, earlier], matrix[:, column], rcond=None)[0]
        found.append((column, earlier[np.abs(weights) > 1e-5].tolist()))
    return found


def _list(items: list[str], separator: str) -> str:
    return separator.join(items[:_MOST_NAMED] + ["..."] * (len(items) > _MOST_NAMED))
