"""Fill missing values from their nearest neighbours: in position, in time, or among the rows."""

from typing import TYPE_CHECKING

from occamx._lazy import lazy_exports
from occamx.impute.positional import nearest, ring

__all__ = ["KNNImputer", "choose", "nearest", "ring"]

if TYPE_CHECKING:
    from occamx.impute.choice import choose
    from occamx.impute.knn import KNNImputer
else:
    __getattr__, __dir__ = lazy_exports(__name__, {"choice": ["choose"], "knn": ["KNNImputer"]})
