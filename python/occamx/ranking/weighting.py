"""Which estimators and scorers can use sample weights, and under what name."""

from collections.abc import Hashable, Mapping
from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from occamx._types import FloatArray
from occamx._warnings import quietly

# scikit-learn's meta-estimators, by what their `fit` does with weights when routing is off.
_FORWARDING = {"BaseSearchCV", "TransformedTargetRegressor", "RegressorChain"}
_COMMITTEES = {"VotingClassifier", "VotingRegressor", "StackingClassifier", "StackingRegressor"}
_RESAMPLING = {"BaggingClassifier", "BaggingRegressor", "AdaBoostRegressor"}


def weight_params(
    estimators: Mapping[Hashable, Any], weights: FloatArray | None
) -> tuple[dict[Hashable, dict[str, Any]], list[str]]:
    """Each candidate's arguments for `fit`, and a flag for those that have no use for weights."""
    if weights is None:
        return {}, []
    keys = {name: _weight_parameter(estimator) for name, estimator in estimators.items()}
    params = {name: {key: weights} for name, key in keys.items() if key}
    unweighted = [name for name in keys if name not in params]
    flag = f"{unweighted} take no sample_weight, so only their scores are weighted"
    return params, [flag] if unweighted else []


def scorer_takes_weights(scorer: Any) -> bool:
    if not type(scorer).__module__.startswith("sklearn.metrics"):
        return _takes_weights(scorer)
    # These accept any argument and hide their metric, so only a call can tell.
    X, y = np.eye(2), np.arange(2)
    try:
        with quietly():
            scorer(LogisticRegression().fit(X, y), X, y, sample_weight=np.ones(2))
    except Exception as error:
        return not (isinstance(error, TypeError) and "sample_weight" in str(error))
    return True


def _weight_parameter(estimator: Any) -> str | None:
    """The name under which `fit` takes sample weights, or None if it does not."""
    if get_config()["enable_metadata_routing"] or not (members := _members(estimator)):
        return "sample_weight" if _takes_weights(estimator.fit) else None
    keys = [_weight_parameter(member) for member in members]
    if isinstance(estimator, Pipeline):
        return keys[0] and f"{estimator.steps[-1][0]}__{keys[0]}"
    kinds = {kind.__name__ for kind in type(estimator).__mro__}
    if kinds & _FORWARDING:
        return keys[0]
    accepts = kinds & _COMMITTEES or "sample_weight" in signature(estimator.fit).parameters
    usable = kinds & _RESAMPLING or set(keys) == {"sample_weight"}
    return "sample_weight" if accepts and usable else None


def _members(estimator: Any) -> list[Any]:
    """The estimators to which one of scikit-learn's would hand its weights."""
    if isinstance(estimator, Pipeline):
        return [estimator.steps[-1][1]]
    if not type(estimator).__module__.startswith(("sklearn.", "occamx.")):
        return []
    settings = estimator.get_params(deep=False)
    members = [settings.get(key) for key in ("estimator", "regressor", "final_estimator")]
    members += [member for _, member in settings.get("estimators", ())]
    return [member for member in members if hasattr(member, "fit")]


def _takes_weights(function: Any) -> bool:
    parameters = signature(function).parameters
    return "sample_weight" in parameters or any(
        parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values()
    )
