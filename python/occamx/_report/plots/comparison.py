"""Model probabilities, fit against Occam factor, and averages over models."""

import math
from collections.abc import Sequence

import numpy as np

from occamx._report.plots import BLUE, GREY, ORANGE, Axes, get_axes, literal
from occamx._types import FloatArray, IntArray

MAX_MODELS = 21


def probabilities(
    names: Sequence[object], values: Sequence[float], by: str, ax: Axes | None
) -> Axes:
    """A bar for each of the first models."""
    ax = get_axes(ax)
    rows = _label_rows(ax, names)
    colours = [BLUE if value == max(values) else GREY for value in values[: len(rows)]]
    bars = ax.barh(rows, values[: len(rows)], height=0.6, color=colours)
    ax.bar_label(bars, fmt="%.3g", padding=3)
    ax.set(xlim=(0, 1.1), xticks=np.linspace(0, 1, 6), xlabel=f"probability, by {by}")
    return ax


def occam_factors(
    names: Sequence[object],
    fits: Sequence[float],
    totals: Sequence[float],
    errors: Sequence[float],
    ax: Axes | None,
    *,
    by: str = "evidence",
) -> Axes:
    """For each model a line from its best fit down to what the price of complexity leaves."""
    ax = get_axes(ax)
    rows = _label_rows(ax, names)
    fit, total, error = (np.array(part[: len(rows)], float) for part in (fits, totals, errors))
    for row in rows[np.isinf(total)]:
        text = "exact fit" if total[row] > 0 else "ruled out"
        ax.text(0.02, float(row), text, color=GREY, va="center", transform=ax.get_yaxis_transform())
    fit[np.isinf(total)] = np.nan
    total[np.isinf(total)] = np.nan
    price, left = ("Occam factor", "log Z") if by == "evidence" else ("penalty", f"score by {by}")
    ax.hlines(rows, total, fit, color=GREY, linewidth=3, alpha=0.5, label=price)
    ax.plot(fit, rows, "o", color=ORANGE, markersize=9, label="best fit")
    ax.errorbar(total, rows, xerr=2 * error, fmt="D", color=BLUE, label=left)
    ax.set_xlabel("log probability of the data")
    ax.locator_params(axis="x", nbins=5)  # the figures are long
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1.0), ncols=3, frameon=False)
    return ax


def averaged_value(
    models: Sequence[tuple[str, float, float, float]], mean: float, sd: float, ax: Axes | None
) -> Axes:
    """Each model is a name, a probability, a mean and a standard deviation."""
    ax = get_axes(ax)
    rows = _label_rows(ax, [f"{name} ({probability:.3g})" for name, probability, *_ in models])
    means, sds = np.transpose([model[2:] for model in models[: len(rows)]])
    ax.axvspan(mean - 2 * sd, mean + 2 * sd, color=BLUE, alpha=0.15, linewidth=0)
    ax.axvline(mean, color=BLUE, label="average")
    ax.errorbar(means, rows, xerr=2 * sds, fmt="o", color=ORANGE, label="model (probability)")
    ax.set_xlabel("mean ± 2 sd")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1.0), ncols=2, frameon=False)
    return ax


def averaged_elements(
    names: Sequence[str], means: FloatArray, sds: FloatArray, over: str, ax: Axes | None
) -> Axes:
    ax = get_axes(ax)
    rows, step = np.arange(len(means)), math.ceil(len(means) / MAX_MODELS)
    ax.errorbar(means, rows, xerr=2 * sds, fmt="o", color=BLUE, markersize=6 if step == 1 else 2)
    ax.set_yticks(rows[::step], [literal(name) for name in names[::step]])
    ax.set_ylim(len(rows) - 1 + 0.6 * step, -0.6 * step)
    ax.set(title=f"Averages {over}", xlabel="mean ± 2 sd", ylabel="element")
    return ax


def _label_rows(ax: Axes, names: Sequence[object]) -> IntArray:
    rows = np.arange(min(len(names), MAX_MODELS))
    ax.set_yticks(rows, [literal(name) for name in names[: len(rows)]])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    if len(names) > len(rows):
        ax.set_ylabel(f"the best {len(rows)} of {len(names)} models")
    return rows
