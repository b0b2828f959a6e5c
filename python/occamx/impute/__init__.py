"""Fill missing values from their nearest neighbours: in position, in time, or among the rows."""

from typing import TYPE_CHECKING

from occamx._lazy import lazy_exports
from occamx.impute.positional import nearest, ring

__all__ = ["KNNImputer", "choose", "nearest", "ring"]

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, {"choice": ["choose"], "knn": ["KNNImputer"]})
