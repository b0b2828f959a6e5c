"""The stated prior, written out again here, and the evidence under it."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import occamx as ox
from tests.glm.data import FAMILIES, derivatives, make, prediction, row_log_likelihoods, simulate


def standardise(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def log_prior(family, y, scale):
    """For standardised columns, one of them, and four classes."""
    sds = {"negative_binomial": [5, scale, 5], "ordinal": [scale, 5, 5, 5]}.get(family, [5, scale])
    covariance = np.diag(np.square(sds))
    if family == "multinomial":
        covariance = np.kron((1 + np.eye(3)) / 2, covariance)
    mean = np.zeros(len(covariance))
    mean[0] = np.log(y.mean()) if family in ("poisson", "negative_binomial") else 0
    density = stats.multivariate_normal(mean, covariance)
    return lambda parameters: density.logpdf(parameters) + math.log(6) * (family == "ordinal")


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_the_evidence_matches_importance_sampling(family):
    X, y = simulate(family, rows=150, columns=1)
    X, prior = standardise(X), log_prior(family, y, 0.5)
    model = make(family, prior_scale=0.5).fit(X, y)
    mode = model.summary().estimate
    if family == "negative_binomial":
        mode = np.append(mode, np.log(model.theta_))

    def log_joint(parameters):
        return row_log_likelihoods(family, parameters, X, y).sum() + prior(parameters)

    gradient, hessian = derivatives(log_joint, mode)
    assert np.abs(gradient).max() < 1e-4
    laplace = log_joint(mode) - np.linalg.slogdet(-hessian / (2 * np.pi))[1] / 2
    assert model.log_evidence_ == pytest.approx(laplace, abs=1e-4)
    proposal = stats.multivariate_normal(mode, np.linalg.inv(-hessian), seed=0)
    draws = proposal.rvs(500)
    log_ratios = np.array([log_joint(draw) for draw in draws]) - proposal.logpdf(draws)
    assert model.log_evidence_ == pytest.approx(special.logsumexp(log_ratios, b=1 / 500), abs=0.08)


@pytest.mark.parametrize(("rows", "columns"), [(40, 3), (8, 6), (6, 12)])
def test_the_gaussian_evidence_matches_the_marginal_density(rows, columns):
    X, y = simulate("gaussian", rows, columns)
    Z, spread = standardise(X), y.std()
    signal = spread**2 * (25 + 2.5**2 * Z @ Z.T)

    def density(log_sigma):
        covariance = signal + np.eye(rows) * (spread * np.exp(log_sigma)) ** 2
        fit = (y - y.mean()) @ np.linalg.solve(covariance, y - y.mean())
        log_density = -(fit + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
        return np.exp(log_density - log_sigma**2 / 50) / (5 * (2 * np.pi) ** 0.5)

    grid = np.linspace(-30 if columns > rows else -6, 5, 700)
    expected = np.log(integrate.trapezoid([density(point) for point in grid], grid))
    model = ox.GLMRegressor(prior_scale=2.5).fit(X, y)
    assert model.log_evidence_ == pytest.approx(expected, abs=3e-3)
    ridge = (model.sigma_ / (2.5 * spread)) ** 2
    slopes = Z.T @ np.linalg.solve(Z @ Z.T + ridge * np.eye(rows), y - y.mean())
    assert_allclose(model.coef_ * X.std(axis=0), slopes, atol=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("rows", [60, 20_000])
def test_a_plain_fit_has_the_evidence_of_the_default_prior(family, rows):
    X, y = simulate(family, rows)
    plain, shrunk = make(family).fit(X, y), make(family, prior_scale=2.5).fit(X, y)
    assert plain.evidence_.log_z == pytest.approx(shrunk.log_evidence_, abs=2e-4)
    assert plain.evidence_.log_likelihood == pytest.approx(shrunk.log_likelihood_, abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_wide_prior_gives_the_maximum_likelihood(family):
    X, y = simulate(family)
    wide, plain = make(family, prior_scale=1e5).fit(X, y), make(family).fit(X, y)
    assert_allclose(prediction(wide, X), prediction(plain, X), rtol=1e-4)


def test_baselines_do_not_change_the_evidence():
    X, y = simulate("multinomial", rows=90, columns=1)
    colours = np.random.default_rng(0).choice(list("abc"), 90, p=[0.1, 0.3, 0.6])
    fits = []
    for categories, levels in [("abc", [0, 1, 2, 3]), ("cab", [2, 3, 1, 0])]:
        table = pd.DataFrame({"x": X[:, 0], "colour": pd.Categorical(colours, list(categories))})
        model = ox.GLMClassifier(levels=levels, prior_scale=1).fit(table, y)
        fits.append(np.append(model.predict_proba(table), model.log_evidence_))
    assert_allclose(*fits, atol=1e-6)


@pytest.mark.parametrize("by", [None, "bic"])
@pytest.mark.parametrize(
    ("truth", "rival"), [("ordinal", "multinomial"), ("negative_binomial", "poisson")]
)
def test_compare_finds_the_true_family(truth, rival, by):
    X, y = simulate(truth)
    models = {family: make(family).fit(X, y) for family in (rival, truth)}
    comparison = ox.compare(models, by=by)
    assert comparison.best == truth
    assert comparison[truth].n_parameters == models[truth].n_parameters_
    averaged = comparison.predict_proba(X) if truth == "ordinal" else comparison.predict(X)
    assert_allclose(averaged, prediction(models[truth], X), atol=1e-3)


def test_compare_refuses_what_has_no_criterion():
    X, y = simulate("poisson")
    plain = make("poisson").fit(X, y)
    with pytest.raises(ValueError, match="penalised"):
        ox.compare({"a": plain, "b": make("poisson", prior_scale=1).fit(X, y)}, by="aic")
    with pytest.raises(ValueError, match="rows"):
        ox.compare({"a": plain, "b": make("poisson").fit(X[1:], y[1:])})


def test_the_predictive_spread_of_a_line_is_the_textbook_one():
    X, y = simulate("gaussian", rows=20, columns=1)
    model = ox.GLMRegressor().fit(X + 1e9, y)
    _, spread = ox.compare({"line": model}).predict(np.array([[1e9 + 3]]), return_std=True)
    leverage = (1 + (3 - X.mean()) ** 2 / X.var()) / 20
    assert_allclose(spread, model.sigma_ * np.sqrt(1 + leverage), rtol=1e-6)
