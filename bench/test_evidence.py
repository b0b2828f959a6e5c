"""Evidence for any likelihood, against dynesty and R's bridgesampling."""

import time
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed
from scipy import special

import occamx as ox
from bench.harness import OURS, OwnTime, race, run_r
from tests import integrals

TEN = "10-d Gaussian in a box"
UNTUNED = "15-d Gaussian in a box"
INTEGRALS = [*sorted(integrals.CASES, key=lambda name: "Puromycin" not in name), TEN]
HARDER = {
    "10-d funnel": lambda: integrals.funnel(10),
    "three curved ridges": lambda: integrals.banana(6),
    "spike on a slab": lambda: integrals.spike_on_slab(4),
}


@cache
def integral_named(name):
    if name in (TEN, UNTUNED):
        return integrals.gaussian_in_box(int(name.split("-")[0]))
    return HARDER[name]() if name in HARDER else integrals.reference_integral(name)


def integrate(integral, **options):
    """On one thread, as dynesty runs."""
    return ox.evidence.integrate(integral.log_likelihood, integral.prior, n_jobs=1, **options)


def against_dynesty(name, vectorized):
    integral = integral_named(name)
    return {
        OURS: lambda: integrate(integral, vectorized=vectorized),
        "dynesty": lambda: run_dynesty(name),
    }


@cache
def run_dynesty(name):
    """Its default run takes one point at a time, so one timing serves both races."""
    integral = integral_named(name)
    dynesty = pytest.importorskip("dynesty")
    # By formula: scipy's own quantile calls would take most of its time.
    loc, scale = np.transpose([part.args for part in integral.prior.values()])
    normal = next(iter(integral.prior.values())).dist.name == "norm"
    start = time.perf_counter()
    dynesty.NestedSampler(
        integral.log_likelihood,
        (lambda u: loc + scale * special.ndtri(u)) if normal else (lambda u: loc + scale * u),
        len(loc),
        rstate=np.random.default_rng(0),
    ).run_nested(print_progress=False)
    return OwnTime(time.perf_counter() - start)


@race(
    "integrate to 0.02, vectorised: {name}",
    {"dynesty": 20},
    cases=[{"name": name} for name in [*INTEGRALS, UNTUNED]],
    once=["dynesty"],
)
def test_vectorised(name):
    return against_dynesty(name, vectorized=True)


@race(
    "integrate to 0.02, plain Python: {name}",
    {"dynesty": 5},
    cases=[{"name": name} for name in INTEGRALS],
    once=["dynesty"],
)
def test_plain(name):
    return against_dynesty(name, vectorized=False)


@race("integrate, vectorised: {size}-d Gaussian", {}, cases=[{"size": 5}, {"size": 50}])
def test_many_parameters(size):
    integral = integrals.correlated_gaussian(size)
    return {OURS: lambda: integrate(integral, vectorized=True)}


@race("integrate to {tol}, vectorised: 10-d Gaussian", {}, cases=[{"tol": 0.01}, {"tol": 0.001}])
def test_memory_does_not_follow_calls(tol):
    integral = integral_named(TEN)
    return {OURS: lambda: integrate(integral, vectorized=True, tol=tol)}


@race("laplace: logistic regression, 532 x 6", {})
def test_laplace():
    integral = integral_named("pima/with_age/precision=1")
    return {OURS: lambda: ox.evidence.laplace(integral.log_likelihood, integral.prior)}


@race("compare_curves: two curves on Puromycin, three prior widths", {})
def test_compare_curves():
    prior = {"a": integrals.between(100, 300), "k": integrals.between(0.001, 0.5)}
    names = [name for name in integrals.CASES if "Puromycin" in name]
    models = {name: (integrals.curve_data(name)[0], prior) for name in names}
    _, x, y = integrals.curve_data(names[0])
    return {OURS: lambda: ox.compare_curves(models, x, y, sigma=integrals.between(1, 50))}


@cache
def run_bridgesampling(rows, size):
    """It takes one point at a time, so one timing serves every form."""
    setup = f"""
        covariance <- 0.9^abs(outer(1:{size}, 1:{size}, "-")); half <- -0.5 * solve(covariance)
        draws <- matrix(rnorm({rows * size}), {rows}) %*% chol(covariance)
        colnames(draws) <- paste0("x", 1:{size}); ub <- setNames(rep(Inf, {size}), colnames(draws))
        density <- function(x, data) sum(x * (half %*% x))
        run <- function() bridge_sampler(draws, log_posterior = density, data = NULL,
                                         lb = -ub, ub = ub, silent = TRUE)
        warm_up <- run()
    """
    return run_r(["bridgesampling"], setup, "run()")


@race(
    "bridge: {rows:,} draws in {size}-d, {form}",
    {"R bridgesampling": 5},
    cases=[
        {"rows": 20_000, "size": 10, "form": "vectorised"},
        {"rows": 20_000, "size": 10, "form": "plain Python"},
        {"rows": 20_000, "size": 10, "form": "vectorised, dataframe"},
        {"rows": 130_000, "size": 7, "form": "vectorised"},
    ],
    once=["R bridgesampling"],
)
def test_bridge(rows, size, form):
    covariance = integrals.correlated(size)[1]
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(size), covariance, rows)
    draws = pd.DataFrame(draws).add_prefix("x") if "dataframe" in form else draws
    half_precision = -0.5 * np.linalg.inv(covariance)
    vectorized = "vectorised" in form

    def one(x):
        return half_precision.dot(x).dot(x)

    def many(x):
        return np.vecdot(x @ half_precision, x)

    return {
        OURS: lambda: ox.evidence.bridge(draws, many if vectorized else one, vectorized=vectorized),
        "R bridgesampling": lambda: run_bridgesampling(rows, size),
    }


def score(integral, seed):
    with warnings.catch_warnings(action="ignore", category=ox.OccamWarning):
        run = integrate(integral, vectorized=True, random_state=seed)
    return abs(run.log_z - integral.log_z) / run.error, run.converged, run.n_calls


@cache
def hundred_seeds(name):
    """For each: by how many reported errors it missed, whether it converged, and its calls."""
    integral = integral_named(name)
    scores = Parallel(-1)(delayed(score)(integral, seed) for seed in range(100))
    return [np.array(column) for column in zip(*scores, strict=True)]


def test_calls(figure):
    most = int(hundred_seeds(TEN)[2].max())
    what = f"Likelihood calls, {TEN}, most of 100 seeds"
    figure(what, f"{most:,}", goal="at most 45,000", met=most <= 45_000)


def test_missed_modes(figure):
    scores = Parallel(-1)(delayed(score)(integrals.random_mixture(seed), 0) for seed in range(100))
    silent = sum(converged and miss > 5 for miss, converged, _ in scores)
    figure("Modes missed without a flag, 100 random mixtures of 8 to 20 parameters", f"{silent}")


@pytest.mark.parametrize("name", [*INTEGRALS, *HARDER])
def test_calibration(figure, name):
    misses, converged, _ = hundred_seeds(name)
    near, worst = (misses <= 2).sum(), misses[converged].max(initial=0)
    figure(
        f"Calibration, 100 seeds: {name}",
        f"{near} within 2 errors; {converged.sum()} converged, worst off by {worst:.1f}",
        goal="at least 90; at most 5",
        met=bool(near >= 90 and worst <= 5),
    )
