"""Spares scikit-learn's plain models a dataframe, which they would check and convert at each call.

On a small table that costs more than the fit.
"""

from typing import Any

from numpy.typing import NDArray

from occamx._convert.tables import as_cells
from occamx._types import Data

# Histogram boosting is not here: it reads dtypes, and takes constraints by column name.
_MODULES = {
    "discriminant_analysis",
    "dummy",
    "gaussian_process",
    "kernel_ridge",
    "linear_model",
    "naive_bayes",
    "neighbors",
    "neural_network",
    "svm",
    "tree",
}
_ENSEMBLES = ("RandomForest", "ExtraTrees", "GradientBoosting")


def sees_only_numbers(estimator: Any) -> bool:
    """Whether it is sure to do with a dataframe just what it does with an array of its cells."""
    library, module, *_ = f"{type(estimator).__module__}.".split(".")
    if library != "sklearn" or not hasattr(estimator, "predict"):
        return False
    if module not in _MODULES and not type(estimator).__name__.startswith(_ENSEMBLES):
        return False
    # A function or an estimator among its settings might be handed the table.
    settings = (value for key, value in vars(estimator).items() if not key.endswith("_"))
    return not any(callable(value) or hasattr(value, "get_params") for value in settings)


def frame_cells(X: Data) -> NDArray[Any] | None:
    """The cells of a dense dataframe of numbers; None for anything else."""
    if not hasattr(type(X), "columns") or hasattr(X, "sparse"):
        return None
    try:
        return as_cells(X, "X")
    except TypeError:
        return None
