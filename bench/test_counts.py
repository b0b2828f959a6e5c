"""Count distributions, against statsmodels where it has them and scipy where it does not."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

import occamx as ox
from bench.harness import OURS, race

pytestmark = pytest.mark.filterwarnings("ignore")

IN_STATSMODELS = {
    "poisson": sm.Poisson,
    "negative_binomial": sm.NegativeBinomialP,
    "zero_inflated_poisson": sm.ZeroInflatedPoisson,
    "zero_inflated_negative_binomial": sm.ZeroInflatedNegativeBinomialP,
}


def counts(rows):
    rng = np.random.default_rng(0)
    return rng.negative_binomial(3, 0.5, rows) * (rng.random(rows) < 0.8)


@race(
    "Four count distributions, {rows:,} rows, {form}",
    {"statsmodels": None},
    cases=[
        {"rows": 300, "form": "array"},
        {"rows": 14_000, "form": "array"},
        {"rows": 14_000, "form": "pandas"},
    ],
)
def test_against_statsmodels(rows, form):
    y = pd.Series(counts(rows)) if form == "pandas" else counts(rows)
    ones = np.ones((rows, 1))
    return {
        OURS: lambda: ox.select_counts(y, distributions=IN_STATSMODELS),
        "statsmodels": lambda: [
            model(y, ones).fit(disp=0, skip_hessian=True).llf for model in IN_STATSMODELS.values()
        ],
    }


@race(
    "Discretised normal and extreme value, {rows:,} rows",
    {"scipy": None},
    cases=[{"rows": 300}, {"rows": 1_000_000}],
)
def test_against_scipy(rows):
    y = counts(rows)

    def with_scipy():
        values, frequencies = np.unique(y, return_counts=True)
        lower = np.where(values > 0, values - 0.5, -np.inf)

        def misfit(parameters, family):
            cells = family.cdf(values + 0.5, *parameters) - family.cdf(lower, *parameters)
            return -frequencies @ np.log(cells)

        start = (y.mean(), y.std())
        return [
            optimize.minimize(misfit, start, (stats.norm,)),
            optimize.minimize(misfit, (0, *start), (stats.genextreme,)),
        ]

    return {
        OURS: lambda: ox.select_counts(y, distributions=["normal", "extreme_value"]),
        "scipy": with_scipy,
    }
