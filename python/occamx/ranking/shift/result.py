"""What `detect_shift` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from occamx._report import Column, Report, Result
from occamx._types import FloatArray, IntArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAMED_COLUMNS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Shift(Result):
    """How new rows differ from old ones. `names`, `p_values` and `distances` go by column."""

    p_value: float
    """For the hypothesis that nothing has changed."""
    alpha: float
    names: tuple[str, ...]
    p_values: FloatArray
    """Corrected for looking at all the columns."""
    distances: FloatArray
    """From 0 to 1: Kolmogorov's distance for numbers, total variation for categories."""
    pairs: tuple[tuple[str, str], ...]
    """The pairs of columns that have changed most in how they move together, if any have."""
    weights: FloatArray
    """For each old row, how much commoner its like is among the new; all 1 if there is no shift."""

    @property
    def shifted(self) -> bool:
        return self.p_value <= self.alpha

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns whose own distribution has changed, the clearest first."""
        return tuple(self.names[i] for i in self._order() if self.p_values[i] <= self.alpha)

    @property
    def effective_size(self) -> float:
        """How many equally weighted rows the weighted ones are worth."""
        return effective_size(self.weights)

    def summary(self) -> str:
        """The verdict in a sentence."""
        if not self.shifted:
            return f"No shift is found (p = {self.p_value:.3g})."
        others = len(self.columns) - _NAMED_COLUMNS
        where = ", ".join(self.columns[:_NAMED_COLUMNS]) + f" and {others} more" * (others > 0)
        where = where or "how {} and {} move together".format(*self.pairs[0])
        return (
            f"The new data differ (p = {self.p_value:.3g}) in {where}. Weighted towards them,"
            f" {len(self.weights):,} rows are worth {self.effective_size:,.0f}."
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """The distance between old and new in each column, up to the clearest 20."""
        from occamx._report.plots.ranking import plot_shift

        order = self._order()[:20]
        names = [self.names[index] for index in order]
        return plot_shift(ax, names, self.distances[order], self.p_values[order] <= self.alpha)

    def _order(self) -> IntArray:
        return np.asarray(np.lexsort((-self.distances, self.p_values)))

    def _report(self) -> Report:
        order = self._order()
        columns = [
            Column("column", [self.names[index] for index in order]),
            Column("distance", self.distances[order], ".3f"),
            Column("p_value", self.p_values[order], ".3g"),
        ]
        pairs = "; ".join(f"{first} and {second}" for first, second in self.pairs)
        return Report(self.summary(), columns, [f"Changed together: {pairs}."] if pairs else [])


def effective_size(weights: FloatArray) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum())
