"""The kernel against naive likelihoods, and the properties that every family shares."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import occamx as ox
from occamx import _waiting as waiting
from tests.glm.data import (
    CLASSIFIERS,
    FAMILIES,
    derivatives,
    fitted_parameters,
    make,
    prediction,
    row_log_likelihoods,
    simulate,
)
from tests.support import check_interruptible, containers

every_family = pytest.mark.parametrize("family", FAMILIES)


@every_family
def test_the_fit_is_the_peak_of_the_naive_likelihood(family):
    X, y = simulate(family, rows=290, columns=4)
    rng = np.random.default_rng(1)
    weights = rng.uniform(0.2, 3, len(y))
    offset = rng.normal(0.5, 0.3, (len(y), 4) if family == "multinomial" else len(y))
    model = make(family).fit(X, y, weights, offset=offset)

    def naive(parameters):
        return weights @ row_log_likelihoods(family, parameters, X, y, offset)

    peak = fitted_parameters(model)
    gradient, hessian = derivatives(naive, peak)
    assert model.log_likelihood_ == pytest.approx(naive(peak), abs=1e-9)
    assert np.abs(gradient).max() < 1e-4
    assert model.n_parameters_ == len(peak)
    if family in ("poisson", *CLASSIFIERS):
        assert_allclose(model.covariance_, np.linalg.inv(-hessian), atol=1e-6)
    residuals = model.residuals(X, y, offset=offset)
    assert weights @ residuals**2 == pytest.approx(model.deviance_)


@every_family
def test_weights_are_repeats(family):
    X, y = simulate(family)
    repeats = np.arange(len(y)) % 4
    X[0] = 1e30  # has no weight
    weighted = make(family).fit(X, y, repeats)
    repeated = make(family).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert_allclose(fitted_parameters(weighted), fitted_parameters(repeated), atol=1e-10)
    assert_allclose(weighted.covariance_, repeated.covariance_, atol=1e-9)
    assert weighted.log_evidence_ == pytest.approx(repeated.log_evidence_, abs=1e-6)


@every_family
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_the_size_of_the_weights_does_not_move_the_peak(family, factor):
    X, y = simulate(family)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "no standard errors")
        scaled = make(family).fit(X, y, np.full(len(y), factor))
    assert_allclose(scaled.coef_, make(family).fit(X, y).coef_, atol=1e-9)


@every_family
@pytest.mark.parametrize("prior_scale", [None, 1.0])
def test_units_change_nothing(family, prior_scale):
    X, y = simulate(family)
    X = np.round(X * 64) / 64
    scale = np.array([1, 1e200, -1e-200])
    moved = X * scale + [1.7e9, 0, 0]
    plain, model = (make(family, prior_scale=prior_scale).fit(data, y) for data in (X, moved))
    assert_allclose(model.coef_ * scale, plain.coef_, rtol=1e-9)
    assert_allclose(model.standard_errors_ * np.abs(scale), plain.standard_errors_, rtol=1e-9)
    assert_allclose(prediction(model, moved), prediction(plain, X), rtol=1e-9)
    assert model.log_evidence_ == pytest.approx(plain.log_evidence_, abs=1e-8)


def test_the_units_of_a_gaussian_target_change_nothing():
    X, y = simulate("gaussian")
    plain, model = ox.GLMRegressor().fit(X, y), ox.GLMRegressor().fit(X, (y + 1e6) * 1e-160)
    assert_allclose(model.coef_ * 1e160, plain.coef_, rtol=1e-8)
    assert_allclose(model.p_values_, plain.p_values_, rtol=1e-6)
    assert model.log_evidence_ - 300 * np.log(1e160) == pytest.approx(plain.log_evidence_)


@pytest.mark.parametrize("form", containers(np.eye(2)))
def test_containers_change_nothing(form):
    for family in ("poisson", "ordinal"):
        X, y = simulate(family, rows=70)
        weights = 1 + np.arange(70) / 70
        expected = make(family).fit(X, y, weights, offset=weights)
        X, y, weights = (containers(values)[form] for values in (X, y, weights))
        model = make(family).fit(X, y, weights, offset=weights)
        assert_allclose(fitted_parameters(model), fitted_parameters(expected), rtol=1e-12)
        assert_allclose(*(prediction(each, X, offset=weights) for each in (model, expected)))


@every_family
def test_large_fits_are_right_and_the_same_for_any_n_jobs(family):
    X, y = simulate(family, rows=30_001, columns=12)
    one, three = (make(family, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert_array_equal(one.coef_, three.coef_)
    assert_array_equal(one.covariance_, three.covariance_)
    assert one.log_evidence_ == three.log_evidence_
    peak = fitted_parameters(one)
    nudge = 1e-5 * np.random.default_rng(0).normal(size=len(peak))
    low, top, high = (row_log_likelihoods(family, peak + k * nudge, X, y).sum() for k in (-1, 0, 1))
    assert one.log_likelihood_ == pytest.approx(top, abs=1e-7)
    assert abs(high - low) < 1e-7


@every_family
@pytest.mark.parametrize("shared", [0, 3])
def test_wide_fits_are_right_and_the_same_for_any_n_jobs(family, shared):
    X, y = simulate(family, rows=1500, columns=60)
    X += shared * X[:, ::-1].cumsum(axis=1) / 8
    one, three = (make(family, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert_array_equal(one.covariance_, three.covariance_)
    peak = fitted_parameters(one)
    nudge = 1e-5 * np.random.default_rng(0).normal(size=len(peak))
    low, top, high = (row_log_likelihoods(family, peak + k * nudge, X, y).sum() for k in (-1, 0, 1))
    assert one.log_likelihood_ == pytest.approx(top, abs=1e-7)
    assert abs(high - low) < 1e-7
    assert one.n_iter_ <= 2


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_a_wide_fit_finds_separation_and_collinearity(family):
    X, y = simulate(family, rows=1000, columns=60)
    y[0] = 0
    with pytest.warns(ox.OccamWarning, match="separation.* for 'x60';"):
        make(family).fit(np.c_[X, np.arange(1000) == 0], y)
    with pytest.warns(ox.OccamWarning, match="collinear: 'x60' dropped"):
        model = make(family).fit(np.c_[X, X[:, 0] - X[:, 1]], y)
    assert model.log_likelihood_ == pytest.approx(make(family).fit(X, y).log_likelihood_)


@pytest.mark.parametrize("scale", [0.01, 2.5])
def test_a_wide_posterior_mode_balances_the_prior(scale):
    X, y = simulate("logistic", rows=100, columns=150)
    model = ox.GLMClassifier(prior_scale=scale, fit_intercept=False).fit(X, y)
    pull = model.coef_[0] * (X**2).mean(axis=0) / scale**2
    assert_allclose((y - model.predict_proba(X)[:, 1]) @ X, pull, atol=1e-9)


@pytest.mark.parametrize(("rows", "columns"), [(20_000, 40), (3000, 100)])
def test_a_large_fit_has_exact_standard_errors(rows, columns):
    X, y = simulate("logistic", rows, columns)
    model = ox.GLMClassifier().fit(X, y)
    design, chances = np.c_[np.ones(len(y)), X], model.predict_proba(X)
    covariance = np.linalg.inv(design.T * chances.prod(axis=1) @ design)
    assert_allclose(model.standard_errors_[0], np.sqrt(covariance.diagonal()[1:]), rtol=1e-6)
    assert np.abs(covariance @ design.T @ (y - chances[:, 1])).max() < 1e-10


@pytest.mark.filterwarnings("ignore::occamx.OccamWarning")
@pytest.mark.parametrize("family", FAMILIES[1:])
def test_wild_data_never_stall(family):
    rng = np.random.default_rng(0)
    for _ in range(100):
        X = rng.choice([np.exp(3 * rng.normal(size=(30, 4))), rng.random((30, 4)) < 0.2])
        latent = np.clip(X @ rng.normal(size=4), -14, 14) + rng.logistic(size=30)
        y = rng.poisson(np.exp(latent))
        if family in CLASSIFIERS:
            y = latent.argsort().argsort() // (15 if family == "logistic" else 10)
        model = make(family).fit(X, y, np.exp(2 * rng.normal(size=30)))
        assert model.converged_ or model.separated_
        assert model.evidence_.converged


def test_a_rare_column_that_the_pilot_rows_miss():
    _, y = simulate("logistic", rows=30_000, columns=1)
    rare = np.zeros(len(y))
    rare[[9, 10, 11]], y[[9, 10, 11]] = 1, [0, 1, 1]
    model = ox.GLMClassifier().fit(rare[:, None], y)
    rest = np.delete(y, [9, 10, 11]).mean()
    assert model.coef_[0, 0] == pytest.approx(np.log(2) - np.log(rest / (1 - rest)))


@every_family
def test_collinear_columns_count_once(family):
    X, y = simulate(family)
    X += [2000, 0, 0]
    padded = np.c_[X[:, :2], X[:, 0] / 3 - X[:, 1], np.full(len(y), 0.1), X[:, 2]]
    with pytest.warns(ox.OccamWarning, match="collinear: 'x2', 'x3' dropped"):
        model = make(family).fit(padded, y)
    plain = make(family).fit(X, y)
    assert model.n_parameters_ == plain.n_parameters_
    assert model.log_likelihood_ == pytest.approx(plain.log_likelihood_, abs=1e-8)
    assert_allclose(prediction(model, padded), prediction(plain, X), atol=1e-8)
    assert_allclose(model.standard_errors_[..., [0, 1, 4]], plain.standard_errors_, rtol=1e-6)
    assert not model.coef_[..., 2:4].any()
    assert np.isnan(model.p_values_[..., 2:4]).all()


@every_family
def test_nearly_collinear_columns_keep_their_accuracy(family):
    X, y = simulate(family, columns=2)
    model, plain = make(family).fit(X @ [[1, 1], [0, 1e-7]], y), make(family).fit(X, y)
    assert_allclose(model.coef_[..., 1] * 1e-7, plain.coef_[..., 1], rtol=1e-6)
    assert_allclose(model.p_values_[..., 1], plain.p_values_[..., 1], rtol=1e-5)


@pytest.mark.parametrize("family", FAMILIES[:5])
def test_without_an_intercept_a_column_of_ones_takes_its_place(family):
    X, y = simulate(family)
    model = make(family, fit_intercept=False).fit(np.c_[np.ones(len(y)), X], y)
    assert_allclose(fitted_parameters(model), fitted_parameters(make(family).fit(X, y)), atol=1e-9)
    assert not np.any(model.intercept_)


@pytest.mark.parametrize(
    ("family", "x", "y", "supremum"),
    [
        ("multinomial", range(6), [0, 0, 1, 1, 2, 2], 0),
        ("ordinal", range(6), [0, 0, 1, 1, 2, 2], 0),
        ("logistic", [0, 0, 0, 0, 1, 1], [0, 1, 0, 1, 1, 1], -2.772589),
        ("poisson", [0, 0, 1, 1], [0, 0, 1, 1], -2),
    ],
)
def test_separation_is_flagged_and_a_prior_ends_it(family, x, y, supremum):
    with pytest.warns(ox.OccamWarning, match="separation: .* for 'x0'; set prior_scale"):
        model = make(family).fit(np.c_[list(x)], y)
    assert (model.separated_, model.converged_) == (True, False)
    assert model.log_likelihood_ == pytest.approx(supremum, abs=1e-6)
    assert np.isfinite(prediction(model, np.c_[list(x)])).all()
    assert "Warning: separation" in repr(model.summary())
    shrunk = make(family, prior_scale=2.5).fit(np.c_[list(x)], y)
    assert shrunk.converged_
    assert np.abs(shrunk.coef_).max() < 10
    assert shrunk.log_evidence_ == pytest.approx(model.log_evidence_, abs=1e-4)


def has_no_maximum(family, X, y):
    """Whether some direction harms no row and helps one, by linear programming."""
    design, fixed = np.c_[np.ones(len(y)), X], None
    classes = np.eye(y.max() + 1 if family in CLASSIFIERS else 1)[:, 1:]
    if family in ("poisson", "negative_binomial"):
        margins, fixed = -design, design[y > 0]
    elif family == "ordinal":
        margins = np.r_[
            np.c_[-X, np.roll(classes, -1, axis=0)[y]][y < y.max()], np.c_[X, -classes[y]][y > 0]
        ]
    else:
        pairs = zip(design, y, strict=True)
        margins = np.vstack([np.kron(classes[label] - classes, row) for row, label in pairs])
    zeros = None if fixed is None else np.zeros(len(fixed))
    best = optimize.linprog(
        -margins.sum(axis=0), -margins, 0 * margins[:, 0], fixed, zeros, (-1, 1)
    )
    return best.fun < -1e-7


@pytest.mark.filterwarnings("ignore::occamx.OccamWarning")
@pytest.mark.parametrize("family", FAMILIES[1:])
def test_separation_agrees_with_linear_programming(family):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(60):
        rows = rng.integers(6, 16)
        X = rng.integers(0, 3, (rows, 3)) * 1.0
        latent = 1.5 * (X[:, 0] - X[:, 1]) + rng.logistic(size=rows)
        if family in CLASSIFIERS:
            y = latent.argsort().argsort() * (2 if family == "logistic" else 3) // rows
        else:
            y = rng.poisson(np.exp(latent / 2 - 1))
        model = make(family).fit(X, y)
        verdicts.append(has_no_maximum(family, X, y))
        assert (model.separated_, model.converged_) == (verdicts[-1], not verdicts[-1])
    assert 3 < sum(verdicts) < 57


def test_one_separated_row_among_many():
    X, y = simulate("logistic", rows=50_000)
    with pytest.warns(ox.OccamWarning, match="no finite estimate for 'x3';"):
        model = ox.GLMClassifier().fit(np.c_[X, np.arange(len(y)) == 0], y)
    assert_allclose(model.coef_[:, :3], ox.GLMClassifier().fit(X[1:], y[1:]).coef_, atol=1e-8)


def test_a_far_outlier_on_the_right_side_is_not_separation():
    X, y = simulate("logistic", columns=1)
    plain = ox.GLMClassifier().fit(X, y)
    model = ox.GLMClassifier().fit(np.r_[X, np.sign(plain.coef_) * 1e9], np.r_[y, 1])
    assert_allclose(model.coef_, plain.coef_, rtol=1e-8)


def test_underdispersed_counts_sit_at_the_poisson_limit():
    with pytest.warns(ox.OccamWarning, match="Poisson limit"):
        model = make("negative_binomial").fit(np.c_[[0, 0, 1, 1] * 2], [2, 3] * 4)
    assert (model.theta_, model.n_parameters_, model.converged_) == (np.inf, 3, True)
    assert model.log_likelihood_ == pytest.approx(-11.613812, abs=1e-6)
    assert_allclose(model.predict([[0]]), 2.5)


@pytest.mark.filterwarnings("ignore::occamx.OccamWarning")
def test_theta_is_the_best_of_a_grid():
    """A group of large, even counts beside small, uneven ones gives the likelihood two peaks."""
    rng, group = np.random.default_rng(0), np.repeat([0, 1], [12, 4])
    thetas, limits = np.geomspace(1e-2, 1e6, 200)[:, None], 0
    for _ in range(40):
        y = np.r_[1 + rng.negative_binomial(1, 0.25, 12), rng.poisson(rng.choice([30, 3000]), 4)]
        means = np.array([y[:12].mean(), y[12:].mean()])[group]
        profile = stats.nbinom.logpmf(y, thetas, thetas / (thetas + means)).sum(axis=1)
        model = make("negative_binomial").fit(group[:, None], y)
        assert model.log_likelihood_ >= profile.max() - 1e-6
        limits += model.theta_ == np.inf
    assert 0 < limits < 40


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_counts_in_the_billions(family):
    y = np.array([1, 3, 8, 20, 30, 70]) * 1e9
    model = make(family).fit(np.c_[[0, 0, 0, 1, 1, 1]], y)
    assert_allclose(model.predict([[0], [1]]), [4e9, 4e10], rtol=1e-8)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_all_zero_counts(family):
    with pytest.warns(ox.OccamWarning) as caught:
        model = make(family).fit(np.c_[0:5], np.zeros(5))
    assert str(caught[0].message).startswith("separation")
    assert model.log_likelihood_ == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("y", [2 * np.arange(8.0) + 1, np.full(8, 0.1), np.arange(8) / 3 + 1e9])
def test_an_exact_fit_is_flagged(y):
    with pytest.warns(ox.OccamWarning, match="exact fit"):
        model = ox.GLMRegressor().fit(np.c_[0:8], y)
    assert (model.log_likelihood_, model.deviance_) == (np.inf, 0)
    assert_allclose(model.predict(np.c_[0:8]), y, rtol=1e-14)


def test_wide_linear_algebra_gives_the_same_from_its_own_thread(monkeypatch):
    X, y = simulate("gaussian")

    def results():
        with pytest.warns(ox.OccamWarning, match="collinear"):
            model = ox.GLMRegressor().fit(np.c_[X, X[:, 0]], y)
        return np.r_[model.covariance_.ravel(), model.log_evidence_]

    inline = results()
    monkeypatch.setattr(waiting, "_SLOW_SIZE", 0)
    assert_array_equal(results(), inline)


def test_ctrl_c_stops_a_long_fit():
    rng = np.random.default_rng(0)
    X, y = rng.random((6000, 50)), np.arange(6000) % 70
    check_interruptible(lambda: ox.GLMClassifier().fit(X, y))
