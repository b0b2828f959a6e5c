"""The printed table of a fitted GLM."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from occamx._report import Column, Report, Result
from occamx._types import BoolArray, FloatArray
from occamx.evidence.candidates import information_criterion

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GLMSummary(Result):
    """A row a coefficient, with Wald tests and 95% intervals, and the figures of the whole fit."""

    title: str
    terms: tuple[str, ...]
    levels: tuple[str, ...] | None
    """The class of each row of a multinomial model."""
    is_slope: BoolArray
    estimate: FloatArray
    standard_error: FloatArray
    statistic: FloatArray
    p_value: FloatArray
    lower: FloatArray
    upper: FloatArray
    degrees_of_freedom: float
    """Of the t statistics; infinite for z."""
    n: float
    n_parameters: int
    log_likelihood: float
    deviance: float
    log_evidence: float
    prior_scale: float
    penalised: bool
    """Whether the prior shaped the estimates too, and not only the evidence."""
    notes: tuple[str, ...]

    @property
    def aic(self) -> float:
        """NaN for a penalised fit, which is not at the maximum."""
        return self._criterion("aic")

    @property
    def bic(self) -> float:
        """NaN for a penalised fit, which is not at the maximum."""
        return self._criterion("bic")

    def _criterion(self, by: str) -> float:
        if self.penalised:
            return math.nan
        return information_criterion(by, self.log_likelihood, self.n_parameters, self.n)

    def _report(self) -> Report:
        verdict = (
            f"{self.title}: log-likelihood {self.log_likelihood:.3f}, "
            f"{self.n_parameters} parameters, {self.n:,.10g} observations"
        )
        columns = [
            *([Column("level", self.levels)] if self.levels else []),
            Column("term", self.terms),
            Column("estimate", self.estimate, "#.4g"),
            Column("se", self.standard_error, "#.4g"),
            Column("z" if math.isinf(self.degrees_of_freedom) else "t", self.statistic, ".2f"),
            Column("p_value", self.p_value, ".2g"),
            Column("lower", self.lower, "#.4g"),
            Column("upper", self.upper, "#.4g"),
        ]
        if self.penalised:
            fit = "Estimates are posterior modes, and errors posterior standard deviations."
        else:
            fit = f"AIC {self.aic:.2f}, BIC {self.bic:.2f}."
        notes = [
            *self.notes,
            f"Intervals are 95%. Deviance {self.deviance:.6g}. {fit}",
            f"Log evidence {self.log_evidence:.2f}, under a Gaussian prior with "
            f"sd {self.prior_scale:g} on standardised slopes.",
        ]
        return Report(verdict, columns, notes, max_rows=100)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the slopes with their 95% intervals."""
        from occamx._report.plots import glm

        rows = np.flatnonzero(self.is_slope)
        terms = [self.terms[row] for row in rows]
        levels = [self.levels[row] for row in rows] if self.levels else None
        return glm.slopes(
            terms, levels, self.estimate[rows], self.lower[rows], self.upper[rows], ax
        )
