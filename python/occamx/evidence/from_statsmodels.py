"""Reads the likelihood of a statsmodels result, counting parameters our way."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from statsmodels.base.model import GenericLikelihoodModel
from statsmodels.discrete import discrete_model as discrete
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.regression.linear_model import GLS, WLS
from statsmodels.regression.mixed_linear_model import MixedLM

from occamx._convert import as_frame, as_table
from occamx._types import Data, FloatArray
from occamx.evidence.audit import DROPPED_COLUMNS, Residuals, Whitener
from occamx.evidence.fits import (
    EXACT_FIT,
    PENALISED,
    Likelihood,
    Sample,
    gaussian_log_likelihood,
)

_CLASSIFIERS = (discrete.BinaryModel, OrderedModel)


def adapt(results: Any, weights: FloatArray | None) -> _Fit:
    """A stand-in for `results` that speaks the protocol of `occamx.evidence.fits`."""
    if not hasattr(results, "params") or not hasattr(results, "model"):
        raise TypeError("it is not a fit: pass the result of its fit() method")
    model = results.model
    if hasattr(model, "penal") or type(results).__name__.startswith(("L1", "Regularized")):
        raise ValueError(PENALISED)
    likelihood = _read(results, weights)
    if not math.isfinite(likelihood.value) and EXACT_FIT not in likelihood.flags:
        flag = f"no likelihood: statsmodels gives {likelihood.value}"
        likelihood = replace(likelihood, value=math.nan, flags=(flag,))
    outcome = getattr(results, "mle_retvals", None)
    converged = outcome.get("converged", True) if isinstance(outcome, dict) else True
    if not (converged and getattr(results, "converged", True)):
        flag = "did not converge: its likelihood may be too low, or have no maximum"
        likelihood = replace(likelihood, flags=(*likelihood.flags, flag))
    if isinstance(model, (discrete.MultinomialModel, OrderedModel)):
        return _Classifier(results, likelihood)
    if isinstance(model, discrete.BinaryModel) or _is_binary_glm(model):
        return _Binary(results, likelihood)
    if isinstance(model, (WLS, GLS, GLM, discrete.CountModel)):
        return _Regressor(results, likelihood)
    return _Fit(results, likelihood)


@dataclass(frozen=True)
class _Fit:
    results: Any
    likelihood: Likelihood

    def _likelihood(self) -> Likelihood:
        return self.likelihood

    def _design(self, X: Data) -> Any:
        """A formula reads a dataframe itself; else columns are picked and a constant is added."""
        model, frame = self.results.model, as_frame(X)
        if any(getattr(model, name, None) is not None for name in ("offset", "exposure")):
            raise ValueError("a statsmodels fit with an offset or exposure cannot predict from X")
        if getattr(model, "formula", None) is not None:
            return X if frame is None else frame.to_pandas()
        width, constant = model.exog.shape[1], model.data.const_idx
        names = getattr(model.data.orig_exog, "columns", range(width))
        varying = [str(name) for column, name in enumerate(names) if column != constant]
        if frame is not None and set(varying) <= set(frame.columns):
            if not varying:
                return np.repeat(model.exog[:1], len(frame), axis=0)
            X = frame[:, varying].to_native()
        design = as_table(X, "X").values
        if constant is not None and design.shape[1] == width - 1:
            design = np.insert(design, constant, model.exog[0, constant], axis=1)
        return as_table(design, "X", columns=width).values


class _Regressor(_Fit):
    def _predictive(self, X: Data) -> tuple[FloatArray, FloatArray]:
        results, design = self.results, self._design(X)
        prediction = results.get_prediction(design)
        if isinstance(results.model, discrete.CountModel):
            noise = np.asarray(results.predict(design, which="var"))
            return np.asarray(prediction.predicted), noise + np.square(prediction.se)
        mean, noise = np.asarray(prediction.predicted_mean), results.scale
        if isinstance(results.model, GLM):
            noise = noise * results.family.variance(mean)
        return mean, noise + np.asarray(prediction.var_pred_mean)


class _Classifier(_Fit):
    @property
    def classes_(self) -> Any:
        model = self.results.model
        if isinstance(model, OrderedModel):
            return np.asarray(model.labels)
        labels = np.asarray(model.data.orig_endog)
        return np.unique(labels) if labels.size == len(labels) else np.arange(labels.shape[1])

    def predict_proba(self, X: Data) -> FloatArray:
        return np.asarray(self.results.predict(self._design(X)))


class _Binary(_Fit):
    """As in statsmodels, its prediction is the chance of a 1."""

    classes_ = (0, 1)

    def _predictive(self, X: Data) -> tuple[FloatArray, FloatArray]:
        chance = np.asarray(self.results.predict(self._design(X)))
        return chance, chance * (1 - chance)

    def predict_proba(self, X: Data) -> FloatArray:
        chance = self._predictive(X)[0]
        return np.column_stack([1 - chance, chance])


def _read(results: Any, weights: FloatArray | None) -> Likelihood:
    model = results.model
    if isinstance(model, (WLS, GLS)):
        return _least_squares(results, weights)
    if isinstance(model, GLM) and not hasattr(model, "cov_struct"):  # which marks a GEE
        return _glm(results)
    if isinstance(model, MixedLM) and model.reml:
        raise ValueError("REML likelihoods do not compare across models: refit with reml=False")
    if isinstance(model, MixedLM) or type(model).__module__.startswith("statsmodels.tsa"):
        # These count their variance themselves, and a time series may condition on its first rows.
        used = int(getattr(results, "nobs_effective", results.nobs))
        count = round(results.aic / 2 + results.llf) if math.isfinite(results.llf) else 0
        return Likelihood(float(results.llf), count, Sample.of(model.endog[-used:]), False)
    if isinstance(model, (discrete.DiscreteModel, GenericLikelihoodModel)):
        return _maximum_likelihood(results)
    raise TypeError(f"{type(model).__name__} has no full likelihood: score it with ox.rank")


def _least_squares(results: Any, weights: FloatArray | None) -> Likelihood:
    model, ones = results.model, np.ones(len(results.model.wendog))
    # statsmodels' weights are precisions, unless the caller declares them to be frequencies.
    declared = weights is not None and np.array_equal(weights, getattr(model, "weights", ()))
    sample = Sample.of(model.endog[-len(ones) :], weights if declared else None)
    whitener = Whitener(model.wexog, ones, intercept=False)
    magnitudes = np.abs(model.wexog) @ np.abs(np.asarray(results.params)) + np.abs(model.wendog)
    audit = Residuals.audit(whitener(model.wexog), np.asarray(results.wresid), magnitudes, ones)
    rank = round(results.nobs - results.df_resid)
    wrong = audit.excess > 0.02 and int(model.rank) < whitener.rank
    if audit.exact:
        value = math.inf
    else:
        value = gaussian_log_likelihood(results.ssr, sample.size) if declared else results.llf
    # statsmodels' rank depends on the units, so it can be too low even where its fit is right.
    count = 1 + (whitener.rank if rank == model.rank else rank)
    flags = (EXACT_FIT,) * audit.exact + (DROPPED_COLUMNS,) * wrong
    return Likelihood(float(value), count, sample, False, degenerate=wrong, flags=flags)


def _glm(results: Any) -> Likelihood:
    model, family = results.model, results.family
    count = round(results.df_model) + 1
    frequencies, precisions = model.freq_weights, model.var_weights

    def at_scale(scale: float) -> float:
        return float(family.loglike(model.endog, results.mu, precisions, frequencies, scale))

    if _is_binary_glm(model):
        sample = Sample.of_classes(model.endog.astype(np.int64), frequencies * precisions)
        return Likelihood(at_scale(1), count, sample, True)
    if isinstance(family, families.Binomial):
        successes = np.round(model.endog * model.n_trials * precisions, 6)
        return Likelihood(at_scale(1), count, Sample.of(successes, frequencies), True)
    if isinstance(family, (families.Poisson, families.NegativeBinomial)):
        sample = Sample.of(model.endog, frequencies * precisions)
        return Likelihood(at_scale(1), count, sample, True)
    if getattr(family, "eql", False):
        raise ValueError("a quasi-likelihood has no AIC or BIC: refit with eql=False")

    sample = Sample.of(model.endog, frequencies)
    if np.abs(model.endog - results.mu).max() <= 1e-13 * np.abs(model.endog).max():
        return Likelihood(math.inf, count + 1, sample, False, flags=(EXACT_FIT,))
    # statsmodels plugs in Pearson's estimate of the scale, which is not the maximum.
    guess = math.log(results.deviance / sample.size)
    best = minimize_scalar(lambda t: -at_scale(math.exp(t)), bracket=(guess - 0.1, guess))
    return Likelihood(-float(best.fun), count + 1, sample, False)


def _maximum_likelihood(results: Any) -> Likelihood:
    model, parameters = results.model, np.asarray(results.params)
    count = parameters.size - getattr(results, "k_constr", 0)
    if model.exog is not None and model.exog.size:
        rank = Whitener(model.exog, np.ones(len(model.exog)), intercept=False).rank
        count -= (model.exog.shape[1] - rank) * (parameters.shape[1] if parameters.ndim == 2 else 1)
    whole = bool((model.endog == np.round(model.endog)).all())
    if isinstance(model, _CLASSIFIERS) and whole:
        sample = Sample.of_classes(model.endog.astype(np.int64))
    else:
        sample = Sample.of(model.endog)
    return Likelihood(float(results.llf), count, sample, whole)


def _is_binary_glm(model: Any) -> bool:
    return (
        isinstance(getattr(model, "family", None), families.Binomial)
        and bool(np.isin(model.endog * model.n_trials, (0, 1)).all())
        and bool(np.all(model.n_trials == 1))
    )
