"""Logistic, multinomial and ordinal regression."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from occamx._convert import as_weights, check_bool, check_choice
from occamx._convert.estimators import check_target, read_design
from occamx._types import Data, FloatArray
from occamx.evidence.fits import Sample
from occamx.families.glm.base import GLM, MAX_PARAMETERS, RESIDUALS
from occamx.families.glm.levels import arrange_classes, read_labels
from occamx.families.glm.problem import Layout


class GLMClassifier(ClassifierMixin, GLM):
    """Regression of classes, with standard errors, tests and an evidence.

    Args:
        family: "multinomial", or "ordinal" for logit P(y <= level j) = threshold j - x . coef.
            With two classes, both are logistic regression.
        levels: The classes from lowest to highest, or with the baseline first. Ordinal labels need
            it unless they are numbers or an ordered categorical.
        fit_intercept: Whether the linear predictors have a constant. An ordinal model must.
        prior_scale: None fits by maximum likelihood. A number puts a Gaussian prior with that
            standard deviation on the slopes of the standardised columns, and fits the posterior
            mode, which exists under separation too. 2.5 is a weak prior.
        n_jobs: Threads; every core by default. The result does not depend on it.
        progress: Whether to show a bar; by default only for a slow fit, on a terminal.

    Attributes:
        classes_: The labels, sorted as scikit-learn's scorers expect: the order of `predict_proba`.
        levels_: The labels in the model's order.
        coef_, standard_errors_, p_values_: A column for each of `terms_`, the columns with their
            categories expanded, and a row for each level after the baseline. They are vectors for
            an ordinal model. A collinear column has a slope of 0 and an error of NaN.
        intercept_: One for each level after the baseline, or an ordinal model's thresholds.
        thresholds_: The ordinal family's, ascending; otherwise None.
        covariance_: In the order of the rows of `summary()`.
        log_likelihood_, n_parameters_, deviance_: Of the fit.
        log_evidence_, evidence_: Under `prior_scale`, or a scale of 2.5 if that is None.
        converged_, separated_, flags_, n_iter_: How the fit went. Each flag is also a warning.

    The limit is 4,000 parameters.

    >>> X, y = np.arange(9.0).reshape(-1, 1), [0, 0, 1, 0, 2, 1, 2, 1, 2]
    >>> model = ox.GLMClassifier("ordinal").fit(X, y)
    >>> model.coef_.round(3), model.thresholds_.round(3)
    (array([0.77]), array([1.875, 4.422]))
    """

    def __init__(
        self,
        family: str = "multinomial",
        levels: Data = None,
        *,
        fit_intercept: bool = True,
        prior_scale: float | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.family = family
        self.levels = levels
        self.fit_intercept = fit_intercept
        self.prior_scale = prior_scale
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, offset: Data = None) -> Self:
        """Text and categorical columns of `X` become dummies. Weights are frequencies.

        `offset` is added to x . coef. With more than two unordered classes it has a column for
        each, in the order of `levels_`.
        """
        family = check_choice(self.family, "family", ("multinomial", "ordinal"))
        intercept, ordinal = check_bool(self.fit_intercept, "fit_intercept"), family == "ordinal"
        if ordinal and not intercept:
            raise ValueError("fit_intercept must be True for an ordinal model: it needs thresholds")
        check_target(y, self)
        design = read_design(X, sample_weight, intercept=intercept, max_columns=MAX_PARAMETERS)
        rows, columns = design.values.shape
        weights = as_weights(sample_weight, rows)
        labels = read_labels(y, rows)
        levels, codes, flags = arrange_classes(labels, weights, self.levels, ordinal=ordinal)

        if len(levels) == 2:
            layout = Layout.of("binomial", columns, intercept)
        else:
            layout = Layout.of(family, columns, intercept and not ordinal, len(levels))
        sample = Sample.of_classes(codes, weights)
        self._fit(layout, design, codes.astype(np.float64), weights, offset, sample)
        self._ordinal, self._levels = ordinal, levels
        self._publish()
        self._flag(*flags, *design.flags)
        return self

    def predict(self, X: Data, *, offset: Data = None) -> NDArray[Any]:
        """The most probable class of each row."""
        winners = self._predict(X, offset, "winner")
        return self.levels_.take(winners)

    def predict_proba(self, X: Data, *, offset: Data = None) -> FloatArray:
        """Rows by `classes_`."""
        return self._predict(X, offset, "mean")

    def predict_log_proba(self, X: Data, *, offset: Data = None) -> FloatArray:
        """Rows by `classes_`; finite even where a probability rounds to zero."""
        return self._predict(X, offset, "log_probability")

    def decision_function(self, X: Data, *, offset: Data = None) -> FloatArray:
        """The log odds of `classes_[1]` if there are two classes, else the log probabilities."""
        if len(self._positions) != 2:
            return self.predict_log_proba(X, offset=offset)
        odds = self._predict(X, offset, "linear")
        return odds if self._positions[1] else -odds

    def score(self, X: Data, y: Data, sample_weight: Data = None, *, offset: Data = None) -> float:
        """Accuracy. A label that the fit never saw counts as a miss."""
        winners = self._predict(X, offset, "winner")
        labels = read_labels(y, len(winners))
        unseen = tuple(set(labels.levels) - set(self._levels))
        hits = labels.recode(self._levels + unseen, "y") == winners
        return float(np.average(hits, weights=as_weights(sample_weight, len(hits))))

    def residuals(
        self, X: Data, y: Data, kind: str = "deviance", *, offset: Data = None
    ) -> FloatArray:
        """Unweighted "deviance", "pearson" or "response" (observed minus probability) residuals.

        With two classes there is one a row, positive for `levels_[1]`. With more, the deviance
        residuals have no sign, and the others have a column for each of `classes_`.
        """
        check_choice(kind, "kind", RESIDUALS)
        logs = self.predict_log_proba(X, offset=offset)
        codes = read_labels(y, len(logs)).recode(tuple(self.classes_), "y")
        observed = codes[:, np.newaxis] == np.arange(logs.shape[1])
        event = self._positions[1] if logs.shape[1] == 2 else slice(None)
        if kind == "deviance":
            sign = np.where(observed[:, event], 1, -1) if logs.shape[1] == 2 else 1
            return np.asarray(sign * np.sqrt(-2 * logs[observed]))
        chance, rest = np.exp(logs), np.maximum(-np.expm1(logs), np.finfo(float).tiny)
        if kind == "response":
            return np.where(observed, rest, -chance)[:, event]
        root_odds = np.exp((logs - np.log(rest)) / 2 * np.where(observed, -1, 1))
        return np.where(observed, root_odds, -root_odds)[:, event]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self.family == "ordinal"  # on classes that have no order
        return tags

    def _publish(self) -> None:
        super()._publish()
        layout = self._coefficients.layout
        self.levels_ = _label_array(self._levels)
        sorting = self.levels_.argsort()
        self.classes_, self._positions = self.levels_[sorting], sorting.argsort()
        constants = self._values[layout.constants]
        self.intercept_ = constants if len(constants) else np.zeros(layout.predictors)
        sign = 1 if layout.family == "ordinal" else -1
        self.thresholds_ = sign * constants if self._ordinal else None

    def _terms(self) -> tuple[str, ...]:
        if self._coefficients.layout.family != "ordinal":
            return super()._terms()
        return (*self.terms_, *(f"{low} | {high}" for low, high in pairwise(self._levels)))

    def _term_levels(self) -> tuple[str, ...] | None:
        layout = self._coefficients.layout
        if layout.family != "multinomial":
            return None
        return tuple(str(level) for level in self._levels[1:] for _ in range(layout.width))

    def _notes(self) -> tuple[str, ...]:
        if self._coefficients.layout.family == "ordinal":
            return ("logit P(y <= level) = threshold - x . coef; a | b is the threshold above a.",)
        event = repr(self._levels[1]) if len(self._levels) == 2 else "each level"
        return (f"Estimates are log odds of {event} against {self._levels[0]!r}.",)


def _label_array(labels: tuple[Any, ...]) -> NDArray[Any]:
    if np.isscalar(labels[0]):
        return np.array(labels)
    return np.fromiter(labels, dtype=object)
