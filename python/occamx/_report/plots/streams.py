"""Plots of coin tosses."""

import numpy as np
from matplotlib.gridspec import GridSpec

from occamx._report.plots import BLUE, GREY, ORANGE, Axes, get_axes
from occamx._types import FloatArray, IntArray

Curves = tuple[FloatArray, FloatArray, FloatArray]
"""Mean, SD and theory."""


def plot_simulation(
    trials: IntArray, diff: Curves, ratio: Curves, title: str, ax: Axes | None
) -> Axes:
    ax = get_axes(ax)
    below = _split_off_lower_panel(ax)
    for panel, (mean, sd, theory), colour in ((ax, diff, BLUE), (below, ratio, ORANGE)):
        panel.plot(trials, mean, color=colour, label="mean")
        panel.fill_between(
            trials,
            np.maximum(mean - sd, 0),
            mean + sd,
            color=colour,
            alpha=0.2,
            lw=0,
            label="± 1 SD",
        )
        panel.plot(trials, theory, color="black", linestyle="--", linewidth=1, label="theory")
    # The first few ratios swing so widely that they would flatten the rest.
    mean, sd, limit = (values[len(trials) // 50 :] for values in ratio)
    reach = np.abs(mean - limit) + sd
    if (reach := reach[np.isfinite(reach)]).any():
        below.set_ylim(max(0, limit[0] - 1.2 * reach.max()), limit[0] + 1.2 * reach.max())
    ax.set(title=title, ylabel="|ones \N{MINUS SIGN} zeros|")
    ax.tick_params(labelbottom=False)
    ax.legend(frameon=False, loc="upper left")
    below.set(xlabel="tosses", ylabel="ones / zeros")
    below.spines[["top", "right"]].set_visible(ax.spines["top"].get_visible())
    return ax


def plot_bayes_factor(trials: IntArray, by_stream: FloatArray, ax: Axes | None) -> Axes:
    ax = get_axes(ax)
    ax.axhline(0, color=GREY, linewidth=1)
    ax.plot(trials, by_stream.T)
    ax.set(xlabel="tosses", ylabel="log Bayes factor for an unknown bias")
    return ax


def _split_off_lower_panel(ax: Axes) -> Axes:
    box = ax.get_position()
    area = ax.get_subplotspec() or GridSpec(1, 1, None, box.x0, box.y0, box.x1, box.y1)[0]
    grid = area.subgridspec(2, 1, height_ratios=[3, 2])
    ax.set_subplotspec(grid[0])
    return ax.figure.add_subplot(grid[1], sharex=ax)
