"""The score that candidates are ranked by."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline

from occamx._types import Data, FloatArray
from occamx.ranking.estimators import class_probabilities

_TARGET_UNITS = {
    "neg_mean_squared_error": 2,
    "neg_root_mean_squared_error": 1,
    "neg_mean_absolute_error": 1,
    "neg_median_absolute_error": 1,
    "neg_max_error": 1,
}


@dataclass(frozen=True)
class Scoring:
    """`scorer(fitted, X, y, **params)`. One that `only_predicts` can be given a pipeline's tail."""

    name: str
    scorer: Callable[..., Any]
    only_predicts: bool = True


def choose_scoring(scoring: Any, models: Iterable[Any], y: Any) -> Scoring:
    models = list(models)
    if scoring is None and y is None:
        return Scoring(scoring_name(None), own_score)
    if scoring is None:
        scoring = _default_name(models, y)
    if not (isinstance(scoring, str) or callable(scoring)):
        raise TypeError(f"scoring must be a scorer or the name of one, got {scoring!r}")
    # The defaults skip scikit-learn's checks of y, which cost more than fitting a small model.
    if scoring == "neg_mean_squared_error":
        return Scoring(scoring, _squared_error)
    if scoring == "neg_brier_score" and np.ndim(y) == 1:
        return Scoring(scoring, partial(_brier, classes=np.unique(y)))
    if scoring == "accuracy" and np.ndim(y) == 1 and all(map(is_classifier, models)):
        return Scoring(scoring, _accuracy)
    return Scoring(scoring_name(scoring), check_scoring(None, scoring), only_predicts(scoring))


def own_score(fitted: Any, X: Data, y: Data, **params: Any) -> Any:
    """`fitted.score`; where that is plain R squared or accuracy, without its costly checks of y."""
    method = getattr(type(fitted[-1] if type(fitted) is Pipeline else fitted), "score", None)
    if not params and np.ndim(y) == 1:
        targets = np.asarray(y)
        if method is ClassifierMixin.score:
            return _accuracy(fitted, X, targets)
        if method is RegressorMixin.score and targets.dtype.kind in "iuf" and np.ptp(targets) > 0:
            return 1 + _squared_error(fitted, X, targets) / targets.var(dtype=np.float64)
    return fitted.score(X, y, **params)


def scoring_name(scoring: Any) -> str:
    if scoring is None:
        return "each model's own score"
    return scoring if isinstance(scoring, str) else getattr(scoring, "__name__", repr(scoring))


def only_predicts(scoring: Any) -> bool:
    """scikit-learn's scorers only call the model; a user's own may look into it, or into X."""
    if isinstance(scoring, Mapping):
        return all(map(only_predicts, scoring.values()))
    return not callable(scoring) or type(scoring).__module__.startswith("sklearn.metrics")


def resolution(name: str, y: Any) -> float:
    """The score of predictions that are exact but for rounding; smaller gaps mean nothing."""
    if name not in _TARGET_UNITS or (targets := np.asarray(y)).dtype.kind not in "iuf":
        return 0.0
    error = 1e-13 * float(np.abs(targets).max()) + 1e-10 * float(targets.std())
    return float(error ** _TARGET_UNITS[name])


def _default_name(models: list[Any], y: Any) -> str:
    if not any(map(is_classifier, models)):
        if y.dtype.kind not in "biuf":
            raise TypeError(f"y must hold numbers, as no model is a classifier; got {y.flat[0]!r}")
        return "neg_mean_squared_error"
    if any(map(is_regressor, models)):
        raise ValueError("models has both classifiers and regressors: choose a scoring for them")
    has_probabilities = y.ndim == 1 and all(hasattr(model, "predict_proba") for model in models)
    return "neg_brier_score" if has_probabilities else "accuracy"


def _squared_error(
    fitted: Any, X: Data, y: FloatArray, sample_weight: FloatArray | None = None
) -> float:
    errors = np.asarray(fitted.predict(X), dtype=np.float64).reshape(y.shape) - y
    with np.errstate(over="ignore", invalid="ignore"):
        return -float(np.average(errors**2, axis=0, weights=sample_weight).mean())


def _accuracy(fitted: Any, X: Data, y: Any, sample_weight: FloatArray | None = None) -> float:
    return float(np.average(np.ravel(fitted.predict(X)) == np.asarray(y), weights=sample_weight))


def _brier(
    fitted: Any, X: Data, y: Any, sample_weight: FloatArray | None = None, *, classes: NDArray[Any]
) -> float:
    """Summed over the classes, and by convention halved when there are two."""
    errors = class_probabilities(fitted, X, classes) - (np.asarray(y)[:, np.newaxis] == classes)
    score = -float(np.average((errors**2).sum(axis=1), weights=sample_weight))
    return score / 2 if len(classes) == 2 else score
