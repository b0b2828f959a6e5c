"""Plots of rankings and of drift."""

from collections.abc import Hashable, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from occamx._report.plots import BLUE, GREEN, GREY, ORANGE, PALETTE, Axes, get_axes, literal
from occamx._types import BoolArray, FloatArray

_MAX_LABELS, _MAX_LETTERS = 12, 150
_PLACES = (
    ((0, -10), "center", "top"),
    ((0, 9), "center", "bottom"),
    ((10, 0), "left", "center"),
    ((-10, 0), "right", "center"),
    ((0, -22), "center", "top"),
)
_STYLES = {"underfit": (BLUE, "v", 45), "overfit": (ORANGE, "^", 45), "chosen": (GREEN, "*", 240)}


class Point(NamedTuple):
    """A candidate that was scored."""

    name: Hashable
    verdict: str
    complexity: float
    score: float
    tolerance: float


def plot_ranking(ax: Axes | None, scored: list[Point], measure: str, scoring: str) -> Axes:
    ax = get_axes(ax)
    ax.set(xlabel=literal(measure), ylabel=f"{literal(scoring)} (higher is better)")
    if not scored:
        ax.set_title("No model meets the requirements")
        return ax
    best = next(row for row in scored if row.verdict == "chosen")
    top = max([best, *scored], key=lambda row: row.score)
    sizes = _lay_out_sizes(ax, scored)
    _draw_tolerance(ax, scored, sizes, top.score)
    for verdict, (colour, marker, area) in _STYLES.items():
        if rows := [index for index, row in enumerate(scored) if row.verdict == verdict]:
            scores = [scored[index].score for index in rows]
            ax.scatter(sizes[rows], scores, area, colour, marker=marker, label=verdict, zorder=3)
    ax.margins(x=0.12, y=0.12)
    all_fit = len(scored) <= _MAX_LABELS and sum(len(str(r.name)) for r in scored) <= _MAX_LETTERS
    named = [
        (row.name, size, row.score)
        for row, size in zip(scored, sizes, strict=True)
        if all_fit or row.name in (best.name, top.name)
    ]
    _label_points(ax, named)
    ax.set_title(f"Choose {literal(best.name)}")
    ax.legend(edgecolor="none")
    return ax


def plot_decay(
    ax: Axes | None, names: Sequence[Hashable], by_age: FloatArray, scoring: str
) -> Axes:
    ax = get_axes(ax)
    for row, colour in zip(np.argsort(-by_age[:, 0])[: len(PALETTE)], cycle(PALETTE), strict=False):
        ax.plot(by_age[row], "o-", color=colour, markersize=4, label=literal(names[row]))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="age of the fit, in periods", ylabel=f"{literal(scoring)} (higher is better)")
    ax.set_title("How scores decay without refitting")
    ax.legend(frameon=False)
    return ax


def plot_shift(
    ax: Axes | None, names: Sequence[str], distances: FloatArray, shifted: BoolArray
) -> Axes:
    ax = get_axes(ax)
    places = np.arange(len(names))
    for rows, colour, label in ((shifted, ORANGE, "shifted"), (~shifted, GREY, "no shift found")):
        if rows.any():
            ax.barh(places[rows], distances[rows], color=colour, label=label)
    ax.set_yticks(places, [literal(name) for name in names])
    ax.set_ylim(max(len(names), 6) - 0.3, -0.7)
    ax.set(xlabel="distance between old and new rows (0 to 1)", title="Shift by column")
    ax.legend(frameon=False)
    return ax


def _lay_out_sizes(ax: Axes, scored: list[Point]) -> FloatArray:
    """Where each candidate goes along x. If all are of one size, they stand in their order."""
    sizes = np.array([row.complexity for row in scored], dtype=np.float64)
    if len(sizes) > 1 and np.ptp(sizes) == 0:
        ax.set(xticks=[], xlabel=f"simplest first ({ax.get_xlabel()}: {sizes[0]:,.7g} each)")
        return np.arange(len(sizes), dtype=np.float64)
    if sizes.min() > 0 and sizes.max() > 30 * sizes.min():
        ax.set_xscale("log")
    elif (sizes == sizes.round()).all():
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return sizes


def _draw_tolerance(ax: Axes, scored: list[Point], sizes: FloatArray, top: float) -> None:
    """The band is the widest tolerance; a bar shows each candidate's own, which may be less."""
    tolerances = np.array([row.tolerance for row in scored])
    ax.axhspan(top - tolerances.max(), top, color=GREEN, alpha=0.12, lw=0, label="tolerance band")
    ax.axhline(top, color=GREY, linewidth=0.8)
    if ((tolerances > 0) & (tolerances < tolerances.max())).any():
        ax.vlines(sizes, top - tolerances, top, GREEN, alpha=0.3, lw=3, label="own tolerance")


def _label_points(ax: Axes, points: Sequence[tuple[Hashable, float, float]]) -> None:
    """Each name takes the first place that is within the axes and clear of points and names."""
    ax.autoscale_view()
    pixels = ax.transData.transform([(x, y) for _, x, y in points])
    taken = [Bbox([pixel, pixel]).padded(ax.figure.dpi / 15) for pixel in pixels]
    for name, x, y in points:
        label = ax.annotate(literal(name), (x, y), (0, 0), textcoords="offset points", fontsize=9)
        for offset, across, along in _PLACES:
            label.set(position=offset, ha=across, va=along)
            box = label.get_window_extent()
            if ax.bbox.x0 <= box.x0 and box.x1 <= ax.bbox.x1 and not box.count_overlaps(taken):
                break
        taken.append(label.get_window_extent().padded(2))
