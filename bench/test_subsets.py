"""Subset averaging and best subsets against R's BMS and leaps, and a loop over statsmodels."""

import tempfile
import time
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import occamx as ox
from bench.harness import OURS, OwnTime, race, run_r

GROWTH_PRIORS = {"prior": "bric", "model_prior": "uniform"}
BMS_SETTINGS = "g = 'BRIC', mprior = 'uniform', user.int = FALSE"
BMS_ENUMERATED = 18


@cache
def growth():
    """Fernandez, Ley and Steel's 72 countries and 41 predictors, from R's BMS."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "growth.csv")
        run_r(["BMS"], "data(datafls)", f"write.csv(datafls, '{path}', row.names = FALSE)")
        table = pd.read_csv(path).to_numpy()
    return table[:, 1:], table[:, 0]


@cache
def growth_exact():
    return ox.select_subsets(*growth(), method="exact", tol=1e-3, **GROWTH_PRIORS)


@cache
def leaps_on_growth():
    search = "regsubsets(datafls[, -1], datafls[, 1], nvmax = 41, really.big = TRUE)"
    return run_r(["BMS", "leaps"], "data(datafls)", search)


def simulate(rows, columns, effects=5):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    return X, X[:, :effects] @ np.geomspace(1, 0.2, effects) + rng.normal(size=rows)


def in_r(X, y, packages, timed):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        np.savetxt(path, np.c_[y, X], delimiter=",")
        return run_r(packages, f"table <- read.csv('{path}', header = FALSE)", timed)


def visit_all(X, y, prior):
    return ox.select_subsets(X, y, prior=prior, model_prior="uniform", method="exact", tol=0)


@race(
    "Every model of {columns} predictors, fixed g (BMS's time is scaled up from 18)",
    {"BMS": 5000},
    cases=[{"columns": 26}, {"columns": 29}],
    once=["BMS"],
)
def test_every_model(columns):
    X, y = simulate(100, columns)

    def bms():
        call = f"bms(table, mcmc = 'enumerate', nmodel = 100, {BMS_SETTINGS})"
        return OwnTime(
            in_r(X[:, :BMS_ENUMERATED], y, ["BMS"], call) * 2 ** (columns - BMS_ENUMERATED)
        )

    return {OURS: lambda: visit_all(X, y, "bric"), "BMS": bms}


@race(
    "Every model of 26 predictors, {prior}",
    {"occamx, fixed g": 0.25},
    cases=[{"prior": "zellner-siow"}, {"prior": "hyper-g"}],
)
def test_mixtures_of_g(prior):
    X, y = simulate(100, 26)
    return {
        OURS: lambda: visit_all(X, y, prior),
        "occamx, fixed g": lambda: visit_all(X, y, "bric"),
    }


@race(
    "Growth data, 2.2e12 models, proven to 1e-3",
    {"leaps, best subsets only": 2},
    once=[OURS, "leaps, best subsets only"],
)
def test_growth_exact():
    growth()
    return {OURS: growth_exact, "leaps, best subsets only": leaps_on_growth}


@race("Growth data, sampled", {"BMS, 300,000 steps": 20}, once=["BMS, 300,000 steps"])
def test_growth_sampled():
    X, y = growth()
    bms = f"bms(datafls, burn = 0, iter = 300000, {BMS_SETTINGS})"
    return {
        OURS: lambda: ox.select_subsets(X, y, method="sample", **GROWTH_PRIORS),
        "BMS, 300,000 steps": lambda: run_r(["BMS"], "data(datafls)", bms),
    }


def test_growth_accuracy(figure):
    exact = growth_exact()
    figure("Growth data: proven error", f"{exact.error:.1e}", goal="1e-3", met=exact.error <= 1e-3)
    runs = [
        ox.select_subsets(*growth(), method="sample", random_state=seed, **GROWTH_PRIORS)
        for seed in range(5)
    ]
    gap = max(np.abs(run.inclusion - exact.inclusion).max() for run in runs) + exact.error
    what = "Growth data: worst sampled inclusion in 5 runs, the proven error included"
    figure(what, f"{gap:.4f}", goal="0.005", met=gap <= 0.005)


@race("Growth data, best subsets", {"leaps": 400}, once=["leaps"])
def test_growth_best_subsets():
    X, y = growth()
    return {OURS: lambda: ox.best_subsets(X, y), "leaps": leaps_on_growth}


@race("Best subsets, 500 rows by 36 predictors", {"leaps": 2}, once=["leaps"])
def test_best_subsets():
    X, y = simulate(500, 36)
    search = "regsubsets(table[, -1], table[, 1], nvmax = 36, really.big = TRUE)"
    return {OURS: lambda: ox.best_subsets(X, y), "leaps": lambda: in_r(X, y, ["leaps"], search)}


@race(
    "Every {family} model, {rows:,} rows by {columns} predictors",
    {"statsmodels loop": 50},
    cases=[
        {"family": "poisson", "rows": 3000, "columns": 9},
        {"family": "binomial", "rows": 1000, "columns": 12},
    ],
    once=["statsmodels loop"],
)
def test_generalised(family, rows, columns):
    X, latent = simulate(rows, columns)
    rng = np.random.default_rng(1)
    y = 1.0 * (latent > 0) if family == "binomial" else rng.poisson(np.exp(latent / 4))
    model = sm.Logit if family == "binomial" else sm.Poisson

    def loop():
        design = sm.add_constant(X)
        subsets = product([True], *[[False, True]] * columns)
        return [model(y, design[:, subset], check_rank=False).fit(disp=0).bic for subset in subsets]

    return {
        OURS: lambda: ox.select_subsets(X, y, family=family, prior="bic"),
        "statsmodels loop": loop,
    }


@race(
    "Average of 15 predictors from a dataframe, {rows:,} rows",
    {"occamx, array": 1 / 1.5, "occamx, estimator": None, "numpy QR alone": None},
    cases=[{"rows": 100}, {"rows": 1_000_000}],
)
def test_interfaces(rows):
    X, y = simulate(rows, 15)
    frame = pd.DataFrame(X).add_prefix("x")
    return {
        OURS: lambda: ox.select_subsets(frame, y),
        "occamx, array": lambda: ox.select_subsets(X, y),
        "occamx, estimator": lambda: ox.SubsetRegressor().fit(X, y),
        "numpy QR alone": lambda: np.linalg.qr(X, mode="r"),
    }


@pytest.mark.parametrize(("rows", "columns"), [(2000, 40), (200, 300), (200, 3000)])
def test_defaults(figure, rows, columns):
    X, y = simulate(rows, columns)
    start = time.perf_counter()
    found = ox.select_subsets(X, y)
    outcome = f"{time.perf_counter() - start:.2f} s, {found.method}, error {found.error:.1e}"
    figure(f"Defaults, {rows:,} rows by {columns:,} predictors", outcome, met=found.converged)
