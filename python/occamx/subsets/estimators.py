"""`select_subsets` inside a scikit-learn pipeline."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from occamx._convert import check_probability
from occamx._convert.estimators import (
    check_finite,
    check_target,
    read_design,
    read_new_rows,
    record_features,
)
from occamx._convert.factors import as_labels
from occamx._convert.tables import align_columns, as_cells, check_width, refuse_invalid
from occamx._types import BoolArray, Data, FloatArray, IntArray, RandomState
from occamx.subsets.predictor import Prediction
from occamx.subsets.select import select_subsets

_TAKE_COLUMNS: dict[str, Callable[[Any, IntArray], Any]] = {
    "pandas": lambda frame, kept: frame.take(kept, axis=1),
    "polars": lambda frame, kept: frame[:, kept.tolist()],
    "pyarrow": lambda frame, kept: frame.select(kept.tolist()),
}


class _SubsetEstimator(BaseEstimator):
    def __init__(
        self,
        *,
        family: str = "gaussian",
        prior: str | float = "zellner-siow",
        model_prior: Any = "beta-binomial",
        keep: Any = (),
        groups: Any = None,
        heredity: Any = None,
        max_size: int | None = None,
        method: str = "auto",
        tol: float = 1e-9,
        budget: float | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.family = family
        self.prior = prior
        self.model_prior = model_prior
        self.keep = keep
        self.groups = groups
        self.heredity = heredity
        self.max_size = max_size
        self.method = method
        self.tol = tol
        self.budget = budget
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Text and categorical columns of `X` become dummies. Weights are frequencies."""
        check_target(y, self)
        design, settings = (
            read_design(X, sample_weight, intercept=True),
            self.get_params(deep=False),
        )
        check_finite(design)
        settings.pop("threshold", None)
        self.result_ = select_subsets(design, y, sample_weight=sample_weight, **settings)
        self.inclusion_ = self.result_.inclusion
        record_features(self, design.encoder.sources, named=design.encoder.named)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.positive_only = self.family == "poisson"
        return tags


class SubsetRegressor(RegressorMixin, _SubsetEstimator):
    """Predicts with the average over all subsets. The arguments are those of `select_subsets`.

    Attributes:
        result_: What `select_subsets` returned.
        inclusion_, coef_, coef_sd_, intercept_: From that result.
        n_parameters_: The intercept and the posterior mean number of slopes, rounded.

    >>> rng = np.random.default_rng(1)
    >>> X = rng.normal(size=(200, 6))
    >>> model = ox.SubsetRegressor().fit(X, 3 * X[:, 0] + rng.normal(size=200))
    >>> model.coef_.round()[:2].tolist() == [3, 0]
    True
    """

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Text and categorical columns of `X` become dummies. Weights are frequencies."""
        result = super().fit(X, y, sample_weight).result_
        self.coef_, self.coef_sd_, self.intercept_ = result.coef, result.coef_sd, result.intercept
        slopes = result.inclusion @ list(map(len, result._problem.terms.columns))
        self.n_parameters_ = 1 + round(float(slopes))
        return self

    def predict(self, X: Data, interval: float | None = None) -> FloatArray | Prediction:
        """The mean response; with a level such as 0.95, (mean, lower, upper)."""
        if not hasattr(self, "result_"):
            check_is_fitted(self)
        return self.result_._predictor.predict(X, interval, self._encode, self.n_jobs)

    def _encode(self, X: Data, _: str, *, check_finite: bool = True) -> FloatArray:
        return read_new_rows(X, self.result_._problem.encoder, self, check_finite=check_finite)


class SubsetSelector(SelectorMixin, _SubsetEstimator):
    """Keeps the columns whose inclusion probability is above `threshold`, and those in `keep`.

    The default gives the median-probability model. The other arguments are those of
    `select_subsets`; use family="binomial" ahead of a classifier.

    Attributes:
        result_: What `select_subsets` returned.
        inclusion_: From that result.

    >>> rng = np.random.default_rng(1)
    >>> X = rng.normal(size=(200, 6))
    >>> ox.SubsetSelector().fit_transform(X, X[:, 0] + X[:, 4] + rng.normal(size=200)).shape
    (200, 2)
    """

    def __init__(
        self,
        threshold: float = 0.5,
        *,
        family: str = "gaussian",
        prior: str | float = "zellner-siow",
        model_prior: Any = "beta-binomial",
        keep: Any = (),
        groups: Any = None,
        heredity: Any = None,
        max_size: int | None = None,
        method: str = "auto",
        tol: float = 1e-9,
        budget: float | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        super().__init__(
            family=family,
            prior=prior,
            model_prior=model_prior,
            keep=keep,
            groups=groups,
            heredity=heredity,
            max_size=max_size,
            method=method,
            tol=tol,
            budget=budget,
            random_state=random_state,
            n_jobs=n_jobs,
            progress=progress,
        )
        self.threshold = threshold

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Text and categorical columns of `X` stay or go whole. Weights are frequencies."""
        check_probability(self.threshold, "threshold")
        return super().fit(X, y, sample_weight)

    def transform(self, X: Data) -> Any:
        """The columns that are kept. A dataframe stays one if any of them holds categories."""
        (kept,) = self._get_support_mask().nonzero()
        encoder, library = self.result_._problem.encoder, type(X).__module__.partition(".")[0]
        if not (library in _TAKE_COLUMNS and hasattr(type(X), "columns") and len(kept)):
            return super().transform(as_labels(X, "X") if isinstance(X, list) else X)
        # scikit-learn would convert every column first, so one of text makes objects of them all.
        X = align_columns(X, encoder.sources, "X", named=encoder.named)
        check_width(X.shape[1], len(encoder.sources), "the fit")
        chosen = _TAKE_COLUMNS[library](X, kept)
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        wanted = output or get_config()["transform_output"]
        if wanted == library or any(encoder.levels[j] for j in kept):
            return chosen
        values = as_cells(chosen, "X")  # whole numbers stay exact
        refuse_invalid(values, [encoder.sources[j] for j in kept], "X")
        return np.require(values, requirements="W")

    def _get_support_mask(self) -> BoolArray:
        if not hasattr(self, "inclusion_"):
            check_is_fitted(self)
        return np.asarray((self.inclusion_ > self.threshold) | (self.inclusion_ == 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
