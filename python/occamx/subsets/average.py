"""The result of `select_subsets`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, overload

import numpy as np

from occamx._convert import check_int
from occamx._report import Column, Report, Result
from occamx._types import Data, FloatArray
from occamx.subsets.predictor import Prediction, Predictor
from occamx.subsets.problem import Problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from occamx.subsets.sensitivity import Sensitivity

_MOST_NAMED = 12
_MOST_ROWS = 50
_MOST_SUBSTITUTES = 3


@dataclass(frozen=True)
class Model:
    """One subset. Its Bayes factor is against the model with an intercept alone."""

    features: tuple[str, ...]
    probability: float
    log_bayes_factor: float
    _slopes: tuple[tuple[int, float], ...] = field(repr=False)


@dataclass(frozen=True)
class Substitutes:
    """Two terms that stand in for each other: `correlation` is that of their being in."""

    features: tuple[str, str]
    either: float
    both: float
    correlation: float


@dataclass(frozen=True, eq=False, repr=False)
class SubsetAverage(Result):
    """The posterior over subsets of predictors."""

    features: tuple[str, ...]
    """The columns of X."""
    inclusion: FloatArray
    """The probability that each feature is in the model."""
    inclusion_error: FloatArray
    """For each feature, the proven bound if `exact`, or else its Monte Carlo standard error."""
    coef_names: tuple[str, ...]
    """The features, but with one name for each dummy of a categorical column."""
    coef: FloatArray
    """Posterior means, a slope counting as 0 in the models that lack it."""
    coef_sd: FloatArray
    intercept: float
    size_distribution: FloatArray
    """Entry k is the probability that the model has k terms."""
    substitutes: tuple[Substitutes, ...]
    exact: bool
    """Whether the models were summed rather than sampled."""
    error: float
    """The largest `inclusion_error`."""
    converged: bool
    """Whether the error met its target before the budget ended."""
    n_models: int
    """The models visited, or the sweeps of all chains."""
    _problem: Problem
    _predictor: Predictor

    @cached_property
    def top(self) -> tuple[Model, ...]:
        """The most probable models, best first."""
        problem, predictor = self._problem, self._predictor
        terms, top = problem.terms, predictor.top
        bounds = top["starts"][: problem.n_top + 1].tolist()
        columns = top["columns"][: bounds[-1]]
        slopes = (
            top["coefficients"][: bounds[-1]] * np.append(predictor.units, 0)[columns]
        ).tolist()
        # A generalised linear model lists its intercept first, as a column beyond the last.
        skip = problem.family != "gaussian"
        listed = columns.tolist()
        places = np.append(terms.order, -1)[columns].tolist()
        return tuple(
            Model(
                features=terms.names(listed[start + skip : end]),
                probability=min(probability, 1.0),
                log_bayes_factor=log_bayes_factor,
                _slopes=tuple(
                    zip(places[start + skip : end], slopes[start + skip : end], strict=True)
                ),
            )
            for (start, end), probability, log_bayes_factor in zip(
                pairwise(bounds),
                top["probabilities"].tolist(),
                top["log_bayes_factors"].tolist(),
                strict=False,
            )
        )

    @property
    def method(self) -> str:
        return "exact" if self.exact else "sample"

    @property
    def classes(self) -> tuple[object, ...] | None:
        """For the binomial family, the failure's label and the success's."""
        return self._problem.classes

    @property
    def median_model(self) -> tuple[str, ...]:
        """The features that are more likely in than out."""
        return tuple(self.features[f] for f in np.flatnonzero(self.inclusion > 0.5))

    @overload
    def predict(self, X: Data, interval: None = None) -> FloatArray: ...
    @overload
    def predict(self, X: Data, interval: float) -> Prediction: ...
    def predict(self, X: Data, interval: float | None = None) -> FloatArray | Prediction:
        """The mean response averaged over models; with a level such as 0.95, (mean, lower, upper).

        The interval is for a new response under the Gaussian family, and for the mean response
        under the others. It has the posterior's variance, the doubt between models included.
        """
        return self._predictor.predict(X, interval, self._problem.encoder.encode)

    def sensitivity(
        self,
        priors: Sequence[str | float] | str | float | None = None,
        model_priors: Sequence[str] | None = None,
        *,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Sensitivity:
        """How inclusion moves when the prior on the slopes, or that on the models, is changed.

        By default it tries each named prior but "aic", and both named model priors, one change at
        a time. Each costs one more run.
        """
        from occamx.subsets.sensitivity import vary_priors

        return vary_priors(self, priors, model_priors, n_jobs, progress)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Bars of the inclusion probabilities, coloured by the sign of the coefficient."""
        from occamx._report.plots.subsets import inclusion_bars

        signs = self._signs(self.coef[np.newaxis])[0]
        return inclusion_bars(self.features, self.inclusion, signs, ax)

    def plot_models(self, ax: Axes | None = None, *, n_models: int = 50) -> Axes:
        """A map of the top models, each as wide as its probability, by the signs of its slopes."""
        from occamx._report.plots.subsets import model_map

        models = self.top[: check_int(n_models, "n_models", minimum=1)]
        slopes = np.zeros((len(models), len(self.coef)))
        for row, model in zip(slopes, models, strict=True):
            for column, slope in model._slopes:
                row[column] = slope
        widths = np.array([model.probability for model in models])
        return model_map(self.features, self.inclusion, self._signs(slopes), widths, ax)

    def _signs(self, slopes: FloatArray) -> FloatArray:
        """For each feature 1, -1 or 0; NaN where it has several slopes that are not zero."""
        signs = np.zeros((len(slopes), len(self.features)))
        for feature, columns in enumerate(self._problem.encoder.groups):
            own = slopes[:, columns.start : columns.stop]
            signs[:, feature] = (
                np.sign(own[:, 0]) if len(columns) == 1 else np.where(own.any(axis=1), np.nan, 0)
            )
        return signs

    def _report(self) -> Report:
        owners = np.repeat(
            np.arange(len(self.features)), list(map(len, self._problem.encoder.groups))
        )
        order = np.argsort(-self.inclusion[owners], kind="stable")
        columns = [
            Column("feature", [self.coef_names[j] for j in order]),
            Column("inclusion", self.inclusion[owners[order]], ".3f"),
            Column("coef", self.coef[order]),
            Column("sd", self.coef_sd[order]),
        ]
        if not self.exact:
            columns.insert(2, Column("error", self.inclusion_error[owners[order]], ".4f"))
        return Report(self._verdict(), columns, self._notes(), max_rows=_MOST_ROWS)

    def _verdict(self) -> str:
        chosen = self.median_model
        if not chosen:
            return "No predictor is more likely in than out."
        return f"More likely in than out ({len(chosen)} of {len(self.features)}): {names(chosen)}."

    def _notes(self) -> list[str]:
        if not self.exact:
            how = f"Sampled: {self.n_models:,} sweeps; largest Monte Carlo error {self.error:.2g}."
        elif self.error == 0:
            how = f"Exact: every model was visited ({self.n_models:,})."
        else:
            how = (
                f"Exact: {self.n_models:,} models were visited, and the rest hold at most "
                f"{self.error:.2g} of the probability."
            )
        best = self.top[0]
        return [
            how,
            f"The best model has probability {best.probability:.3g}: {names(best.features)}.",
            *(
                f"{' and '.join(pair.features)} stand in for each other: at least one is in with "
                f"probability {pair.either:.2f}, both with {pair.both:.2f}."
                for pair in self.substitutes[:_MOST_SUBSTITUTES]
            ),
        ]


def names(features: Sequence[str]) -> str:
    """A model's features as a phrase."""
    listed = ", ".join(features[:_MOST_NAMED]) or "the intercept alone"
    more = len(features) - _MOST_NAMED
    return f"{listed} and {more} more" if more > 0 else listed
