"""Class labels to codes, in the order that the model needs."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from occamx._convert.factors import Factor, as_factor
from occamx._types import Data, FloatArray, IntArray

_MAX_CLASSES = 4000


class Classes(NamedTuple):
    levels: tuple[Any, ...]
    codes: IntArray
    """A row of zero weight may have a label that is no level; its code is then past the last."""
    flags: tuple[str, ...]


def read_labels(y: Data, rows: int) -> Factor:
    factor = as_factor(y, "y", max_levels=_MAX_CLASSES)
    if len(factor.codes) != rows:
        raise ValueError(f"y has {len(factor.codes)} values, but {rows} were expected")
    return factor


def arrange_classes(
    factor: Factor, weights: FloatArray | None, levels: Data, *, ordinal: bool
) -> Classes:
    declared = factor.order if ordinal else None
    if levels is not None:
        declared = _read_levels(levels)
        factor.check_within(declared, "y")
    elif declared is None:
        _refuse_continuous(factor.levels)

    used = factor.levels
    if weights is not None:
        totals = np.bincount(factor.codes, weights)
        used = tuple(level for level, total in zip(used, totals, strict=True) if total > 0)
    if len(used) < 2:
        raise ValueError(f"y must have at least two classes, but has one class: {used[0]!r}")

    flags: tuple[str, ...] = ()
    if declared is not None:
        rank = {level: index for index, level in enumerate(declared)}
        used = tuple(sorted(used, key=rank.__getitem__))
        if unused := sorted(rank.keys() - set(used), key=rank.__getitem__):
            flags = (f"unused levels: {', '.join(map(repr, unused))} dropped, as y has none",)
    elif ordinal and len(used) > 2:
        used = _natural_order(used)
    weightless = tuple(set(factor.levels) - set(used))
    return Classes(used, factor.recode(used + weightless, "y"), flags)


def _read_levels(levels: Data) -> tuple[Any, ...]:
    if isinstance(levels, str | set | frozenset) or not np.iterable(levels):
        raise TypeError(f"levels must list the classes in order, got {levels!r}")
    listed = tuple(levels.tolist() if isinstance(levels, np.ndarray) else levels)
    if len(set(listed)) < len(listed):
        raise ValueError(f"levels must not repeat a class, got {list(listed)}")
    return listed


def _refuse_continuous(labels: tuple[Any, ...]) -> None:
    for label in labels:
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(
                f"Unknown label type: y holds {label}, so it looks continuous. "
                "Use GLMRegressor, or pass levels if these are classes"
            )


def _natural_order(labels: tuple[Any, ...]) -> tuple[Any, ...]:
    if not all(isinstance(label, Real) for label in labels):
        raise ValueError(
            f"the labels of y have no order of their own: pass levels, with {list(labels[:10])} "
            "arranged from lowest to highest, or make y an ordered categorical"
        )
    return tuple(sorted(labels))
