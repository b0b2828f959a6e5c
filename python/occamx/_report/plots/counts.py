"""Observed against expected counts."""

from collections.abc import Mapping
from itertools import cycle

from matplotlib.ticker import MaxNLocator

from occamx._report.plots import GREY, PALETTE, Axes, get_axes
from occamx._types import FloatArray


def fit(
    centres: FloatArray,
    width: int,
    observed: FloatArray,
    expected: Mapping[str, FloatArray],
    ax: Axes | None,
) -> Axes:
    """On a log scale, which shows the tail, where the distributions differ."""
    ax = get_axes(ax)
    ax.bar(centres, observed, width=0.8 * width, color=GREY, alpha=0.35, label="observed")
    for (name, counts), colour, marker in zip(expected.items(), cycle(PALETTE), cycle("os^Dv")):
        ax.plot(centres, counts, color=colour, marker=marker, markersize=4, label=name)
    ax.set(yscale="log", ylim=(observed[observed > 0].min() / 20, observed.max() * 3))
    ax.set(xlabel="count", ylabel="frequency" if width == 1 else f"frequency in bins of {width:,}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(frameon=False)
    return ax
