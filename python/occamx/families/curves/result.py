"""A comparison of curves, which can draw them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from occamx._convert import check_choice
from occamx._report import Column
from occamx._types import FloatArray
from occamx.evidence.candidates import Candidate
from occamx.evidence.comparison import Comparison
from occamx.families.curves.decay import DecayingFourierFit
from occamx.families.curves.fits import CONSTANT_MODEL, FourierFit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS_ON_CURVE = 600
_MOST_CYCLES = 4  # more are folded onto one, or the drawn curve would blur and alias


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CurveComparison(Comparison):
    """Polynomials by degree, or Fourier series by order."""

    _named_by: str
    _points: FloatArray
    """x and y, or an even share of them, to draw."""

    def plot(self, ax: Axes | None = None, *, kind: str = "fit") -> Axes:
        """Draw the best "fit" through the data, the "probabilities", or the "occam" factors."""
        if check_choice(kind, "kind", ("fit", "probabilities", "occam")) != "fit":
            return super().plot(ax, kind=kind)
        from occamx._report.plots import curves

        x, y = self._points
        axis = "x"
        if isinstance(self.model, FourierFit) and np.ptp(x) > _MOST_CYCLES * self.model.period:
            x, axis = x % self.model.period, f"x modulo {self.model.period:g}"
        grid = np.linspace(x.min(), x.max(), _POINTS_ON_CURVE)
        mean, sd = self.model.predict(grid, return_std=True)
        return curves.fit(x, y, grid, mean, sd, self._label(self.best), axis, ax)

    def _fit_and_total(self, candidate: Candidate) -> tuple[float, float]:
        fit, total = super()._fit_and_total(candidate)
        factor = candidate.model._factor
        if self.by == "evidence" and factor.rss[0]:
            # The evidence is relative, so the constant model's fit sets the level.
            total += factor.log_likelihoods([factor.rss[0]])[0]
        return fit, total

    def _columns(self, ranked: Sequence[Candidate]) -> list[Column]:
        columns = super()._columns(ranked)
        if isinstance(self.model, DecayingFourierFit):
            effective = [candidate.model.effective_parameters for candidate in ranked]
            columns.append(Column("effective_parameters", effective, ".1f"))
        return columns

    def _label(self, name: Hashable) -> str:
        if isinstance(name, tuple):
            return "order {} with decay {:g}".format(*name)
        return f"{self._named_by} {name}"

    def _notes(self) -> list[str]:
        return [f"log_z is relative to {CONSTANT_MODEL}."] if self.by == "evidence" else []
