"""`compare`: one table for evidences, plain numbers and fitted models."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NoReturn

from occamx._convert import as_vector, as_weights, check_choice, check_number
from occamx._types import Data, FloatArray
from occamx.evidence.averaging import own_data
from occamx.evidence.candidates import INFORMATION_CRITERIA, Candidate, information_criterion
from occamx.evidence.comparison import Comparison
from occamx.evidence.fits import Likelihood, Sample
from occamx.evidence.result import Evidence


def compare(
    models: Mapping[Any, Any],
    X: Data = None,
    y: Data = None,
    *,
    by: str | None = None,
    prior: Mapping[Any, float] | None = None,
    sample_weight: Data = None,
    log_jacobian: Mapping[Any, float] | None = None,
) -> Comparison:
    """Weigh models of the same data against each other.

    Args:
        models: {name: an Evidence, a log Z, or a fitted model}. A fitted model is one of ours, a
            statsmodels result, or scikit-learn's linear, logistic, Poisson or Gaussian mixture
            model, alone or ending a pipeline. Under an information criterion, plain numbers are
            that criterion's values.
        X, y: The data that scikit-learn's models were fitted to; no other model needs them. Either
            may be {name: that model's own}. A model fitted to a dataframe picks its columns.
        by: "evidence", "bic", "aic" or "aicc". The default is evidence if every model has one, else
            BIC. Criteria are recomputed, counting every estimated parameter, a variance too.
        prior: {name: weight}; equal by default.
        sample_weight: The frequencies that the fits used. n is then their sum.
        log_jacobian: {name: sum of log |dz/dy|} for each model of a transformed target z. For
            z = log(y) that is `-np.log(y).sum()`.

    Models of different rows or targets are refused, and so are penalised fits under AIC and BIC.

    >>> coins = {"fair": ox.evidence.bernoulli(5, 5, p=0.5), "any": ox.evidence.bernoulli(5, 5)}
    >>> c = ox.compare(coins)
    >>> c.best, round(c["any"].probability, 3), c.log_bayes_factor("any", "fair").strength
    ('any', 0.842, 'positive')
    """
    if not isinstance(models, Mapping):
        raise TypeError(f"models must be a dict of names and models, got {type(models).__name__}")
    if not models:
        raise ValueError("models is empty")
    if by is not None:
        by = check_choice(by, "by", ("evidence", *INFORMATION_CRITERIA))
    jacobians = _read_jacobians(log_jacobian, models)
    weights = None
    if sample_weight is not None:
        weights = as_weights(sample_weight, len(as_vector(sample_weight, "sample_weight")))
    entries = [
        _Entry(name, model, _adapt(name, model, X, y, weights), jacobians.get(name))
        for name, model in models.items()
    ]
    if by in (None, "evidence") and (evidences := _evidences(entries, required=by is not None)):
        return _by_evidence(entries, evidences, prior, weights)
    if by is not None and all(_is_number(entry.model) for entry in entries):
        return _by_given_criterion(entries, by, prior)
    return _by_criterion(entries, by or "bic", prior, weights)


@dataclass(frozen=True)
class _Entry:
    name: Hashable
    model: Any
    fit: Any
    """The model, or its stand-in that speaks the protocol of `occamx.evidence.fits`."""
    log_jacobian: float | None

    @property
    def predictor(self) -> Any:
        if self.log_jacobian is not None:
            return _Transformed(self.name)
        return None if self.fit is self.model else self.fit


@dataclass(frozen=True)
class _Transformed:
    """Keeps predictions on different scales from being averaged."""

    name: Hashable

    def _predictive(self, X: Data) -> NoReturn:
        raise TypeError(
            f"model {self.name!r} predicts a transformed target: carry each model's predictions "
            "back to y yourself, and pass them to average()"
        )


def _is_number(model: Any) -> bool:
    return isinstance(model, Real) and not isinstance(model, bool)


def _read_jacobians(given: Any, models: Mapping[Any, Any]) -> dict[Any, float]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise TypeError(f"log_jacobian must map a model's name to a number, got {given!r}")
    if unknown := given.keys() - models.keys():
        raise ValueError(f"log_jacobian names {unknown.pop()!r}, which is not one of the models")
    return {name: check_number(value, f"log_jacobian[{name!r}]") for name, value in given.items()}


def _adapt(name: Hashable, model: Any, X: Data, y: Data, weights: FloatArray | None) -> Any:
    if _is_number(model) or isinstance(model, Evidence) or hasattr(model, "_likelihood"):
        return model
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    try:
        if "statsmodels" in libraries:
            from occamx.evidence import from_statsmodels

            return from_statsmodels.adapt(model, weights)
        if "sklearn" in libraries:
            from occamx.evidence import from_sklearn

            return from_sklearn.adapt(
                model, own_data(X, name, "X"), own_data(y, name, "y"), weights
            )
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"model {name!r}: {error}") from error
    raise TypeError(
        f"model {name!r} is a {type(model).__name__}, but must be an Evidence, a log Z or a fitted "
        "model with a likelihood"
    )


def _evidences(entries: list[_Entry], *, required: bool) -> list[Evidence]:
    """Every model's evidence, or none at all if one has none."""
    evidences = []
    for entry in entries:
        evidence = entry.fit
        if _is_number(evidence):
            evidence = Evidence(float(evidence))
        elif not isinstance(evidence, Evidence):
            evidence = evidence._evidence() if hasattr(evidence, "_evidence") else None
        if evidence is None and required:
            raise ValueError(f"model {entry.name!r} has no evidence: compare by='bic' instead")
        if evidence is None:
            return []
        evidences.append(evidence)
    return evidences


def _by_evidence(
    entries: list[_Entry], evidences: list[Evidence], prior: Any, weights: FloatArray | None
) -> Comparison:
    candidates, samples, likelihoods = [], [], []
    for entry, evidence in zip(entries, evidences, strict=True):
        _check_evidence(entry, evidence, entries[0], evidences[0])
        if entry.log_jacobian:
            evidence = replace(evidence, log_z=evidence.log_z + entry.log_jacobian)
        candidate = Candidate.of_evidence(entry.name, evidence, entry.model)
        sample = evidence.sample
        if hasattr(entry.fit, "_likelihood"):
            likelihood = entry.fit._likelihood()
            likelihoods.append((entry, likelihood))
            sample = likelihood.sample
            candidate = candidate._replace(
                log_likelihood=likelihood.value + (entry.log_jacobian or 0),
                n_parameters=likelihood.n_parameters,
                status="degenerate" if likelihood.degenerate else "ok",
                flags=tuple(dict.fromkeys(candidate.flags + likelihood.flags)),
            )
        candidates.append(candidate._replace(predictor=entry.predictor))
        if sample is not None:
            samples.append((entry, sample))
    _check_same_data(samples, weights)
    flags = _mixed_measures(likelihoods)
    return Comparison.from_candidates(candidates, "evidence", prior=prior, flags=flags)


def _check_evidence(entry: _Entry, evidence: Evidence, first: _Entry, model: Evidence) -> None:
    if math.isnan(evidence.log_z) or (evidence.log_z == math.inf and not evidence.relative_to):
        raise ValueError(f"model {entry.name!r} has a log Z of {evidence.log_z}")
    if not evidence.error >= 0 and evidence.converged:
        raise ValueError(f"model {entry.name!r} has an error of {evidence.error} on its log Z")
    if evidence.relative_to != model.relative_to:
        bases = [
            f"relative to {own.relative_to}" if own.relative_to else "absolute"
            for own in (model, evidence)
        ]
        raise ValueError(
            f"the evidence of model {first.name!r} is {bases[0]} and that of {entry.name!r} is "
            f"{bases[1]}, so they cannot be mixed: compare fitted models by='bic' instead"
        )
    if evidence.relative_to and entry.log_jacobian is not None:
        raise ValueError(
            f"the evidence of model {entry.name!r} is relative to {evidence.relative_to} of its "
            "own target, so no log_jacobian can carry it to another: compare by='bic' instead"
        )


def _by_given_criterion(entries: list[_Entry], by: str, prior: Any) -> Comparison:
    candidates = []
    for entry in entries:
        if not entry.model > -math.inf:
            raise ValueError(f"model {entry.name!r} has {entry.model} as its {by.upper()}")
        criterion = float(entry.model) - 2 * (entry.log_jacobian or 0)
        candidates.append(Candidate(entry.name, criterion, model=entry.model))
    return Comparison.from_candidates(candidates, by, prior=prior)


def _by_criterion(
    entries: list[_Entry], by: str, prior: Any, weights: FloatArray | None
) -> Comparison:
    likelihoods = [(entry, _maximised_likelihood(entry, by)) for entry in entries]
    _check_same_data([(entry, likelihood.sample) for entry, likelihood in likelihoods], weights)
    candidates = []
    for entry, likelihood in likelihoods:
        value = likelihood.value + (entry.log_jacobian or 0)
        candidates.append(
            Candidate(
                entry.name,
                information_criterion(by, value, likelihood.n_parameters, likelihood.sample.size),
                value,
                likelihood.n_parameters,
                entry.model,
                "degenerate" if likelihood.degenerate else "ok",
                likelihood.flags,
                predictor=entry.predictor,
            )
        )
    flags = _mixed_measures(likelihoods)
    return Comparison.from_candidates(candidates, by, prior=prior, flags=flags, warn_of_all=True)


def _maximised_likelihood(entry: _Entry, by: str) -> Likelihood:
    if not hasattr(entry.fit, "_likelihood"):
        raise ValueError(
            f"model {entry.name!r} is an evidence or a plain number, which cannot be weighed "
            f"against the {by.upper()} of fitted models: give an evidence for all, or a fit for all"
        )
    likelihood: Likelihood = entry.fit._likelihood()
    if likelihood.penalised:
        raise ValueError(
            f"model {entry.name!r} is penalised, so it has no {by.upper()}: refit it without the "
            "penalty, or compare by='evidence'"
        )
    rows = min(likelihood.sample.rows, likelihood.sample.size)
    if likelihood.value == math.inf and likelihood.n_parameters > rows:
        flag = "saturated: with a coefficient for every row, it would fit any data exactly"
        return replace(likelihood, degenerate=True, flags=(flag,))
    return likelihood


def _check_same_data(samples: list[tuple[_Entry, Sample]], weights: FloatArray | None) -> None:
    if not samples:
        return
    first, expected = min(samples, key=lambda pair: pair[0].log_jacobian is not None)
    expected.check_frequencies()
    dropped = next((sample.dropped for _, sample in samples if sample.dropped is not None), None)
    for entry, sample in samples:
        both = f"models {first.name!r} and {entry.name!r} were fitted"
        if sample.rows != expected.rows:
            raise ValueError(
                f"{both} to different rows ({expected.rows:,} and {sample.rows:,}): drop rows with "
                "missing values before fitting any model"
            )
        if len({sample.dropped, dropped} - {None}) > 1:
            raise ValueError(
                f"model {entry.name!r} was fitted to different rows from another, as each left out "
                "its own: drop rows with missing values before fitting any model"
            )
        if sample.weights != expected.weights:
            raise ValueError(f"{both} with different weights")
        if not sample.has_target_of(expected) and entry.log_jacobian is None:
            raise ValueError(
                f"{both} to different targets, or to different rows or orders of rows; if one "
                "target is a transform of the other, give its log_jacobian"
            )
    if weights is not None and Sample.of(weights, weights).weights != expected.weights:
        raise ValueError(f"model {first.name!r} was not fitted with this sample_weight")


def _mixed_measures(likelihoods: list[tuple[_Entry, Likelihood]]) -> list[str]:
    names = {likelihood.discrete: entry.name for entry, likelihood in likelihoods}
    if len(names) < 2:
        return []
    return [
        f"model {names[True]!r} gives probabilities and {names[False]!r} a density, which compare "
        "only if the density varies little between neighbouring whole numbers"
    ]
