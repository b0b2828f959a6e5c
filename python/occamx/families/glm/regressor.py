"""Linear, Poisson and negative binomial regression."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.base import RegressorMixin

from occamx._convert import as_counts, as_vector, as_weights, check_bool, check_choice
from occamx._convert.estimators import check_target, read_design, read_new_rows
from occamx._types import Data, FloatArray
from occamx.evidence.fits import EXACT_FIT, Sample
from occamx.families.glm.base import GLM, MAX_PARAMETERS, RESIDUALS
from occamx.families.glm.problem import Layout

_FAMILIES = ("gaussian", "poisson", "negative_binomial")


class GLMRegressor(RegressorMixin, GLM):
    """Regression of numbers or counts, with standard errors, tests and an evidence.

    Args:
        family: "gaussian", or with a log link "poisson" or "negative_binomial", whose variance is
            mean + mean^2 / theta.
        fit_intercept: Whether the linear predictor has a constant.
        prior_scale: None fits by maximum likelihood. A number puts a Gaussian prior with that
            standard deviation on the slopes of the standardised columns (and standardised y, if
            Gaussian), and fits the posterior mode.
        n_jobs: Threads; every core by default. The result does not depend on it.
        progress: Whether to show a bar; by default only for a slow fit, on a terminal.

    Attributes:
        coef_, standard_errors_, p_values_: One for each of `terms_`, the columns with their
            categories expanded. A collinear column has a slope of 0 and an error of NaN.
        intercept_, covariance_: The covariance has the intercept first.
        sigma_, theta_: The Gaussian's residual standard deviation; the negative binomial's size.
        log_likelihood_, n_parameters_, deviance_: Sigma and theta count as parameters.
        log_evidence_, evidence_: Under `prior_scale`, or a scale of 2.5 if that is None.
        converged_, separated_, flags_, n_iter_: How the fit went. Each flag is also a warning.

    The limit is 4,000 parameters.

    >>> model = ox.GLMRegressor("poisson").fit([["a"], ["a"], ["b"], ["b"]], [1, 3, 5, 7])
    >>> model.terms_, np.exp(model.coef_).round(6), model.predict([["b"]]).round(6)
    (('x0[b]',), array([3.]), array([6.]))
    """

    def __init__(
        self,
        family: str = "gaussian",
        *,
        fit_intercept: bool = True,
        prior_scale: float | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.family = family
        self.fit_intercept = fit_intercept
        self.prior_scale = prior_scale
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, offset: Data = None) -> Self:
        """Text and categorical columns of `X` become dummies. Weights are frequencies.

        `offset` is added to the linear predictor: for counts, the log of each row's exposure.
        """
        family = check_choice(self.family, "family", _FAMILIES)
        intercept = check_bool(self.fit_intercept, "fit_intercept")
        check_target(y, self)
        design = read_design(X, sample_weight, intercept=intercept, max_columns=MAX_PARAMETERS)
        rows, columns = design.values.shape
        target = _read_target(y, family, rows)
        weights = as_weights(sample_weight, rows)
        layout = Layout.of(family, columns, intercept)
        self._fit(layout, design, target, weights, offset, Sample.of(target, weights))
        self._publish()
        self._flag(*design.flags)
        return self

    def predict(self, X: Data, *, offset: Data = None) -> FloatArray:
        """The expected y of each row."""
        return self._predict(X, offset, "mean")

    def score(self, X: Data, y: Data, sample_weight: Data = None, *, offset: Data = None) -> float:
        """R squared."""
        from sklearn.metrics import r2_score  # a heavy import

        mean = self.predict(X, offset=offset)
        target, weights = as_vector(y, "y", length=len(mean)), as_weights(sample_weight, len(mean))
        return float(r2_score(target, mean, sample_weight=weights))

    def residuals(
        self, X: Data, y: Data, kind: str = "deviance", *, offset: Data = None
    ) -> FloatArray:
        """One a row, unweighted: "deviance", "pearson" or "response" (y minus its prediction).

        All three are the same for the Gaussian.
        """
        check_choice(kind, "kind", RESIDUALS)
        mean = self.predict(X, offset=offset)
        target = _read_target(y, self._family, len(mean))
        gap = target - mean
        if kind == "response" or self._family == "gaussian":
            return gap
        mean, theta = np.maximum(mean, np.finfo(float).tiny), self._coefficients.estimate.theta
        if kind == "pearson":
            return gap / np.sqrt(mean + mean**2 / theta)
        spent = gap if math.isinf(theta) else (target + theta) * np.log1p(gap / (mean + theta))
        deviance = 2 * (special.rel_entr(target, mean) - spent)
        return np.asarray(np.sign(gap) * np.sqrt(np.maximum(deviance, 0)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags

    @property
    def _family(self) -> str:
        """As fitted, whatever `family` has been set to since."""
        return self._coefficients.layout.family

    def _publish(self) -> None:
        super()._publish()
        best = self._coefficients.estimate
        self.intercept_ = float(self._values[0]) if self._coefficients.layout.intercept else 0.0
        self.sigma_ = best.sigma if self._family == "gaussian" else None
        self.theta_ = best.theta if self._family == "negative_binomial" else None

    def _doubts(self) -> Iterator[str]:
        yield from super()._doubts()
        if self.theta_ == math.inf:
            yield "Poisson limit: the counts are not overdispersed, so theta is infinite"
        if self.log_likelihood_ == math.inf:
            yield EXACT_FIT
        if self._degrees_of_freedom() <= 0:
            yield (
                "no standard errors: there are no more observations than coefficients "
                "(weights count as frequencies)"
            )

    def _degrees_of_freedom(self) -> float:
        if self._family != "gaussian" or self._prior_scale is not None:
            return math.inf
        return self._sample.size - (self.n_parameters_ - 1)

    def _notes(self) -> tuple[str, ...]:
        if self.sigma_ is not None:
            return (f"Residual standard deviation {self.sigma_:.4g}.",)
        if self.theta_ is not None:
            return (f"theta {self.theta_:.4g}; the variance is mean + mean^2 / theta.",)
        return ()

    def _predictive(self, X: Data, offset: Data = None) -> tuple[FloatArray, FloatArray]:
        mean = self.predict(X, offset=offset)
        doubt = self._coefficients.predictor_variance(read_new_rows(X, self._encoder, self))
        best = self._coefficients.estimate
        if self._family == "gaussian":
            return mean, best.sigma**2 + doubt
        return mean, mean + mean**2 * (1 / best.theta + doubt)


def _read_target(y: Data, family: str, rows: int) -> FloatArray:
    return (as_vector if family == "gaussian" else as_counts)(y, "y", length=rows)
