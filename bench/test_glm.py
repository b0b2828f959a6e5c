"""Generalised linear models. Our fits always include standard errors and an evidence."""

import tempfile
import tracemalloc
from functools import lru_cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import signal
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from statsmodels.miscmodels.ordinal_model import OrderedModel

import occamx as ox
from bench.harness import OURS, race, run_r, with_one_blas_thread

THETA = 2.0
SMALL, LARGE = {"rows": 200, "columns": 10}, {"rows": 1_000_000, "columns": 20}
UNTUNED = {"rows": 23_456, "columns": 47}
WIDE = {"rows": 10_000, "columns": 300}
FIVE_CLASSES = {"rows": 100_000, "columns": 20}


@lru_cache(maxsize=1)
def simulate(family, rows, columns):
    """Independent standard columns: the best case for the peers' L-BFGS."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    etas = X @ rng.normal(size=(columns, 5)) / columns**0.5
    if family == "multinomial":
        return X, (etas + rng.gumbel(size=etas.shape)).argmax(axis=1)
    if family == "poisson":
        return X, rng.poisson(np.exp(1 + etas[:, 0] / 2))
    if family == "negative_binomial":
        return X, rng.negative_binomial(THETA, THETA / (THETA + np.exp(1 + etas[:, 0] / 2)))
    cuts = [-1.5, -0.5, 0.5, 1.5] if family == "ordinal" else [0]
    return X, np.digitize(etas[:, 0] + rng.logistic(size=rows), cuts)


def with_statsmodels(model, X, y, **options):
    design = sm.add_constant(X)
    return lambda: model(y, design).fit(disp=False, **options).bse


def with_glum(family, X, y):
    def fit():
        glum = pytest.importorskip("glum")
        return glum.GeneralizedLinearRegressor(family=family, alpha=0).fit(X, y)

    return fit


def with_scikit_learn(make, X, y):
    """At its default tolerance, which stops well short of our precision."""
    return {
        "scikit-learn lbfgs": lambda: make("lbfgs").fit(X, y),
        "scikit-learn lbfgs, one BLAS thread": with_one_blas_thread(
            lambda: make("lbfgs").fit(X, y)
        ),
        "scikit-learn newton-cholesky": lambda: make("newton-cholesky").fit(X, y),
    }


def unpenalised_logistic(solver):
    return LogisticRegression(C=np.inf, solver=solver)


SCIKIT_LEARN = {
    f"scikit-learn {setting}": 2
    for setting in ("lbfgs", "lbfgs, one BLAS thread", "newton-cholesky")
}


@race(
    "Multinomial, {rows:,} x {columns}, 5 classes",
    SCIKIT_LEARN | {"statsmodels": 8},
    cases=[{"rows": 3_000, "columns": 7}, FIVE_CLASSES],
    once=["statsmodels"],
)
def test_multinomial(rows, columns):
    X, y = simulate("multinomial", rows, columns)
    return with_scikit_learn(unpenalised_logistic, X, y) | {
        OURS: lambda: ox.GLMClassifier().fit(X, y).standard_errors_,
        "statsmodels": with_statsmodels(sm.MNLogit, X, y),
    }


@race(
    "Ordinal, {rows:,} x {columns}, 5 classes",
    {"statsmodels": 100, "R polr": None},
    cases=[{"rows": 3_000, "columns": 7}, FIVE_CLASSES],
    once=["statsmodels", "R polr"],
)
def test_ordinal(rows, columns):
    X, y = simulate("ordinal", rows, columns)

    def polr():
        with tempfile.NamedTemporaryFile() as file:
            np.c_[y, X].tofile(file.name)
            setup = (
                f'd <- matrix(readBin("{file.name}", "double", {rows * (columns + 1)}), '
                f"{rows}, byrow = TRUE); y <- factor(d[, 1]); X <- d[, -1]"
            )
            return run_r(["MASS"], setup, "polr(y ~ X, Hess = TRUE)")

    return {
        OURS: lambda: ox.GLMClassifier("ordinal").fit(X, y).standard_errors_,
        "statsmodels": lambda: (
            OrderedModel(y, X, distr="logit").fit(method="lbfgs", disp=False).bse
        ),
        "R polr": polr,
    }


@race(
    "Logistic, {rows:,} x {columns}",
    SCIKIT_LEARN | {"statsmodels": 2, "glum": 2},
    cases=[SMALL, UNTUNED, LARGE],
)
def test_logistic(rows, columns):
    X, y = simulate("logistic", rows, columns)
    return with_scikit_learn(unpenalised_logistic, X, y) | {
        OURS: lambda: ox.GLMClassifier().fit(X, y),
        "statsmodels": with_statsmodels(sm.Logit, X, y),
        "glum": with_glum("binomial", X, y),
    }


@race("Wide logistic, {rows:,} x {columns}", dict.fromkeys(SCIKIT_LEARN), cases=[WIDE])
def test_wide_logistic(rows, columns):
    """Our standard errors need a Hessian, which L-BFGS never forms."""
    X, y = simulate("logistic", rows, columns)
    return with_scikit_learn(unpenalised_logistic, X, y) | {
        OURS: lambda: ox.GLMClassifier().fit(X, y)
    }


@race("Wide logistic, correlated, {rows:,} x {columns}", SCIKIT_LEARN, cases=[WIDE])
def test_wide_correlated_logistic(rows, columns):
    """Neighbouring columns are correlated by 0.8, as measurements often are."""
    X, y = simulate("logistic", rows, columns)
    X = signal.lfilter([0.6], [1, -0.8], X)
    return with_scikit_learn(unpenalised_logistic, X, y) | {
        OURS: lambda: ox.GLMClassifier().fit(X, y)
    }


@race(
    "Poisson, {rows:,} x {columns}",
    SCIKIT_LEARN | {"statsmodels": 2, "glum": 2},
    cases=[SMALL, UNTUNED, LARGE],
)
def test_poisson(rows, columns):
    X, y = simulate("poisson", rows, columns)
    return with_scikit_learn(lambda solver: PoissonRegressor(alpha=0, solver=solver), X, y) | {
        OURS: lambda: ox.GLMRegressor("poisson").fit(X, y),
        "statsmodels": with_statsmodels(sm.Poisson, X, y),
        "glum": with_glum("poisson", X, y),
    }


@race(
    "Wide {family}, {rows:,} x {columns}",
    dict.fromkeys(SCIKIT_LEARN),
    cases=[WIDE | {"family": "poisson"}, WIDE | {"family": "multinomial", "columns": 100}],
)
def test_other_wide_families(family, rows, columns):
    X, y = simulate(family, rows, columns)
    if family == "poisson":
        ours, theirs = (
            ox.GLMRegressor(family),
            lambda solver: PoissonRegressor(alpha=0, solver=solver),
        )
    else:
        ours, theirs = ox.GLMClassifier(), unpenalised_logistic
    return with_scikit_learn(theirs, X, y) | {OURS: lambda: ours.fit(X, y)}


@race(
    "Negative binomial, {rows:,} x {columns}",
    {"statsmodels": 2, "glum, told the true theta": 2},
    cases=[SMALL, LARGE],
    once=["statsmodels"],
)
def test_negative_binomial(rows, columns):
    X, y = simulate("negative_binomial", rows, columns)
    return {
        OURS: lambda: ox.GLMRegressor("negative_binomial").fit(X, y),
        "statsmodels": with_statsmodels(sm.NegativeBinomial, X, y),
        "glum, told the true theta": with_glum(f"negative.binomial({1 / THETA})", X, y),
    }


@race(
    "Gaussian, {rows:,} x {columns}",
    {"scikit-learn": None, "statsmodels": None},
    cases=[SMALL, LARGE],
)
def test_gaussian(rows, columns):
    X, counts = simulate("poisson", rows, columns)
    y, design = np.log1p(counts), sm.add_constant(X)
    return {
        OURS: lambda: ox.GLMRegressor().fit(X, y),
        "scikit-learn": lambda: LinearRegression().fit(X, y),
        "statsmodels": lambda: sm.OLS(y, design).fit().bse,
    }


@race(
    "Logistic from a dataframe, {rows:,} x {columns}",
    {"scikit-learn lbfgs": 2, "occamx on the array": None},
    cases=[SMALL, LARGE],
)
def test_dataframe(rows, columns):
    X, y = simulate("logistic", rows, columns)
    frame, labels = pd.DataFrame(X).add_prefix("x"), pd.Series(y)
    return with_scikit_learn(unpenalised_logistic, frame, labels) | {
        OURS: lambda: ox.GLMClassifier().fit(frame, labels),
        "occamx on the array": lambda: ox.GLMClassifier().fit(X, y),
    }


def test_memory(figure):
    """The kernel's own blocks take under a megabyte a thread, and are not traced."""
    X, y = simulate("logistic", **LARGE)
    model = ox.GLMClassifier()
    tracemalloc.start()
    model.fit(X, y)
    copies = tracemalloc.get_traced_memory()[1] / X.nbytes
    tracemalloc.stop()
    what = "Logistic, 1,000,000 x 20: arrays allocated, in copies of X"
    figure(what, f"{copies:.2f}", goal="at most 1", met=copies <= 1)
