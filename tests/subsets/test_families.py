"""The binomial and Poisson families against a loop over statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import occamx as ox
from tests.subsets import oracle
from tests.support import check_interruptible, check_result

FAMILIES = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}


def simulate(family, rows=150, columns=4):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1)) + 3
    linear = (X[:, :3] - 3) @ [0.6, -0.3, 0.1]
    return X, rng.binomial(1, expit(linear)) if family == "binomial" else rng.poisson(
        np.exp(linear)
    )


def fit_glm(family, X, y, subset):
    return sm.GLM(y, np.c_[np.ones(len(y)), X[:, subset]], FAMILIES[family]).fit(tol=1e-12)


def glm_fitter(family):
    def fit(X, y, subset, prior):
        model, k, p = fit_glm(family, X, y, subset), len(subset), X.shape[1]
        gain = fit_glm(family, X, y, []).deviance - model.deviance
        if prior == "bic":
            logs, s = np.array([(gain - k * np.log(len(y))) / 2]), np.ones(1)
        else:
            g, log_mass = oracle.prior_on_g(prior, len(y), p, gain / max(k, 1))
            s = g / (1 + g)
            logs = log_mass + (s * gain - k * np.log1p(g)) / 2
        log_factor = np.logaddexp.reduce(logs)
        chances, b = np.exp(logs - log_factor), model.params[1:]
        mean, second = np.zeros(p), np.zeros((p, p))
        mean[subset] = chances @ s * b
        second[np.ix_(subset, subset)] = (
            chances @ s**2 * np.outer(b, b) + chances @ s * model.cov_params()[1:, 1:]
        )
        return log_factor, mean, second, 1

    return fit


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("prior", ["bic", "zellner-siow", "unit-information"])
def test_against_statsmodels(family, prior):
    X, y = simulate(family)
    truth = oracle.average(X, y, prior, glm_fitter(family), heredity={3: [2]})
    found = ox.select_subsets(X, y, family=family, prior=prior, heredity={3: [2]})
    assert (found.exact, found.error, found.n_models) == (True, 0, 12)
    assert_allclose(found.inclusion, truth.inclusion, atol=1e-8)
    assert_allclose(found.coef, truth.coef, atol=1e-7)
    assert_allclose(found.coef_sd, np.sqrt(np.diag(truth.covariance)), rtol=1e-3)
    assert found.top[0].features == oracle.names(truth.subsets[truth.chances.argmax()])
    if prior == "bic":
        fits = [fit_glm(family, X, y, subset) for subset in truth.subsets]
        assert_allclose(found.predict(X), truth.chances @ [fit.mu for fit in fits], rtol=1e-6)
        assert found.intercept == pytest.approx(truth.chances @ [fit.params[0] for fit in fits])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_interval_of_one_model_is_walds(family):
    X, y = simulate(family)
    found = ox.select_subsets(X, y, family=family, prior="bic", keep=range(4)).predict(X, 0.95)
    expected = fit_glm(family, X, y, list(range(4))).get_prediction().conf_int()
    assert_allclose(np.c_[found.lower, found.upper], expected, rtol=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_sampling_agrees_on_any_n_jobs(family):
    X, y = simulate(family, columns=8)
    exact, exact_three = (ox.select_subsets(X, y, family=family, n_jobs=jobs) for jobs in (1, 3))
    one, three = (
        ox.select_subsets(X, y, family=family, method="sample", n_jobs=jobs) for jobs in (1, 3)
    )
    assert_allclose(one.inclusion, exact.inclusion, atol=0.006)
    assert_allclose(one.predict(X), exact.predict(X), rtol=0.05)
    assert_array_equal(one.coef, three.coef)
    assert_array_equal(exact.coef, exact_three.coef)
    check_result(one)


def test_labels_weights_and_units():
    X, y = simulate("binomial")
    counts = np.arange(len(y)) % 3
    plain = ox.select_subsets(X.repeat(counts, axis=0), y.repeat(counts), family="binomial")
    words = np.array(["no", "yes"])[y]
    found = ox.select_subsets(X * 1e6 + 1e9, words, family="binomial", sample_weight=counts)
    assert found.classes == ("no", "yes")
    assert_allclose(found.inclusion, plain.inclusion, atol=1e-7)
    assert_allclose(found.predict(X * 1e6 + 1e9), plain.predict(X), atol=1e-7)


def test_separation_is_flagged_and_still_finds_the_column():
    X, _ = simulate("binomial")
    with pytest.warns(ox.OccamWarning, match="separate the outcomes"):
        found = ox.select_subsets(X, X[:, 1] > 3, family="binomial")
    assert found.median_model == ("x1",)
    assert_array_equal(found.predict(X) > 0.5, X[:, 1] > 3)
    assert np.isfinite([*found.coef, *found.coef_sd]).all()


def test_overdispersion_is_flagged():
    X, y = simulate("poisson")
    assert not ox.select_subsets(X, y, family="poisson").flags
    with pytest.warns(ox.OccamWarning, match="overdispersed"):
        ox.select_subsets(X, 8 * y, family="poisson")


def test_duplicates_share_their_evidence():
    X, y = simulate("poisson")
    with pytest.warns(ox.OccamWarning, match="collinear"):
        found = ox.select_subsets(X[:, [0, 0, 1]], y, family="poisson", prior="laplace")
    assert_allclose(found.inclusion[:2], 0.5, atol=1e-6)


@pytest.mark.parametrize(
    ("family", "y", "message"),
    [("binomial", [0, 1, 2, 1], "2 classes"), ("poisson", [1, 2, 0.5, 1], "counts")],
)
def test_bad_targets(family, y, message):
    with pytest.raises(ValueError, match=message):
        ox.select_subsets([1, 2, 3, 5], y, family=family)


def test_ctrl_c():
    X, y = simulate("binomial", 2000, 24)
    check_interruptible(lambda: ox.select_subsets(X, y, family="binomial", method="exact", tol=0))
