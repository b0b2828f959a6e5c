"""The coefficients of a generalised linear model."""

from collections.abc import Sequence

import numpy as np

from occamx._report.plots import GREY, PALETTE, Axes, get_axes, literal
from occamx._types import FloatArray

_MOST_LABELS = 30


def slopes(
    terms: Sequence[str],
    levels: Sequence[str] | None,
    estimate: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
    ax: Axes | None,
) -> Axes:
    """Each level, if there are any, has the same terms in the same order."""
    ax = get_axes(ax)
    series = list(dict.fromkeys(levels or [""]))
    count = len(terms) // len(series)
    for index, level in enumerate(series):
        rows = slice(index * count, (index + 1) * count)
        heights = np.arange(count) + 0.5 * ((index + 0.5) / len(series) - 0.5)
        colour = PALETTE[index % len(PALETTE)]
        ax.hlines(heights, lower[rows], upper[rows], color=colour)
        ax.plot(estimate[rows], heights, "o", color=colour, markersize=5, label=literal(level))
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    labelled = range(0, count, 1 + count // _MOST_LABELS)
    ax.set_yticks(labelled, [literal(terms[row]) for row in labelled])
    ax.set_ylim(max(count, 1) - 0.5, -0.5)
    ax.set_xlabel("coefficient, with 95% interval")
    if levels:
        ax.legend(frameon=False)
    return ax
