"""Observed against expected counts."""

from collections.abc import Mapping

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
    for rank, (name, counts) in enumerate(expected.items()):
        colour, marker = PALETTE[rank % len(PALETTE)], "os^Dv"[rank % 5]
        # The first lies on top: nested fits often coincide.
        layer = 2 + 1 / (rank + 2)
        ax.plot(centres, counts, marker + "-", color=colour, markersize=4, label=name, zorder=layer)
    ax.set(yscale="log", ylim=(observed[observed > 0].min() / 20, observed.max() * 3))
    ax.set(xlabel="count", ylabel="frequency" if width == 1 else f"frequency in bins of {width:,}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(frameon=False)
    return ax
