"""Averages over models, with the variance between them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from occamx._convert import as_frame, as_numbers
from occamx._convert.tables import column_labels
from occamx._report import Column, Report, Result
from occamx._types import Data, FloatArray
from occamx.evidence.candidates import Candidate
from occamx.evidence.labels import Labels, are_positions, order_of, row_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Predicting with a model this improbable costs time and changes nothing.
_NEGLIGIBLE = 1e-30


@dataclass(frozen=True, eq=False, repr=False)
class Average(Result):
    """A quantity averaged over models. Its `variance` is `within` plus `between`.

    The table of a number has a row for each model, and that of an array one for each element.
    """

    mean: Any
    within: Any
    """The models' own variances, averaged."""
    between: Any
    """The variance of the models' means."""
    _models: tuple[tuple[str, float, Any, Any], ...]
    """Each one's name, probability, mean and standard deviation."""
    names: tuple[str, ...]
    """Of an array's elements: their labels, or else their positions."""

    @property
    def variance(self) -> Any:
        return self.within + self.between

    @property
    def sd(self) -> Any:
        return self.variance**0.5

    def __float__(self) -> float:
        return float(self.mean)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each model's value against the average or, for an array, each element's average."""
        from occamx._report.plots import comparison

        if np.ndim(self.mean):
            means, sds = self.mean.ravel(), self.sd.ravel()
            return comparison.averaged_elements(self.names, means, sds, self._over(), ax)
        return comparison.averaged_value(self._models, self.mean, self.sd, ax)

    def _over(self) -> str:
        return f"over {len(self._models)} model{'s' * (len(self._models) > 1)}"

    def _report(self) -> Report:
        if np.ndim(self.mean):
            means, sds = self.mean.ravel(), self.sd.ravel()
            digits = _format_apart(means[: Report.max_rows], sds[: Report.max_rows])
            columns = [Column("element", self.names), Column("mean", means, digits)]
            parts = ("sd", "within", "between")
            columns += [Column(part, getattr(self, part).ravel(), ".6g") for part in parts]
            note = "within and between are variances: inside the models, and of their means."
            return Report(f"Averages {self._over()}.", columns, [note])
        digits = _format_apart([self.mean, *(model[2] for model in self._models)], self.sd)
        headings = {"model": "", "probability": ".3g", "mean": digits, "sd": ".4g"}
        columns = list(map(Column, headings, zip(*self._models, strict=True), headings.values()))
        verdict = f"Average {self._over()}: {self.mean:{digits}}, "
        verdict += f"with standard deviation {self.sd:.4g}."
        note = f"Its variance is {self.within:.4g} within models and {self.between:.4g} between."
        return Report(verdict, columns, [note])


def _format_apart(means: Any, sds: Any) -> str:
    """With enough digits to tell the means from each other, and from one deviation away."""
    values = np.append(means, np.add(means, sds))
    formats = [f".{digits}g" for digits in range(6, 16)]
    return max(formats, key=lambda spec: len({format(value, spec) for value in values}))


def average(
    candidates: Sequence[Candidate], values: Mapping[Any, Any], flags: tuple[str, ...]
) -> Average:
    if not isinstance(values, Mapping):
        raise TypeError("values must map each model's name to a value or to its draws")
    if unknown := values.keys() - {candidate.name for candidate in candidates}:
        raise ValueError(f"values names {unknown.pop()!r}, which is not one of the models")
    live = [candidate for candidate in candidates if candidate.probability > 0]
    given = {f"values[{c.name!r}]": own_data(values, c.name, "values") for c in live}
    first = min(given, key=lambda name: are_positions(_elements(given[name])))
    labels = _elements(given[first])
    moments = [_moments(value, name, labels, first) for name, value in given.items()]
    pairs = zip(live, moments, strict=True)
    models = tuple((str(c.name), c.probability, mean, var**0.5) for c, (mean, var) in pairs)
    mean, within, between = (p if p.ndim else float(p) for p in _pool(live, moments))
    names = labels or [", ".join(map(str, index)) for index in np.ndindex(np.shape(mean)) if index]
    return Average(mean, within, between, models, tuple(map(str, names)), flags=flags)


def predict(candidates: Sequence[Candidate], X: Data, offset: Data, return_std: bool) -> Any:
    live = contributors(candidates)
    if all(hasattr(_predictor(candidate), "_predictive") for candidate in live):
        mean, within, between = _pool(live, _ask("_predictive", candidates, X, offset))
        return (mean, np.sqrt(within + between)) if return_std else mean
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
    live = contributors(candidates)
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
    return _pool(live, chances)[0]


def contributors(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.probability > _NEGLIGIBLE]


def _predictor(candidate: Candidate) -> Any:
    return candidate.model if candidate.predictor is None else candidate.predictor


def _ask(method: str, candidates: Sequence[Candidate], X: Data, offset: Data) -> list[Any]:
    """Each contributor's prediction, from its own columns and its own offset."""
    if offset is not None and not any(map(_needs_offset, candidates)):
        raise ValueError("offset was given, but no model was fitted with one")
    by_name = isinstance(X, Mapping) and any(candidate.name in X for candidate in candidates)
    predictions = []
    for candidate in contributors(candidates):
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
    held = X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", ())
    if names is None or list(held) == list(names) or (frame := as_frame(X)) is None:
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


def _elements(value: Any) -> Labels:
    """The columns of a table of draws, or the labels of a series if they are text."""
    if columns := column_labels(value):
        return columns
    rows = row_labels(value) or []
    heads = (label[-1] if isinstance(label, tuple) else label for label in rows)
    return rows if any(isinstance(head, str) for head in heads) else None


def _moments(value: Any, name: str, labels: Labels, first: str) -> tuple[Any, Any]:
    draws = np.atleast_1d(as_numbers(value, name)).astype(np.float64)
    if draws.size == 0 or not np.isfinite(draws).all():
        raise ValueError(f"{name} must be a finite number, or finite draws")
    if own := _elements(value):
        draws = np.atleast_2d(draws)[:, order_of(own, labels, name, first)]
    return draws.mean(axis=0), draws.var(axis=0)


def _pool(
    candidates: Sequence[Candidate], moments: Sequence[tuple[Any, Any]]
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The mean, and the variance within and between the models."""
    if len(shapes := {np.shape(mean) for mean, _ in moments}) > 1:
        raise ValueError(f"the models' values differ in shape: {sorted(shapes)}")
    pairs = list(zip([candidate.probability for candidate in candidates], moments, strict=True))
    with np.errstate(over="ignore", invalid="ignore"):
        mean = np.asarray(sum(weight * own for weight, (own, _) in pairs))
        within = sum(weight * variance for weight, (_, variance) in pairs)
        between = sum(weight * (own - mean) ** 2 for weight, (own, _) in pairs)
    if (lost := np.isnan(mean)).any():
        lost = lost & ~np.isnan([own for own, _ in moments]).any(axis=0)
        if lost.any():
            raise ValueError(
                f"row {lost.argmax()} of X is too far out: the models' predictions overflow in "
                "opposite directions"
            )
    return mean, overflowed(within, mean), overflowed(between, mean)


def overflowed(variance: Any, mean: Any) -> FloatArray:
    """A variance that is NaN where the mean is not came from inf - inf, so it is infinite."""
    return np.where(np.isnan(variance) & ~np.isnan(mean), np.inf, variance)
