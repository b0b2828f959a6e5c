"""Reads the likelihood of a statsmodels result, counting parameters our way."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from statsmodels.base.model import GenericLikelihoodModel
from statsmodels.discrete import discrete_model as discrete
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.regression.linear_model import GLS, WLS
from statsmodels.regression.mixed_linear_model import MixedLM
from statsmodels.regression.recursive_ls import RecursiveLS
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.regime_switching.markov_switching import MarkovSwitching
from statsmodels.tsa.statespace.mlemodel import MLEModel
from statsmodels.tsa.vector_ar.var_model import VAR

from occamx._convert import as_frame, as_table, as_vector
from occamx._types import Data, FloatArray
from occamx.evidence.audit import NEGLIGIBLE_SHORTFALL, Residuals, short_of_maximum
from occamx.evidence.designs import Whitener
from occamx.evidence.fits import (
    EXACT_FIT,
    PENALISED,
    Likelihood,
    Sample,
    gaussian_log_likelihood,
)

_CLASSIFIERS = (discrete.BinaryModel, OrderedModel)
_TIME_SERIES = (AutoReg, ETSModel, MarkovSwitching, MLEModel)  # whose AIC is 2 k - 2 log L


def adapt(results: Any, weights: FloatArray | None) -> _Fit:
    """A stand-in for `results` that speaks the protocol of `occamx.evidence.fits`."""
    if not hasattr(results, "params") or not hasattr(results, "model"):
        raise TypeError("it is not a fit: pass the result of its fit() method")
    model = results.model
    if hasattr(model, "penal") or type(results).__name__.startswith(("L1", "Regularized")):
        raise ValueError(PENALISED)
    if getattr(model, "endog", None) is None:
        raise ValueError("it no longer holds its data: compare it before calling remove_data()")
    likelihood = _read(results, weights)
    likelihood = replace(likelihood, sample=_with_row_identities(likelihood, model))
    if not math.isfinite(likelihood.value) and EXACT_FIT not in likelihood.flags:
        flag = f"no likelihood: statsmodels gives {likelihood.value}"
        likelihood = replace(likelihood, value=math.nan, flags=(flag,))
    solved = getattr(results, "results_constrained", results)
    outcome = getattr(solved, "mle_retvals", None)
    converged = outcome.get("converged", True) if isinstance(outcome, dict) else True
    if not (converged and getattr(solved, "converged", True)):
        flag = "did not converge: its likelihood may be too low, or have no maximum"
        likelihood = likelihood.flagged(flag)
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

    @property
    def _needs_offset(self) -> bool:
        model = self.results.model
        return any(getattr(model, name, None) is not None for name in ("offset", "exposure"))

    def _arguments(self, X: Data, offset: Data) -> dict[str, Any]:
        """For statsmodels' `predict` and `get_prediction`."""
        design = self._design(pd.DataFrame(X) if isinstance(X, Mapping) else X)
        if offset is None:
            return {"exog": design}
        offsets = np.full(len(design), offset) if np.ndim(offset) == 0 else offset
        return {"exog": design, "offset": as_vector(offsets, "offset", length=len(design))}

    def _design(self, X: Data) -> Any:
        """A formula reads a dataframe itself; else columns are picked and a constant is added."""
        model, frame = self.results.model, as_frame(X)
        if getattr(model, "formula", None) is not None:
            if frame is None:
                raise TypeError("X must be a dataframe, as a model was fitted from a formula")
            rows = frame.to_pandas().reset_index(drop=True)
            # A formula leaves out incomplete rows, which would misalign the predictions.
            with np.errstate(all="ignore"):
                predicted = self.results.predict(rows)
            if (missing := pd.isna(np.reshape(np.asarray(predicted), (len(rows), -1)))).any():
                raise ValueError(f"X has a missing value at row {missing.any(axis=1).argmax()}")
            return rows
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
    def _predictive(self, X: Data, offset: Data = None) -> tuple[FloatArray, FloatArray]:
        results, arguments = self.results, self._arguments(X, offset)
        prediction = results.get_prediction(**arguments)
        if isinstance(results.model, discrete.CountModel):
            noise = np.asarray(results.predict(**arguments, which="var"))
            return np.asarray(prediction.predicted), noise + np.square(prediction.se)
        mean, doubt = np.asarray(prediction.predicted_mean), np.asarray(prediction.var_pred_mean)
        if isinstance(results.model, GLM):
            return mean, results.scale * results.family.variance(mean) + doubt
        # statsmodels divides by rows, where weights that are frequencies call for their sum.
        spare = results.df_resid + self.likelihood.sample.size - self.likelihood.sample.rows
        return mean, (results.scale + doubt) * (results.df_resid / spare if spare > 0 else math.inf)


class _Classifier(_Fit):
    @property
    def classes_(self) -> Any:
        model = self.results.model
        if isinstance(model, OrderedModel):
            return np.asarray(model.labels)
        labels = np.asarray(model.data.orig_endog)
        if labels.size == len(labels):
            return np.unique(labels)
        return np.asarray(getattr(model.data.orig_endog, "columns", range(labels.shape[1])))

    def predict_proba(self, X: Data, offset: Data = None) -> FloatArray:
        return np.asarray(self.results.predict(**self._arguments(X, offset)))


class _Binary(_Fit):
    """As in statsmodels, its prediction is the chance of a 1."""

    classes_ = (0, 1)

    def _predictive(self, X: Data, offset: Data = None) -> tuple[FloatArray, FloatArray]:
        chance = np.asarray(self.results.predict(**self._arguments(X, offset)))
        return chance, chance * (1 - chance)

    def predict_proba(self, X: Data, offset: Data = None) -> FloatArray:
        chance = self._predictive(X, offset)[0]
        return np.column_stack([1 - chance, chance])


def _with_row_identities(likelihood: Likelihood, model: Any) -> Sample:
    """Equal targets can hide different rows, and the same rows can come in another order."""
    sample = likelihood.sample
    if dropped := tuple(getattr(model.data, "missing_row_idx", ())):
        sample = replace(sample, dropped=hash(dropped))
    labels = model.data.row_labels
    if labels is None or len(labels) != sample.rows or model.endog.shape != (sample.rows,):
        return sample
    target = pd.Series(model.endog, labels, dtype=np.float64)
    total = int(pd.util.hash_pandas_object(target).to_numpy().sum())
    return replace(sample, labelled=hash((total, likelihood.discrete)))


def _read(results: Any, weights: FloatArray | None) -> Likelihood:
    model = results.model
    if isinstance(model, (WLS, GLS)):
        return _least_squares(results, weights)
    if isinstance(model, GLM) and not hasattr(model, "cov_struct"):  # which marks a GEE
        return _audit_glm(results, _glm(results))
    if isinstance(model, MixedLM) and model.reml:
        raise ValueError("REML likelihoods do not compare across models: refit with reml=False")
    if isinstance(model, VAR):  # its own AIC is per row, and leaves out the covariance
        count = np.size(results.params) + results.neqs * (results.neqs + 1) // 2
        return Likelihood(float(results.llf), count, Sample.of(model.endog[-results.nobs :]), False)
    if isinstance(model, (MixedLM, *_TIME_SERIES)) and not isinstance(model, RecursiveLS):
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
    short = audit.shortfall > NEGLIGIBLE_SHORTFALL and int(model.rank) < whitener.rank
    if audit.exact:
        value = math.inf
    else:
        value = gaussian_log_likelihood(results.ssr, sample.size) if declared else results.llf
    # statsmodels' rank depends on the units, so it can be too low even where its fit is right.
    count = 1 + (whitener.rank if rank == model.rank else rank)
    count += model.order if hasattr(results, "iter") else 0  # GLSAR fitted its own correlations
    flags = (EXACT_FIT,) * audit.exact + (short_of_maximum(audit.shortfall),) * short
    return Likelihood(float(value), count, sample, False, flags=flags)


def _audit_glm(results: Any, likelihood: Likelihood) -> Likelihood:
    """statsmodels takes badly scaled columns for collinear, and may then leave them unfitted."""
    model, rank = results.model, round(results.df_model) + 1
    if (
        rank >= model.exog.shape[1]
        or hasattr(results, "k_constr")
        or hasattr(results, "regularized")
        or likelihood.flags
    ):
        return likelihood
    whitener = Whitener(model.exog, np.ones(len(model.exog)), intercept=False)
    if whitener.rank <= rank:
        return likelihood
    likelihood = replace(likelihood, n_parameters=likelihood.n_parameters + whitener.rank - rank)
    design = whitener(model.exog)
    gradient = model.score_factor(results.params, results.scale) @ design
    curvature = design.T * model.hessian_factor(results.params, results.scale, False) @ design
    shortfall = gradient @ np.linalg.lstsq(curvature, gradient)[0] / 2
    if shortfall > NEGLIGIBLE_SHORTFALL:
        return likelihood.flagged(short_of_maximum(shortfall))
    return likelihood


def _glm(results: Any) -> Likelihood:
    model, family = results.model, results.family
    # After a penalty has picked columns for a plain refit, df_model counts the constant too.
    refitted = getattr(results, "regularized", False)
    count = int(np.count_nonzero(results.params)) if refitted else round(results.df_model) + 1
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
