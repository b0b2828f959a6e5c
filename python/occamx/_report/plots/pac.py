"""The plot of surviving hypotheses."""

import numpy as np

from occamx._report.plots import BLUE, ORANGE, Axes, get_axes
from occamx._types import FloatArray


def plot_survival(mean: FloatArray, sd: FloatArray, p_any: FloatArray, ax: Axes | None) -> Axes:
    ax = get_axes(ax)
    rounds = np.arange(len(mean))
    ax.plot(rounds, mean, color=BLUE, label="mean survivors")
    ax.fill_between(
        rounds, np.maximum(mean - sd, 0), mean + sd, color=BLUE, alpha=0.2, lw=0, label="± 1 SD"
    )
    ax.plot(rounds, p_any, color=ORANGE, label="chance of any")
    # Linear below one, so that a count of zero and a probability both have a place.
    ax.set_yscale("symlog", linthresh=1)
    ax.set(xlabel="rounds", ylabel="hypotheses never wrong", ylim=(0, 1.5 * mean[0]))
    ax.legend(frameon=False)
    return ax
