"""Every polynomial degree or Fourier order at once, against a fit for each."""

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial, polynomial

import occamx as ox
from bench.harness import OURS, race

DEGREES = range(16)
ORDERS = range(11)
TITLE = "Polynomial degrees 0 to 15, {points:,} points, {form}"
GOALS = {"numpy Polynomial.fit": 10, "numpy polyfit": 10}


def wave(points):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, points)
    return x, np.sin(np.pi * x) + rng.normal(0, 0.1, points)


def polynomials(points, form):
    x, y = map(pd.Series, wave(points)) if form == "pandas" else wave(points)
    # full=True returns the residual sum of squares, which any criterion needs.
    return {
        OURS: lambda: ox.select_polynomial(x, y, degrees=DEGREES),
        "numpy Polynomial.fit": lambda: [Polynomial.fit(x, y, d, full=True) for d in DEGREES],
        "numpy polyfit": lambda: [polynomial.polyfit(x, y, d, full=True) for d in DEGREES],
    }


@race(
    TITLE,
    GOALS,
    cases=[
        {"points": 100, "form": "arrays"},
        {"points": 7_300, "form": "arrays"},
        {"points": 7_300, "form": "pandas"},
    ],
)
def test_polynomials(points, form):
    return polynomials(points, form)


@race(TITLE, GOALS, cases=[{"points": 1_000_000, "form": "arrays"}], once=GOALS)
def test_polynomials_on_many_points(points, form):
    return polynomials(points, form)


@race(
    "Fourier orders 0 to 10, {points:,} points",
    {"numpy lstsq": None},
    cases=[{"points": 100}, {"points": 200_000}],
)
def test_fourier(points):
    x, y = wave(points)

    def one_by_one():
        waves = [f(np.pi * order * x) for order in ORDERS[1:] for f in (np.cos, np.sin)]
        design = np.array([np.ones(points), *waves]).T
        return [np.linalg.lstsq(design[:, : 2 * order + 1], y) for order in ORDERS]

    return {
        OURS: lambda: ox.select_fourier(x, y, orders=ORDERS, period=2),
        "numpy lstsq": one_by_one,
    }
