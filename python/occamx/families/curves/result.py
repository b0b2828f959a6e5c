"""A comparison of curves, which can draw them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from occamx._convert import check_choice
from occamx._report import Column
from occamx._types import Data, FloatArray
from occamx.evidence.averaging import contributors
from occamx.evidence.candidates import Candidate
from occamx.evidence.comparison import Comparison
from occamx.families.curves.decay import DecayingFourierFit
from occamx.families.curves.fits import CONSTANT_MODEL, Curve, FourierFit, Posterior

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
    _axes: tuple[str, str]
    """Their names."""

    def predict(self, X: Data, *, return_std: bool = False, offset: Data = None) -> Any:
        """The curves at `X`, averaged by their probabilities, as in `Comparison.predict`."""
        if offset is not None or isinstance(X, Mapping):
            return super().predict(X, return_std=return_std, offset=offset)
        return self._average.predict(self.model._factor.timeline.read(X), return_std)

    def plot(self, ax: Axes | None = None, *, kind: str = "fit") -> Axes:
        """Draw the best "fit" through the data, the "probabilities", or the "occam" factors."""
        if check_choice(kind, "kind", ("fit", "probabilities", "occam")) != "fit":
            return super().plot(ax, kind=kind)
        from occamx._report.plots import curves

        x, y = self._points
        factor, model = self.model._factor, self.model
        timeline, period = factor.timeline, factor.basis.period
        folded = isinstance(model, FourierFit) and np.ptp(x) > _MOST_CYCLES * period
        if folded:  # rounding must not move the start of a cycle to its end
            x = x - period * np.floor(x / period + 1e-9)
        grid = np.linspace(x.min(), x.max(), _POINTS_ON_CURVE)
        mean, sd = model._curve.predict(grid, return_std=True)
        drawn, axis = timeline.to_draw(
            np.append(x, grid), self._axes[0], period if folded else None
        )
        x, grid = np.split(drawn, [len(x)])
        return curves.fit(x, y, grid, mean, sd, self._label(self.best), (axis, self._axes[1]), ax)

    @cached_property
    def _average(self) -> Curve:
        live = contributors(self.candidates)
        pooled = Posterior.pool([c.probability for c in live], [c.model for c in live])
        curve: Curve = self.model._factor.curve(pooled)
        return curve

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
