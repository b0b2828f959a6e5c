"""The labels of pandas columns and of tables, so that values meet by name and not by position."""

from __future__ import annotations

from typing import Any

from occamx._convert.tables import column_labels
from occamx._types import Data

Labels = list[Any] | None


def row_labels(data: Data) -> Labels:
    index: Any = getattr(data, "index", None)
    return index.tolist() if hasattr(index, "tolist") else None


def name_of(column: Data, default: str) -> str:
    """Of a series, or of a table of one column."""
    name = (column_labels(column) or [getattr(column, "name", None)])[0]
    return name if isinstance(name, str) and name else default


def are_positions(labels: Labels) -> bool:
    """Whether they are absent, or only the 0, 1, 2, ... that pandas gives by default."""
    return labels is None or labels == list(range(len(labels)))


def order_of(own: Labels, wanted: Labels, name: str, other: str) -> list[int] | slice:
    """The index that puts values labelled `own` in the order of `wanted`."""
    if own is None or wanted is None or own == wanted:
        return slice(None)
    positions, known = {label: position for position, label in enumerate(own)}, set(wanted)
    if positions.keys() == known and len(own) == len(wanted) == len(known):
        return [positions[label] for label in wanted]
    if are_positions(own) or are_positions(wanted):
        return slice(None)
    odd = [label for label in own + wanted if (label in positions) != (label in known)]
    cause = f"only one of them has {odd[:5]}" if odd else "some are repeated"
    raise ValueError(f"the labels of {name} do not match those of {other}: {cause}")
