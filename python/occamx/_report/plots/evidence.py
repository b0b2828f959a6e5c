"""Fitted curves with their posterior bands."""

from collections.abc import Sequence

from occamx._report.plots import PALETTE, Axes, get_axes, literal
from occamx._types import FloatArray


def curves_with_bands(
    x: FloatArray,
    y: FloatArray,
    grid: FloatArray,
    curves: Sequence[tuple[object, float, FloatArray, tuple[FloatArray, FloatArray]]],
    ax: Axes | None,
) -> Axes:
    """Each curve is a name, a probability, and its mean and the ends of its band on the grid."""
    ax = get_axes(ax)
    for (name, probability, mean, band), colour in zip(curves, PALETTE, strict=False):
        ax.fill_between(grid, *band, color=colour, alpha=0.2, linewidth=0)
        ax.plot(grid, mean, color=colour, label=f"{literal(name)} (probability {probability:.3g})")
    few = len(x) <= 300
    ax.scatter(x, y, 20 if few else 3, "black", alpha=1 if few else 0.3, zorder=3 if few else 0)
    ax.set(xlabel="x", ylabel="y")
    ax.legend(title="posterior mean and 95% band", edgecolor="none")
    return ax
