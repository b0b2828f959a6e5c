"""A fitted curve through its data."""

from typing import Any

from matplotlib.dates import ConciseDateFormatter
from numpy.typing import NDArray

from occamx._report.plots import BLUE, GREY, Axes, get_axes, literal
from occamx._types import FloatArray


def fit(
    x: NDArray[Any],
    y: FloatArray,
    grid: NDArray[Any],
    mean: FloatArray,
    sd: FloatArray,
    label: str,
    axes: tuple[str, str],
    ax: Axes | None,
) -> Axes:
    ax = get_axes(ax)
    ax.plot(x, y, "o", color=GREY, markersize=4 if len(x) < 200 else 1.5, label="data")
    ax.plot(grid, mean, color=BLUE, linewidth=2, label=label)
    band = (mean - 2 * sd, mean + 2 * sd)
    ax.fill_between(grid, *band, color=BLUE, alpha=0.15, linewidth=0, label="new data, ± 2 sd")
    if span := y.max() - y.min():  # a wild fit must not flatten the data
        low, high = ax.get_ylim()
        ax.set_ylim(max(low, y.min() - span), min(high, y.max() + span))
    if x.dtype.kind == "M":
        ticks = ConciseDateFormatter(ax.xaxis.get_major_locator())  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ticks)
    ax.set(xlabel=literal(axes[0]), ylabel=literal(axes[1]))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1.0), ncols=3, frameon=False)
    return ax
