"""Plots of `luck` and `confidence_set`."""

from collections.abc import Hashable, Sequence

import numpy as np

from occamx._report.plots import BLUE, GREY, RED, Axes, get_axes, literal
from occamx._types import FloatArray

_MAX_LABELLED = 25
_FAR_OUT = 20.0  # t statistics beyond this are drawn at it, to keep the histogram visible


def plot_luck(
    null_maxima: FloatArray, statistic: float, best: Hashable, p_value: float, ax: Axes | None
) -> Axes:
    ax = get_axes(ax)
    maxima = np.clip(null_maxima, -_FAR_OUT, _FAR_OUT)
    span = (maxima.min() - 0.1, maxima.max() + 0.1)
    ax.hist(maxima, bins=40, range=span, color=GREY, alpha=0.6, label="the best by luck alone")
    ax.axvline(
        float(np.clip(statistic, -_FAR_OUT, _FAR_OUT)),
        color=RED,
        linewidth=2,
        label=f"model {literal(best)}: t = {statistic:.3g}, p = {p_value:.2g}",
    )
    ax.set(xlabel="gain over the baseline, in standard errors", ylabel="resamples")
    ax.margins(y=0.25)  # room for the legend
    ax.legend(loc="upper left", framealpha=1)
    return ax


def plot_confidence_set(
    names: Sequence[Hashable],
    mean_losses: FloatArray,
    p_values: FloatArray,
    alpha: float,
    ax: Axes | None,
) -> Axes:
    """A row for each model if they are few, and otherwise a cloud of p-values."""
    ax = get_axes(ax)
    if len(names) <= _MAX_LABELLED:
        heights = np.argsort(np.argsort(-mean_losses, kind="stable")).astype(np.float64)
        pairs = zip(names, p_values, strict=True)
        ax.set_yticks(heights, [f"{literal(name)} (p = {p:.2g})" for name, p in pairs])
        ax.grid(axis="y", alpha=0.3)
    else:
        heights = p_values
        ax.axhline(alpha, color=GREY, linestyle=":")
        ax.set_ylabel("p-value")
    inside = p_values > alpha
    label = f"in the {100 * (1 - alpha):g}% confidence set"
    ax.plot(mean_losses[inside], heights[inside], "o", color=BLUE, label=label)
    if not inside.all():
        ax.plot(mean_losses[~inside], heights[~inside], "x", color=GREY, label="measurably worse")
    ax.set_xlabel("mean loss")
    ax.legend(loc="upper right", framealpha=1)
    return ax
