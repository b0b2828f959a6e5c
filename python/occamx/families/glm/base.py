"""What the classifier and the regressor share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from occamx._convert.design import Design
from occamx._convert.estimators import (
    check_finite,
    read_new_rows,
    read_tall_columns,
    record_features,
)
from occamx._native import core
from occamx._runtime import ProgressBar, workers
from occamx._types import Data, FloatArray, IntArray
from occamx._warnings import warn
from occamx.evidence.fits import Likelihood, Sample
from occamx.evidence.result import Evidence
from occamx.families.glm.coefficients import Coefficients
from occamx.families.glm.fitting import estimate, estimate_gaussian
from occamx.families.glm.gaussian import Quadratic
from occamx.families.glm.inputs import read_offset, read_prior_scale
from occamx.families.glm.prior import DEFAULT_SCALE, Posterior
from occamx.families.glm.problem import NO_OFFSET, NOTHING, Layout, Problem
from occamx.families.glm.summary import GLMSummary

MAX_PARAMETERS = 4000
RESIDUALS = ("deviance", "pearson", "response")

_TITLES = {
    "binomial": "Logistic regression",
    "multinomial": "Multinomial regression",
    "ordinal": "Ordinal regression (proportional odds)",
    "gaussian": "Linear regression",
    "poisson": "Poisson regression",
    "negative_binomial": "Negative binomial regression",
}


class GLM(BaseEstimator):
    """A subclass reads the target, then calls `_fit`, `_publish` and `_flag`."""

    prior_scale: float | None
    n_jobs: int | None
    progress: bool | None
    _posterior: Posterior | Quadratic
    _positions: IntArray = np.empty(0, np.int64)
    """Where each level of a classifier stands among its sorted classes."""

    @property
    def p_values_(self) -> FloatArray:
        """Two-sided Wald tests that a slope is zero, in the shape of `coef_`."""
        check_is_fitted(self)
        return self._slopes_of(self._p_values())

    @property
    def evidence_(self) -> Evidence:
        """log p(y | X), under `prior_scale` or else the default prior."""
        check_is_fitted(self)
        posterior = self._posterior
        if isinstance(posterior, Quadratic):
            posterior, _ = posterior.integrate()
        log_z, log_likelihood, converged = posterior
        gaussian = self._coefficients.layout.family == "gaussian"
        return Evidence(
            log_z,
            converged=converged,
            method="quadrature" if gaussian else "Laplace",
            log_occam_factor=log_z - log_likelihood,
            sample=self._sample,
            flags=() if converged else ("did not converge: the posterior mode was not found",),
        )

    @property
    def log_evidence_(self) -> float:
        return self.evidence_.log_z

    def summary(self) -> GLMSummary:
        """The table of coefficients with their errors, tests and 95% intervals."""
        check_is_fitted(self)
        freedom = self._degrees_of_freedom()
        reach = special.stdtrit(freedom, 0.975) * self._errors
        return GLMSummary(
            title=_TITLES[self._coefficients.layout.family],
            terms=self._terms(),
            levels=self._term_levels(),
            is_slope=np.isin(np.arange(len(self._values)), self._coefficients.layout.slopes),
            estimate=self._values.copy(),
            standard_error=self._errors.copy(),
            statistic=self._statistics(),
            p_value=self._p_values(),
            lower=self._values - reach,
            upper=self._values + reach,
            degrees_of_freedom=freedom,
            n=self._sample.size,
            n_parameters=self.n_parameters_,
            log_likelihood=self.log_likelihood_,
            deviance=self.deviance_,
            log_evidence=self.log_evidence_,
            prior_scale=self._prior_scale or DEFAULT_SCALE,
            penalised=self._prior_scale is not None,
            notes=self._notes(),
            flags=self.flags_,
        )

    def _fit(
        self,
        layout: Layout,
        design: Design,
        y: FloatArray,
        weights: FloatArray | None,
        offset: Data,
        sample: Sample,
    ) -> None:
        scale = read_prior_scale(self.prior_scale)
        if layout.size > MAX_PARAMETERS:
            raise ValueError(
                f"X and y give the model {layout.size:,} parameters, but the limit is "
                f"{MAX_PARAMETERS:,}"
            )
        X = design.values
        offsets = NO_OFFSET if offset is None else read_offset(offset, len(X), layout.predictors)
        if weights is not None and not weights.all():
            check_finite(design)
            kept = weights > 0
            X, y, weights = X[kept], y[kept], weights[kept]
            offsets = offsets[kept] if offsets.size else offsets
        frequencies = NOTHING if weights is None else weights
        factors = design.encoder.groups if any(design.encoder.levels) else ()
        needs_offset = offsets.size > 0 and bool(offsets.any())
        if gaussian := layout.family == "gaussian":
            y, *units = core.glm.standardise_target(y, frequencies, offsets, layout.intercept)
            offsets = NO_OFFSET
        with ProgressBar(type(self).__name__, self.progress) as bar:
            try:
                problem = Problem(layout, X, y, frequencies, offsets, workers(self.n_jobs, bar))
            except ValueError:
                check_finite(design)
                raise
            best, self._posterior = (
                estimate_gaussian(problem, units, scale, factors)
                if gaussian
                else estimate(problem, scale, factors)
            )

        self._encoder, self._sample, self._prior_scale = design.encoder, sample, scale
        self._needs_offset = needs_offset
        self._coefficients = Coefficients(layout, best)
        self._values, self._errors, self.covariance_ = problem.model.restate(
            best.coefficients, best.covariance, best.target_scale
        )

    def _flag(self, *flags: str) -> None:
        self.flags_ = (*flags, *self._doubts())
        if self.flags_:
            warn(*self.flags_)

    def _publish(self) -> None:
        layout, best = self._coefficients.layout, self._coefficients.estimate
        dropped = layout.predictors * int(np.count_nonzero(best.aliased))
        if dropped:
            self._errors[layout.slopes[:, best.aliased]] = np.nan
        self.coef_ = self._slopes_of(self._values)
        self.standard_errors_ = self._slopes_of(self._errors)
        self.log_likelihood_ = best.log_likelihood
        self.deviance_ = best.deviance
        self.n_parameters_ = layout.size - dropped + (layout.family == "gaussian")
        self.n_iter_ = best.iterations
        self.converged_ = best.status == "converged"
        self.separated_ = best.status == "separated"
        self.terms_ = self._encoder.names
        record_features(self, self._encoder.sources, named=self._encoder.named)

    def _doubts(self) -> Iterator[str]:
        encoder, aliased = self._encoder, self._coefficients.estimate.aliased
        dropped = list(compress(encoder.names, aliased.tolist()))
        if any(encoder.levels):
            dropped += compress(encoder.sources, (not group for group in encoder.groups))
        if dropped:
            yield f"collinear: {_listing(dropped)} dropped, as constant or redundant"
        if self._sample.weights is not None and math.isclose(self._sample.size, 1, rel_tol=1e-3):
            yield (
                "weights sum to 1: they count as frequencies, so the errors and the evidence are "
                "those of one observation; scale them to sum to the number of observations"
            )
        if self.separated_:
            unbounded = compress(encoder.names, self._coefficients.unbounded(self._sample.size))
            yield (
                "separation: some outcomes are predicted perfectly, so there is no finite "
                f"estimate for {_listing(unbounded) or 'an intercept or threshold'}; "
                f"set prior_scale={DEFAULT_SCALE} to get one"
            )
        elif not self.converged_:
            advice = "set" if self._prior_scale is None else "lower"
            yield f"did not converge: check the offsets and weights, or {advice} prior_scale"

    def _predict(
        self, X: Data, offset: Data, output: Literal["linear", "mean", "log_probability", "winner"]
    ) -> NDArray[Any]:
        if not hasattr(self, "_encoder"):  # scikit-learn's check takes longer than a small call
            check_is_fitted(self)
        model = self._coefficients
        columns = None if type(X) is np.ndarray else read_tall_columns(X, self._encoder)
        rows = columns or read_new_rows(X, self._encoder, self, check_finite=False)
        offsets = NO_OFFSET
        if offset is not None:
            offsets = read_offset(offset, len(X if columns else rows), model.layout.predictors)
        elif self._needs_offset:
            warn("no offset: the model was fitted with one, so pass offset= (0 if that is meant)")
        values, finite = core.glm.predict(
            *model.predictor, self._positions, rows, offsets, output, workers(self.n_jobs)
        )
        if not finite:
            read_new_rows(X, self._encoder, self)  # names a cell that is not finite
            raise ValueError("X has values so large that the linear predictor overflows")
        return values

    def _slopes_of(self, values: FloatArray) -> FloatArray:
        layout = self._coefficients.layout
        by_class = layout.family in ("binomial", "multinomial")
        return values[layout.slopes if by_class else layout.slopes[0]]

    def _statistics(self) -> FloatArray:
        with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has errors of zero
            return self._values / self._errors

    def _p_values(self) -> FloatArray:
        tail: FloatArray = special.stdtr(self._degrees_of_freedom(), -np.abs(self._statistics()))
        return 2 * tail

    def _degrees_of_freedom(self) -> float:
        """Of the Wald statistics' t distribution."""
        return math.inf

    def _terms(self) -> tuple[str, ...]:
        layout = self._coefficients.layout
        return (("intercept",) * layout.intercept + self.terms_) * layout.predictors

    def _term_levels(self) -> tuple[str, ...] | None:
        return None

    def _notes(self) -> tuple[str, ...]:
        return ()

    def _likelihood(self) -> Likelihood:
        check_is_fitted(self)
        return Likelihood(
            self.log_likelihood_,
            self.n_parameters_,
            self._sample,
            discrete=self._coefficients.layout.family != "gaussian",
            penalised=self._prior_scale is not None,
            # A separated fit has an exact supremum and a proper evidence, so it may win, flagged.
            degenerate=not (self.converged_ or self.separated_),
            flags=self.flags_,
        )

    def _evidence(self) -> Evidence:
        return self.evidence_


def _listing(names: Iterable[str]) -> str:
    quoted = list(map(repr, names))
    return ", ".join(quoted[:8]) + f" and {len(quoted) - 8} more" * (len(quoted) > 8)
