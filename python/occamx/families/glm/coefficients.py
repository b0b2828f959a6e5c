"""An estimate in the user's units, and its linear predictors."""

from dataclasses import dataclass

import numpy as np

from occamx._types import BoolArray, FloatArray
from occamx.families.glm.fitting import Estimate
from occamx.families.glm.problem import Layout, Units

# Terms this large that cancel would cost a prediction three digits.
_FAR_FROM_ORIGIN = 1e3
# Of a column's largest effect, per unit of weight; a well-posed fit stays far below it.
_UNBOUNDED_VARIANCE = 1e9


@dataclass(frozen=True)
class Coefficients:
    """It keeps the standardised form, in which predictions and their errors do not cancel."""

    layout: Layout
    estimate: Estimate

    @property
    def units(self) -> Units:
        return self.estimate.units

    def in_user_units(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The values, their standard errors and their covariance, in the layout's order."""
        layout, estimate, count = self.layout, self.estimate, self.layout.coefficients
        zero = -self.units.centre / self.units.scale
        unit = np.full(count, estimate.target_scale)
        unit[layout.slopes] = estimate.target_scale / self.units.scale
        covariance = layout.move_origin(layout.move_origin(estimate.covariance, zero).T, zero)
        errors = np.sqrt(covariance.diagonal()) * unit
        errors[layout.slopes[:, estimate.aliased]] = np.nan
        with np.errstate(over="ignore"):
            covariance *= unit
            covariance *= unit[:, np.newaxis]
        return layout.move_origin(estimate.coefficients, zero) * unit, errors, covariance

    def predictors(self, X: FloatArray) -> FloatArray:
        """Rows by predictors; for an ordinal model, rows by thresholds: logit P(y > level)."""
        layout, (centre, scale, *_) = self.layout, self.units
        standard = self.estimate.coefficients * self.estimate.target_scale
        slopes = standard[layout.slopes] / scale
        constants = standard[layout.constants] * (-1 if layout.family == "ordinal" else 1)
        if len(constants) == 0:
            return X @ slopes.T
        if (np.abs(slopes) @ np.abs(centre)).max() > _FAR_FROM_ORIGIN * self.estimate.target_scale:
            return (X - centre) @ slopes.T + constants
        return X @ slopes.T + (constants - slopes @ centre)

    def predictor_variance(self, X: FloatArray) -> FloatArray:
        """Of a model's only predictor."""
        rows = np.ones((len(X), self.layout.width))
        rows[:, self.layout.intercept :] = (X - self.units.centre) / self.units.scale
        variance: FloatArray = np.einsum("ij,ij->i", rows @ self.estimate.covariance, rows)
        return variance * self.estimate.target_scale**2

    def unbounded(self, total_weight: float) -> BoolArray:
        """For each column, whether a separation leaves a slope of it undetermined."""
        slopes = self.estimate.coefficients[self.layout.slopes]
        variances = self.estimate.covariance.diagonal()[self.layout.slopes]
        vast = variances * self.units.reach**2 * total_weight > _UNBOUNDED_VARIANCE
        # An outlier inflates the reach too, but leaves the slope comparable to its error.
        return np.asarray((vast & (100 * slopes**2 < variances)).any(axis=0))
