from typing import Any

from numpy.typing import NDArray

from occamx._types import IntArray

def of_objects(labels: NDArray[Any], /) -> tuple[IntArray, list[Any]]:
    """Each row's code, and the distinct labels in the order of their first appearance."""

def of_arrow(stream: object, /) -> tuple[IntArray, list[Any]] | None:
    """The same, with -1 for a null; None unless the column holds text, or a dictionary of it."""
