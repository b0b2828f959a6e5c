"""Effective degrees of freedom: how far the fitted values follow their own targets, in sum."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from occamx._types import Data, FloatArray
from occamx.ranking.estimators import class_probabilities, seeded
from occamx.ranking.measures.smoothers import closed_form, is_known

_RELABELLED_SHARE = 0.1

# What a refit predicts, and the zero-mean change in the targets that it saw, scaled so that the
# product of the two is the slope of one on the other.
_Trials = Iterator[tuple[FloatArray, FloatArray]]


def dof_draws(fitted: Any, X: Data, y: Any, refits: int, seed: int) -> FloatArray:
    """One exact value, or an estimate from each refit. Equal seeds pair two models' estimates."""
    model, X = _skip_unsupervised_steps(fitted, X)
    if (exact := closed_form(model, X)) is not None:
        return np.array([exact], dtype=np.float64)
    if not (hasattr(model, "predict") and hasattr(model, "get_params")):
        raise TypeError(f'"dof" needs a regressor or a classifier, got {type(model).__name__}')

    template, rng = seeded(model, seed), np.random.default_rng(seed)
    if is_classifier(model):
        trials = _relabelled(template, X, y, rng)
    else:
        trials = _jittered(template, X, y, _step(model, X, y), rng)
    responses, signals = map(np.array, zip(*islice(trials, refits), strict=True))
    # Each refit is set against the mean of the others, which knows nothing of its targets.
    changes = (responses - responses.mean(axis=0)) * (refits / (refits - 1))
    return np.asarray((changes * signals).reshape(refits, -1).sum(axis=1))


def uses_targets(step: Any) -> bool:
    """Whether a transformer, or anything inside it, may learn from y."""
    parts = [step, *(step.get_params().values() if hasattr(step, "get_params") else ())]
    return any(
        not is_known(part) or hasattr(part, "get_support") or get_tags(part).target_tags.required
        for part in parts
        if hasattr(part, "fit")
    )


def _skip_unsupervised_steps(model: Any, X: Data) -> tuple[Any, Data]:
    """Steps that never see y would come out the same in every refit."""
    while type(model) is Pipeline:
        step = model.steps[0][1]
        if len(model) == 1:
            model = step
        elif uses_targets(step):
            break
        else:
            X = step.transform(deepcopy(X)) if hasattr(step, "transform") else X
            model = model[1:]
    return model, X


def _step(model: Any, X: Data, y: FloatArray) -> FloatArray:
    """Half the noise: enough to move a tree's splits, too little to change what it sees."""
    noise = np.std(y - np.reshape(model.predict(deepcopy(X)), y.shape), axis=0)
    step = np.maximum(noise / 2, np.std(y, axis=0) / 100)
    if get_tags(model).target_tags.positive_only and (y == np.round(y)).all():
        step = np.ceil(2 * step) / 2  # counts stay whole
    return np.where(step > 0, step, 1.0)


def _jittered(
    template: Any, X: Data, y: FloatArray, step: FloatArray, rng: np.random.Generator
) -> _Trials:
    while True:
        signs = rng.choice([-1.0, 1.0], y.shape)
        # Targets only rise, so those that must be positive stay so.
        refit = clone(template).fit(deepcopy(X), y + step * (1 + signs))
        yield np.reshape(refit.predict(deepcopy(X)), y.shape), signs / step


def _relabelled(template: Any, X: Data, y: Any, rng: np.random.Generator) -> _Trials:
    if y.ndim != 1:
        raise ValueError(f'"dof" needs one label a row, but y has shape {y.shape}')
    classes, codes = np.unique(y, return_inverse=True)
    count = max(1, round(_RELABELLED_SHARE * len(y)))
    while True:
        rows, labels = rng.choice(len(y), count, replace=False), codes.copy()
        labels[rows] = rng.integers(len(classes), size=count)
        refit = clone(template).fit(deepcopy(X), classes[labels])
        if hasattr(refit, "predict_proba"):
            response = class_probabilities(refit, deepcopy(X), classes)
        else:
            response = 1.0 * (np.reshape(refit.predict(deepcopy(X)), (-1, 1)) == classes)
        signal = np.zeros_like(response)
        signal[rows] = len(classes) * np.eye(len(classes))[labels[rows]] - 1
        yield response, signal * (len(y) / count)
