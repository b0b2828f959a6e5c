"""Computes the likelihood of a scikit-learn fit, which keeps neither that nor its data.

So each fit is checked to be the maximum for the data given. One that is not was made on other rows,
or its solver stopped short; fitting it again tells which.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import log_softmax
from sklearn import linear_model
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin, VarianceThreshold
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from occamx._convert import as_counts, as_table, as_vector, as_weights
from occamx._native import core
from occamx._types import Data, FloatArray
from occamx._warnings import quietly
from occamx.evidence.audit import NEGLIGIBLE_SHORTFALL, Residuals, short_of_maximum
from occamx.evidence.averaging import own_columns
from occamx.evidence.designs import Whitener
from occamx.evidence.fits import (
    EXACT_FIT,
    PENALISED,
    Likelihood,
    Sample,
    gaussian_log_likelihood,
)

_LEAST_SQUARES = (linear_model.LinearRegression, linear_model.Ridge, linear_model.ElasticNet)
_OTHER_ROWS = (
    "it is not the best fit to this data: it was fitted to different rows, targets or weights "
    "(X and y may each be a dict that gives every model its own)"
)


def adapt(model: Any, X: Data, y: Data, weights: FloatArray | None) -> _Fit:
    """A stand-in for `model` that speaks the protocol of `occamx.evidence.fits`."""
    *earlier, last = _steps(model)
    _check_supported(last)
    check_is_fitted(last)
    fit: _Fit
    if hasattr(last, "_likelihood"):
        kind = _Ours if hasattr(last, "_predictive") else _Fit
        fit = (_Classifier if hasattr(last, "classes_") else kind)(model, last._likelihood())
    elif X is None or (y is None and not isinstance(last, GaussianMixture)):
        raise ValueError("scikit-learn keeps no data, so pass the X and y that it was fitted to")
    elif isinstance(last, GaussianMixture):
        fit = _Fit(model, _mixture(last, _inputs(model, X), weights))
    else:
        fit = replace(_checked_linear_fit(last, _inputs(model, X), y, weights), model=model)
    if any(map(_reads_target, earlier)):
        flag = "uncounted parameters: an earlier step of its pipeline learns from the target"
        fit = replace(fit, likelihood=fit.likelihood.flagged(flag))
    return fit


@dataclass(frozen=True)
class _Fit:
    model: Any
    likelihood: Likelihood

    def _likelihood(self) -> Likelihood:
        return self.likelihood

    @property
    def _needs_offset(self) -> bool:
        return getattr(_steps(self.model)[-1], "_needs_offset", False)


class _Ours(_Fit):
    """A pipeline that ends in one of our estimators."""

    def _predictive(self, X: Data, **offset: Data) -> Any:
        return _steps(self.model)[-1]._predictive(_inputs(self.model, X), **offset)


class _Classifier(_Fit):
    @property
    def classes_(self) -> Any:
        return self.model.classes_

    def predict_proba(self, X: Data, **offset: Data) -> Any:
        return _steps(self.model)[-1].predict_proba(_inputs(self.model, X), **offset)


@dataclass(frozen=True)
class _Regressor(_Fit):
    whitener: Whitener
    noise: float | None
    """The residual variance, or None for Poisson counts."""

    def _predictive(self, X: Data) -> tuple[FloatArray, FloatArray]:
        inputs = _inputs(self.model, X)
        mean = np.ravel(_steps(self.model)[-1].predict(inputs))
        leverage = np.square(self.whitener(_numbers(inputs))).sum(axis=1)
        if self.noise is None:
            return mean, mean + mean**2 * leverage
        return mean, self.noise * (1 + leverage)


class _Design:
    """What a linear model was fitted to, and its linear predictor there."""

    def __init__(self, model: Any, inputs: Data, weights: FloatArray | None) -> None:
        self.values = _numbers(inputs, model.n_features_in_)
        given = as_weights(weights, len(self.values))
        self.weights = np.ones(len(self.values)) if given is None else given
        self.intercept = bool(model.fit_intercept)
        self.epsilon = float(np.finfo(model.coef_.dtype).eps)
        slopes = np.atleast_2d(model.coef_).T
        self.linear = self.values @ slopes + model.intercept_
        self.magnitude = np.abs(self.values) @ np.abs(slopes) + np.abs(model.intercept_)

    def whitener(self, weights: FloatArray) -> Whitener:
        return Whitener(self.values, weights, self.intercept, self.epsilon)


def _check_supported(model: Any) -> None:
    if hasattr(model, "_likelihood") or isinstance(model, GaussianMixture):
        return
    if isinstance(model, linear_model.LogisticRegression):
        # Older versions say penalty=None. A huge C is the customary stand-in for none.
        penalised = getattr(model, "penalty", "l2") is not None and getattr(model, "C", 1) < 1e8
        if penalised or model.class_weight is not None:
            raise ValueError(f"{PENALISED} (C=np.inf, and no class_weight)")
    elif isinstance(model, (*_LEAST_SQUARES, linear_model.PoissonRegressor)):
        if np.any(getattr(model, "alpha", 0)) or getattr(model, "positive", False):
            raise ValueError(f"{PENALISED} (alpha=0, and no constraint)")
    elif type(model).__name__.startswith(("Ridge", "Lasso", "ElasticNet", "Bayesian")):
        raise ValueError(PENALISED)
    else:
        raise TypeError(f"{type(model).__name__} has no likelihood to compare: use ox.rank")


def _reads_target(step: Any) -> bool:
    if isinstance(step, SelectorMixin):
        return not isinstance(step, VarianceThreshold)
    return isinstance(step, BaseEstimator) and bool(get_tags(step).target_tags.required)


def _steps(model: Any) -> list[Any]:
    """Of a pipeline, however it is nested; any other model is one step."""
    if not isinstance(model, Pipeline):
        return [model]
    parts = [part for _, part in model.steps if part not in (None, "passthrough")]
    return [step for part in parts for step in _steps(part)]


def _inputs(model: Any, X: Data) -> Data:
    """What the last step of a pipeline sees."""
    steps = _steps(model)
    if not isinstance(steps[0], ColumnTransformer):  # which picks its own, and may need fewer
        X = own_columns(steps[0], X)
    for step in steps[:-1]:
        X = step.transform(X)
    return X


def _numbers(inputs: Data, width: int | None = None) -> FloatArray:
    dense = inputs.toarray() if hasattr(inputs, "toarray") else inputs
    return as_table(dense, "X", columns=width).values


def _checked_linear_fit(model: Any, inputs: Data, y: Data, weights: FloatArray | None) -> _Fit:
    read = _least_squares if isinstance(model, _LEAST_SQUARES) else _poisson
    if isinstance(model, linear_model.LogisticRegression):
        read = _logistic
    fit, shortfall = read(model, _Design(model, inputs, weights), y)
    # An iterative solver's tolerance is on the mean gradient, so what it leaves grows with n.
    negligible = 2 * NEGLIGIBLE_SHORTFALL + 1e-6 * fit.likelihood.sample.size
    if hasattr(model, "rank_"):  # a direct solver leaves only rounding, if more in float32
        rounding = (1000 * float(np.finfo(model.coef_.dtype).eps)) ** 2
        negligible = min(1e-6 + rounding * fit.likelihood.sample.size, NEGLIGIBLE_SHORTFALL)
    if shortfall <= negligible:
        return fit
    if not _ran_out_of_steps(model):
        with quietly():
            again = clone(model).fit(inputs, y, sample_weight=weights)
        if read(again, _Design(again, inputs, weights), y)[1] < shortfall / 10:
            raise ValueError(_OTHER_ROWS)
    if shortfall <= NEGLIGIBLE_SHORTFALL:
        return fit
    return replace(fit, likelihood=fit.likelihood.flagged(short_of_maximum(shortfall)))


def _ran_out_of_steps(model: Any) -> bool:
    steps = getattr(model, "n_iter_", None)
    return steps is not None and bool(np.max(steps) >= (model.max_iter or math.inf))


def _least_squares(model: Any, design: _Design, y: Data) -> tuple[_Fit, float]:
    """The fit, and how far its log-likelihood falls short of the maximum; so too the next two."""
    if design.linear.shape[1] != 1:
        raise ValueError("it has several targets, but compare takes one")
    y, weights = as_vector(y, "y", length=len(design.values)), design.weights
    whitener, sample = design.whitener(weights), Sample.of(y, weights)
    residuals, magnitudes = y - design.linear[:, 0], design.magnitude[:, 0] + np.abs(y)
    audit = Residuals.audit(whitener(design.values), residuals, magnitudes, weights, design.epsilon)
    rss, spare = float(weights @ residuals**2), sample.size - whitener.rank
    value = math.inf if audit.exact else gaussian_log_likelihood(rss, sample.size)
    flags = (EXACT_FIT,) * audit.exact
    likelihood = Likelihood(value, whitener.rank + 1, sample, False, flags=flags)
    noise = rss / spare if spare > 0 else math.inf
    return _Regressor(model, likelihood, whitener, noise), audit.shortfall


def _poisson(model: Any, design: _Design, y: Data) -> tuple[_Fit, float]:
    y, weights = as_counts(y, "y", length=len(design.values)), design.weights
    mean = np.exp(design.linear[:, 0])
    whitener, sample = design.whitener(weights * mean), Sample.of(y, weights)
    shortfall = np.square((weights * (y - mean)) @ whitener(design.values)).sum() / 2
    value = float(weights @ core.counts.log_poisson(y, mean))
    likelihood = Likelihood(value, whitener.rank, sample, True)
    return _Regressor(model, likelihood, whitener, None), float(shortfall)


def _logistic(model: Any, design: _Design, y: Data) -> tuple[_Fit, float]:
    labels, weights, linear = np.ravel(y), design.weights, design.linear
    if len(labels) != len(linear):
        raise ValueError(f"y has {len(labels)} values, but {len(linear)} were expected")
    observed = labels[:, np.newaxis] == model.classes_
    if not (known := observed.any(axis=1)).all():
        raise ValueError(f"y has a class that the model never saw, at row {known.argmin()}")
    if linear.shape[1] == 1:
        linear = np.column_stack([np.zeros(len(linear)), linear])
    logs = log_softmax(linear, axis=1)
    whitener = design.whitener(weights)
    sample = Sample.of_classes(observed.argmax(axis=1), weights)
    count = whitener.rank * (len(model.classes_) - 1)
    likelihood = Likelihood(float(weights @ logs[observed]), count, sample, True)
    if (logs[observed] > -math.log(2))[weights > 0].all():
        flag = "separation: its likelihood has no maximum"
        return _Classifier(model, likelihood.flagged(flag)), 0.0
    shortfall = _newton_gain(whitener(design.values), weights, observed, np.exp(logs))
    return _Classifier(model, likelihood), shortfall


def _newton_gain(
    design: FloatArray, weights: FloatArray, observed: Any, chances: FloatArray
) -> float:
    """The log-likelihood that one more Newton step would gain. The Hessian is never formed."""
    gradient = (design.T @ (weights[:, np.newaxis] * (observed - chances))).ravel()

    def bend(step: FloatArray) -> Any:
        moved = chances * (design @ step.reshape(-1, chances.shape[1]))
        moved -= chances * moved.sum(axis=1, keepdims=True)
        return (design.T @ (weights[:, np.newaxis] * moved)).ravel() + 1e-12 * step

    curvature = LinearOperator((len(gradient),) * 2, bend, dtype=np.float64)
    return float(gradient @ cg(curvature, gradient, rtol=1e-3, maxiter=200)[0] / 2)


def _mixture(model: Any, inputs: Data, weights: FloatArray | None) -> Likelihood:
    values = _numbers(inputs, model.n_features_in_)
    sample = Sample.of(values, as_weights(weights, len(values)))
    # Every M step makes the mixture's mean the data's.
    centre = values.mean(axis=0)
    slack = 100 * np.finfo(model.means_.dtype).eps * np.abs(centre) + 1e-5 * values.std(axis=0)
    if sample.weights is not None or (np.abs(model.weights_ @ model.means_ - centre) > slack).any():
        raise ValueError(_OTHER_ROWS)
    components, width = model.means_.shape
    covariances = np.asarray(model.covariances_)
    variances, count = covariances, covariances.size
    if model.covariance_type in ("full", "tied"):
        variances, count = np.linalg.eigvalsh(covariances), count * (width + 1) // (2 * width)
    collapsed = bool(variances.min() < 2 * model.reg_covar)
    flags = {
        "collapsed: only reg_covar holds up a component's variance": collapsed,
        "did not converge: its likelihood may be too low": not model.converged_,
    }
    return Likelihood(
        float(model.score_samples(inputs).sum(dtype=np.float64)),
        count + components * (width + 1) - 1,
        sample,
        discrete=False,
        degenerate=collapsed,
        flags=tuple(flag for flag, raised in flags.items() if raised),
    )
