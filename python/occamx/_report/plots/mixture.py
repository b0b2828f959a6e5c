"""Plots of Gaussian mixtures."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from occamx._report.plots import GREY, PALETTE, Axes, get_axes, literal
from occamx._types import FloatArray, IntArray

_RADIUS_95 = math.sqrt(-2 * math.log(0.05))
_MOST_POINTS = 20_000
_MOST_IN_LEGEND = 14
_MARKERS = "os^D"


def criteria(
    values: Mapping[tuple[str, int], float], best: tuple[str, int], label: str, ax: Axes | None
) -> Axes:
    """A line for each structure. A collapsed model leaves a gap."""
    ax = get_axes(ax)
    counts = sorted({count for _, count in values})
    for index, name in enumerate(dict.fromkeys(name for name, _ in values)):
        wins = name == best[0]
        ax.plot(
            counts,
            [values[name, count] for count in counts],
            linestyle="-" if index < len(PALETTE) else "--",
            linewidth=2.4 if wins else 1,
            zorder=3 if wins else 2,
            label=name,
            markersize=4,
            **_style(index),
        )
    ax.plot(best[1], values[best], "o", color="black", fillstyle="none", markersize=12, zorder=4)
    # The worst models are so far off that they would flatten all the others.
    finite = np.array([value for value in values.values() if math.isfinite(value)])
    span = 4 * (np.median(finite) - finite.min())
    if len(finite) > 20 and 0 < span < np.ptp(finite):
        ax.set_ylim(finite.min() - 0.06 * span, finite.min() + span)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="components", ylabel=f"{label} (lower is better)")
    ax.set_title(f"Best: {best[0]} with {best[1]} component{'s' * (best[1] > 1)}", loc="left")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small")
    return ax


def clusters(
    points: FloatArray,
    names: Sequence[str],
    labels: IntArray,
    weights: FloatArray,
    means: FloatArray,
    covariances: FloatArray,
    ax: Axes | None,
) -> Axes:
    """Points in two columns, coloured by component, with each one's 95% ellipse."""
    ax = get_axes(ax)
    step = math.ceil(len(points) / _MOST_POINTS)
    points, labels = points[::step], labels[::step]
    size = float(np.clip(6000 / len(points), 2, 16))
    angles = np.linspace(0, 2 * np.pi, 121)
    for k, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        style = _style(k)
        x, y = points[labels == k].T
        ax.scatter(x, y, s=size, alpha=0.6, linewidths=0, **style)
        radii = _RADIUS_95 * np.sqrt(np.diag(covariance))
        phase = np.arccos(np.clip(_RADIUS_95**2 * covariance[0, 1] / radii.prod(), -1, 1))
        outline = mean + radii * np.cos(angles[:, np.newaxis] + [0, phase])
        ax.plot(*outline.T, color=style["color"], label=_label(k, weights))
        ax.plot(*mean, "+", color="black")
    ax.set(xlabel=literal(names[0]), ylabel=literal(names[1]))
    return _with_legend(ax, len(weights))


def densities(
    points: FloatArray,
    name: str,
    weights: FloatArray,
    means: FloatArray,
    variances: FloatArray,
    ax: Axes | None,
) -> Axes:
    """A histogram of one column, under each component's share of the density and their sum."""
    ax = get_axes(ax)
    means, deviations = means.ravel(), np.sqrt(variances.ravel())
    bins = int(np.clip(1.5 * math.sqrt(len(points)), 10, 100))
    ax.hist(points.ravel(), bins, density=True, color=GREY, alpha=0.3)
    grid = np.sort((means + deviations * np.linspace(-4, 4, 161)[:, np.newaxis]).ravel())
    scores = (grid[:, np.newaxis] - means) / deviations
    shares = weights * np.exp(-(scores**2) / 2) / (deviations * math.sqrt(2 * math.pi))
    for k, share in enumerate(shares.T):
        ax.plot(grid, share, color=_style(k)["color"], label=_label(k, weights))
    ax.plot(grid, shares.sum(axis=1), "--", color="black", linewidth=1, label="mixture")
    ax.set(xlabel=literal(name), ylabel="density")
    return _with_legend(ax, len(weights))


def _style(index: int) -> dict[str, Any]:
    lap, colour = divmod(index, len(PALETTE))
    return {"color": PALETTE[colour], "marker": _MARKERS[lap % len(_MARKERS)]}


def _label(k: int, weights: FloatArray) -> str:
    return f"{k} ({weights[k]:.0%})"


def _with_legend(ax: Axes, components: int) -> Axes:
    if components <= _MOST_IN_LEGEND:
        ax.legend(title="component", frameon=False, fontsize="small")
    return ax
