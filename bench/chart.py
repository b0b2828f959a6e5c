"""Draws the ratios in the tables of docs/benchmarks.md, so that chart and tables cannot differ."""

import re

import matplotlib.pyplot as plt
import numpy as np

from bench.report import PAGE

_SECTION = re.compile(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", re.M | re.S)
_RACE_WITH_GOAL = re.compile(r"\| ([\d,.]+)x \| [\d,.]+x( \(\*\*not met\*\*\))? \|$", re.M)


def draw() -> None:
    sections = _SECTION.findall(PAGE.read_text(encoding="utf-8"))
    races = {title: found for title, text in sections if (found := _RACE_WITH_GOAL.findall(text))}
    figure, ax = plt.subplots(figsize=(8, 1.2 + 0.36 * len(races)), layout="constrained")
    points = np.array(
        [
            (float(ratio.replace(",", "")), row + 0.12 * (index % 3 - 1), bool(missed))
            for row, found in enumerate(races.values())
            for index, (ratio, missed) in enumerate(found)
        ]
    )
    for missed, style, colour, label in (
        (0, "o", "#0072B2", "met"),
        (1, "X", "#D55E00", "not met"),
    ):
        x, y, _ = points[points[:, 2] == missed].T
        ax.plot(x, y, style, color=colour, alpha=0.8, label=f"goal {label}")
    ax.axvline(1, color="grey", linewidth=1)
    ax.set(xscale="log", xlabel="times faster than the peer (one point a race)")
    ax.xaxis.set_major_formatter("{x:,g}x")
    ax.set_yticks(range(len(races)), list(races))
    ax.invert_yaxis()
    ax.grid(axis="x", alpha=0.3)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    figure.savefig(PAGE.with_suffix(".png"), dpi=110)
