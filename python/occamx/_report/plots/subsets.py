"""Plots of inclusion probabilities, top models and best subsets."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from occamx._report.plots import BLUE, GREY, ORANGE, PALETTE, Axes, get_axes, literal
from occamx._types import FloatArray, IntArray

_MOST_FEATURES = 45
_SIGN_COLOURS = {"negative": ORANGE, "positive": BLUE, "several slopes": GREY}
_MARKERS = "osD^vP*X"


def inclusion_bars(
    features: Sequence[str], inclusion: FloatArray, signs: FloatArray, ax: Axes | None
) -> Axes:
    """A sign is 1, -1, 0 for a feature that is out, or NaN for one with several slopes."""
    ax, shown = _feature_axes(features, inclusion, ax)
    kinds = _kinds(signs[shown])
    colours = np.array(["white", *_SIGN_COLOURS.values()])[kinds]
    ax.barh(np.arange(len(shown)), inclusion[shown], height=0.75, color=list(colours))
    _probability_axis(ax)
    _sign_legend(ax, kinds)
    return ax


def model_map(
    features: Sequence[str],
    inclusion: FloatArray,
    signs: FloatArray,
    probabilities: FloatArray,
    ax: Axes | None,
) -> Axes:
    """`signs` has a row for each model."""
    ax, shown = _feature_axes(features, inclusion, ax)
    kinds = _kinds(signs[:, shown]).T
    ax.pcolormesh(
        np.concatenate([[0], np.cumsum(probabilities)]),
        np.arange(len(shown) + 1) - 0.5,
        np.ma.masked_equal(kinds, 0),
        cmap=ListedColormap(list(_SIGN_COLOURS.values())),
        vmin=0.5,
        vmax=3.5,
        edgecolors="white",
        linewidth=0.3,
    )
    ax.set_xlabel(f"cumulative probability of the top {len(probabilities)} models")
    _sign_legend(ax, kinds)
    return ax


def inclusion_ranges(
    features: Sequence[str], priors: Sequence[str], inclusion: FloatArray, ax: Axes | None
) -> Axes:
    """`inclusion` has a column for each prior."""
    ax, shown = _feature_axes(features, inclusion[:, 0], ax)
    values, rows = inclusion[shown], np.arange(len(shown))
    ax.hlines(rows, values.min(axis=1), values.max(axis=1), color=GREY, alpha=0.4, zorder=1)
    for i, prior in enumerate(priors):
        ax.plot(
            values[:, i],
            rows,
            _MARKERS[i % len(_MARKERS)],
            color=PALETTE[i % len(PALETTE)],
            fillstyle="none" if i else "full",
            label=literal(prior),
        )
    _probability_axis(ax)
    ax.set_xlim(-0.02, 1.02)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return ax


def criterion_by_size(criterion: FloatArray, best: int, label: str, ax: Axes | None) -> Axes:
    ax = get_axes(ax)
    sizes = np.flatnonzero(np.isfinite(criterion))
    ax.plot(sizes, criterion[sizes], "o-", color=BLUE, markersize=4)
    ax.plot(best, criterion[best], "o", color=ORANGE, markersize=10, label=f"best: size {best}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="number of slopes", ylabel=f"{label} of the best subset (lower is better)")
    ax.legend(frameon=False)
    return ax


def _feature_axes(
    features: Sequence[str], inclusion: FloatArray, ax: Axes | None
) -> tuple[Axes, IntArray]:
    """Axes with a row for each of the likeliest features, and which those are."""
    shown = np.argsort(-inclusion, kind="stable")[:_MOST_FEATURES]
    is_ours, ax = ax is None, get_axes(ax)
    if is_ours and (figure := ax.get_figure(root=True)):
        figure.set_figheight(max(2.5, 1.2 + 0.2 * len(shown)))
    ax.set_yticks(np.arange(len(shown)), [literal(features[f]) for f in shown])
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(max(len(shown), 1) - 0.5, -0.5)
    if len(shown) < len(features):
        ax.set_ylabel(f"the likeliest {len(shown)} of {len(features):,} predictors")
    return ax, shown


def _probability_axis(ax: Axes) -> None:
    ax.axvline(0.5, color=GREY, linewidth=0.8, linestyle="--")
    ax.set(xlim=(0, 1), xlabel="probability of inclusion")


def _kinds(signs: FloatArray) -> IntArray:
    """0 for out, or else a position in _SIGN_COLOURS counted from 1."""
    return np.select([signs < 0, signs > 0, np.isnan(signs)], [1, 2, 3])


def _sign_legend(ax: Axes, kinds: IntArray) -> None:
    handles = [
        Patch(color=colour, label=label)
        for kind, (label, colour) in enumerate(_SIGN_COLOURS.items(), start=1)
        if kind in kinds
    ]
    if handles:
        ax.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
