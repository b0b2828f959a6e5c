"""Three measures of how complex a fitted model is."""

from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from occamx._convert import check_choice, check_int
from occamx._runtime import kernel_seed
from occamx._types import Data, RandomState
from occamx.ranking.measures.counts import size_of
from occamx.ranking.measures.dof import dof_draws
from occamx.ranking.plain import frame_cells, sees_only_numbers
from occamx.ranking.rows import as_labels, as_rows, column_names, count_rows

MEASURES = ("parameters", "dof", "bits")
_MAX_REFITS = 10_000


class Estimate(float):
    """A number with a standard error, which is 0 if it came from a closed form."""

    error: float

    def __new__(cls, value: float, error: float = 0.0) -> Self:
        estimate = super().__new__(cls, value)
        estimate.error = error
        return estimate


def complexity(
    fitted: Any,
    X: Data = None,
    y: Data = None,
    *,
    measure: str = "parameters",
    refits: int = 20,
    random_state: RandomState = 0,
) -> float:
    """How complex a fitted model is.

    Args:
        fitted: a fitted estimator of scikit-learn, occamx, XGBoost or LightGBM. Any other can say
            how many numbers it learned in an attribute `n_parameters_`.
        X, y: the data that it was fitted on; only "dof" needs them.
        measure: "parameters" counts the learned numbers needed to predict. "bits" is the length
            of a code for them, as `ox.pac` takes it. "dof" gives the effective degrees of freedom
            of any regressor or classifier, as a float with a standard `.error`.
        refits: where "dof" has no closed form, how often to refit on perturbed targets; up to
            10,000.
        random_state: seeds those perturbations.

    >>> from sklearn.linear_model import Ridge
    >>> X, y = np.random.default_rng(0).normal(size=(50, 9)), np.arange(50)
    >>> ridge = Ridge(alpha=1000).fit(X, y)
    >>> ox.complexity(ridge), round(ox.complexity(ridge, X, y, measure="dof"), 1)
    (10, 1.4)
    """
    check_choice(measure, "measure", MEASURES)
    if hasattr(fitted, "__sklearn_tags__"):
        check_is_fitted(fitted)
    if measure != "dof":
        size = size_of(fitted)
        return size.numbers if measure == "parameters" else size.bits
    if X is None or y is None:
        raise ValueError('measure="dof" needs the X and y that the model was fitted on')
    X = _as_fitted_on(fitted, X)
    if (
        sees_only_numbers(fitted)
        and column_names(X) == _names(fitted)
        and (cells := frame_cells(X)) is not None
    ):
        fitted, X = copy(fitted), cells
        del fitted.feature_names_in_
    y = as_labels(y, "y", count_rows(X))
    refits = check_int(refits, "refits", minimum=3, maximum=_MAX_REFITS)
    draws = dof_draws(fitted, X, y, refits, kernel_seed(random_state))
    if len(draws) == 1:
        return Estimate(draws[0])
    return Estimate(draws.mean(), float(draws.std(ddof=1) / np.sqrt(refits)))


def _names(fitted: Any) -> tuple[str, ...]:
    return tuple(getattr(fitted, "feature_names_in_", ()))


def _as_fitted_on(fitted: Any, X: Data) -> Data:
    """The closed forms read X beside the coefficients, where no estimator checks its columns."""
    names = _names(fitted)
    # LightGBM renames columns, so other names are left to the estimator.
    same_names = bool(names) and set(names) == set(column_names(X) or ())
    X = as_rows(X, "X", columns=names if same_names else None)
    width = getattr(fitted, "n_features_in_", None)
    if width and getattr(X, "shape", ())[1:2] not in ((), (width,)):
        raise ValueError(f"X has {X.shape[1]} columns, but the model was fitted on {width}")
    return X
