"""Averages over models, with the variance between them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamx._convert import as_frame, as_numbers
from occamx._types import Data, FloatArray
from occamx.evidence.candidates import Candidate

# Predicting with a model this improbable costs time and changes nothing.
_NEGLIGIBLE = 1e-30


@dataclass(frozen=True)
class Average:
    """A quantity averaged over models. Its `variance` is `within` plus `between`."""

    mean: Any
    within: Any
    """The models' own variances, averaged."""
    between: Any
    """The variance of the models' means."""

    @property
    def variance(self) -> Any:
        return self.within + self.between

    @property
    def sd(self) -> Any:
        return self.variance**0.5

    def __float__(self) -> float:
        return float(self.mean)


def average(candidates: Sequence[Candidate], values: Mapping[Any, Any]) -> Average:
    if not isinstance(values, Mapping):
        raise TypeError("values must map each model's name to a value or to its draws")
    if unknown := values.keys() - {candidate.name for candidate in candidates}:
        raise ValueError(f"values names {unknown.pop()!r}, which is not one of the models")
    live = [candidate for candidate in candidates if candidate.probability > 0]
    return _pool(
        live, [_moments(own_data(values, c.name, "values"), f"values[{c.name!r}]") for c in live]
    )


def predict(candidates: Sequence[Candidate], X: Data, offset: Data, return_std: bool) -> Any:
    live = _contributors(candidates)
    if all(hasattr(_predictor(candidate), "_predictive") for candidate in live):
        pooled = _pool(live, _ask("_predictive", candidates, X, offset))
        return (pooled.mean, pooled.sd) if return_std else pooled.mean
    if not any(hasattr(_predictor(candidate), "classes_") for candidate in live):
        mute = next(c for c in live if not hasattr(_predictor(c), "_predictive"))
        raise TypeError(
            f"model {mute.name!r} makes no prediction that can be averaged: "
            "use average() for a quantity of your own, or .model for the best model alone"
        )
    if return_std:
        raise ValueError("classes have no standard deviation: use predict_proba")
    chances = predict_proba(candidates, X, offset)
    return np.asarray(_predictor(live[0]).classes_)[chances.argmax(axis=1)]


def predict_proba(candidates: Sequence[Candidate], X: Data, offset: Data) -> FloatArray:
    live = _contributors(candidates)
    for candidate in live:
        if not hasattr(_predictor(candidate), "classes_"):
            raise TypeError(f"model {candidate.name!r} is not a classifier")
    classes = list(_predictor(live[0]).classes_)
    chances = []
    for candidate, given in zip(live, _ask("predict_proba", candidates, X, offset), strict=True):
        own = list(_predictor(candidate).classes_)
        if set(own) != set(classes):
            raise ValueError(
                f"models {live[0].name!r} and {candidate.name!r} label their classes differently"
            )
        order = [own.index(label) for label in classes]
        chances.append((np.asarray(given)[:, order], 0.0))
    mean: FloatArray = _pool(live, chances).mean
    return mean


def _contributors(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.probability > _NEGLIGIBLE]


def _predictor(candidate: Candidate) -> Any:
    return candidate.model if candidate.predictor is None else candidate.predictor


def _ask(method: str, candidates: Sequence[Candidate], X: Data, offset: Data) -> list[Any]:
    """Each contributor's prediction, from its own columns and its own offset."""
    if offset is not None and not any(map(_needs_offset, candidates)):
        raise ValueError("offset was given, but no model was fitted with one")
    by_name = isinstance(X, Mapping) and any(candidate.name in X for candidate in candidates)
    predictions = []
    for candidate in _contributors(candidates):
        model, name, options = _predictor(candidate), candidate.name, {}
        if _needs_offset(candidate):
            if offset is None:
                raise ValueError(
                    f"model {name!r} was fitted with an offset or an exposure: pass offset= to "
                    "predict (the log of an exposure; 0 for none)"
                )
            options["offset"] = own_data(offset, name, "offset")
        rows = own_columns(model, own_data(X, name, "X") if by_name else X)
        predictions.append(getattr(model, method)(rows, **options))
    return predictions


def _needs_offset(candidate: Candidate) -> bool:
    return getattr(_predictor(candidate), "_needs_offset", False)


def own_columns(model: Any, X: Data) -> Data:
    """Of a dataframe, the columns that `model` was fitted to."""
    names = getattr(model, "feature_names_in_", None)
    if names is None or (frame := as_frame(X)) is None:
        return X
    if missing := [name for name in names if name not in frame.columns]:
        raise ValueError(f"X lacks the columns {missing}")
    return frame.select(list(names)).to_native()


def own_data(data: Any, model: Any, name: str) -> Any:
    """A model's entry in a mapping by name; anything else is shared by all the models."""
    if not isinstance(data, Mapping):
        return data
    if model not in data:
        raise ValueError(f"{name} is a mapping, but has no entry for model {model!r}")
    return data[model]


def _moments(value: Any, name: str) -> tuple[Any, Any]:
    draws = np.atleast_1d(as_numbers(value, name)).astype(np.float64)
    if draws.size == 0 or not np.isfinite(draws).all():
        raise ValueError(f"{name} must be a finite number, or finite draws")
    return draws.mean(axis=0), draws.var(axis=0)


def _pool(candidates: Sequence[Candidate], moments: Sequence[tuple[Any, Any]]) -> Average:
    if len(shapes := {np.shape(mean) for mean, _ in moments}) > 1:
        raise ValueError(f"the models' values differ in shape: {sorted(shapes)}")
    pairs = list(zip([candidate.probability for candidate in candidates], moments, strict=True))
    mean = sum(weight * own for weight, (own, _) in pairs)
    within = sum(weight * variance for weight, (_, variance) in pairs)
    between = sum(weight * (own - mean) ** 2 for weight, (own, _) in pairs)
    parts = (mean, within, between)
    return Average(*(map(float, parts) if np.ndim(mean) == 0 else parts))
