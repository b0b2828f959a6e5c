"""What an estimate says of new rows and of its own slopes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from occamx._types import BoolArray, FloatArray
from occamx.families.glm.fitting import Estimate
from occamx.families.glm.problem import Layout, Units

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

    @cached_property
    def predictor(self) -> tuple[str, FloatArray, FloatArray, FloatArray]:
        """The family, centres, slopes and constants, as `core.glm.predict` takes them."""
        layout, units = self.layout, self.units
        standard = self.estimate.coefficients * self.estimate.target_scale
        constants = standard[layout.constants] * (-1 if layout.family == "ordinal" else 1)
        if len(constants) == 0:
            constants = np.zeros(layout.predictors)
        return layout.family, units.centre, standard[layout.slopes] / units.scale, constants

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
