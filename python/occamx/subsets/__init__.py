"""Which predictors matter: averages over all subsets of them, and the best subset of each size."""

from typing import TYPE_CHECKING

from occamx._lazy import lazy_exports

if TYPE_CHECKING:
    from occamx.subsets.average import Model, SubsetAverage, Substitutes
    from occamx.subsets.best import BestSubsets, best_subsets
    from occamx.subsets.estimators import SubsetRegressor, SubsetSelector
    from occamx.subsets.predictor import Prediction
    from occamx.subsets.select import select_subsets
    from occamx.subsets.sensitivity import Sensitivity

__all__ = [
    "BestSubsets",
    "Model",
    "Prediction",
    "Sensitivity",
    "SubsetAverage",
    "SubsetRegressor",
    "SubsetSelector",
    "Substitutes",
    "best_subsets",
    "select_subsets",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "average": ["Model", "SubsetAverage", "Substitutes"],
        "best": ["BestSubsets", "best_subsets"],
        "estimators": ["SubsetRegressor", "SubsetSelector"],
        "predictor": ["Prediction"],
        "select": ["select_subsets"],
        "sensitivity": ["Sensitivity"],
    },
)
