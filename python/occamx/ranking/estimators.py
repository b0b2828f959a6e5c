"""What ranking needs to know about users' estimators."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from occamx._types import Data, FloatArray
from occamx.ranking.scores import check_count, check_names


def name_models(models: Mapping[Any, Any] | Iterable[Any]) -> dict[Hashable, Any]:
    """From a mapping, a list of (name, estimator) pairs, or a list of estimators."""
    if isinstance(models, str) or hasattr(models, "fit") or not isinstance(models, Iterable):
        raise TypeError(f"models must be a dict or a list of estimators, got {models!r}")
    pairs = list(models.items() if isinstance(models, Mapping) else models)
    check_count(len(pairs), "models")
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        pairs = list(zip(_default_names(pairs), pairs, strict=True))
    check_names((name for name, _ in pairs), "models")
    for name, model in pairs:
        if isinstance(model, type) or not hasattr(model, "__sklearn_tags__"):
            raise TypeError(
                f"models[{name!r}] must be an instance of a scikit-learn estimator"
                f" (one that extends BaseEstimator), got {model!r}"
            )
    return dict(pairs)


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy in which every `random_state` that was None is fixed."""
    copy = clone(estimator)
    seeds = {}
    for key, value in copy.get_params().items():
        path, _, parameter = key.rpartition("__")
        # The path sets apart the members of an ensemble, which must not draw the same numbers.
        own_seed = (seed + crc32(path.encode())) % 2**31
        if parameter == "random_state" and value is None:
            seeds[key] = own_seed
        elif is_unseeded_splitter(value):
            value.random_state = own_seed
    return copy.set_params(**seeds) if seeds else copy


def is_unseeded_splitter(value: Any) -> bool:
    return hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None


def final_step(estimator: Any) -> Any:
    return final_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def class_probabilities(fitted: Any, X: Data, classes: NDArray[Any]) -> FloatArray:
    """A column for each of the sorted `classes`: zero for one that the fit never saw."""
    known = np.asarray(fitted.predict_proba(X))
    probabilities = np.zeros((len(known), len(classes)))
    probabilities[:, np.searchsorted(classes, fitted.classes_)] = known
    return probabilities


def _default_names(models: Sequence[Any]) -> list[str]:
    """Class names; settings are added where those clash, and then numbers."""

    def describe(model: Any, in_full: bool) -> str:
        if isinstance(model, Pipeline):
            return " + ".join(describe(step, in_full) for _, step in model.steps)
        return " ".join(repr(model).split()) if in_full else type(model).__name__

    short = [describe(model, False) for model in models]
    uses = Counter(short)
    names = [
        name if uses[name] == 1 else describe(model, True)
        for name, model in zip(short, models, strict=True)
    ]
    uses, numbers = Counter(names), defaultdict[str, Iterator[int]](lambda: count(1))
    return [name if uses[name] == 1 else f"{name} #{next(numbers[name])}" for name in names]
