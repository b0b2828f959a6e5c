"""Exact averages, and the bounds on what they skip, against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import occamx as ox
from tests.subsets import oracle
from tests.support import check_interruptible

CONSTRAINTS = {
    "none": {},
    "uniform": {"model_prior": "uniform"},
    "chances": {"model_prior": [0.9, 0.05, 0.5, 0.3, 0.02, 0.7, 0.2, 0.1, 0.4]},
    "keep": {"keep": [2, 7]},
    "groups": {"groups": [[0, 5, 8], [2, 3]]},
    "heredity": {"heredity": {0: [3, 4], 3: [8], 6: [4]}},
    "max_size": {"max_size": 3},
    "all": {"keep": [1], "groups": [[0, 5]], "heredity": {2: [0], 7: [1, 3]}, "max_size": 5},
    "no plain term": {"groups": [[0, 1], [2, 3], [4, 5]], "heredity": {6: [7], 8: [7]}},
}


def assert_matches(found, truth):
    assert_allclose(found.inclusion, truth.inclusion, atol=1e-9)
    assert_allclose(found.coef, truth.coef, atol=1e-8)
    assert_allclose(found.coef_sd, np.sqrt(np.diag(truth.covariance)), atol=1e-8)
    assert_allclose(found.size_distribution[: len(truth.sizes)], truth.sizes, atol=1e-9)
    assert found.n_models == len(truth.subsets)
    best = np.sort(truth.chances)[::-1][:100]
    assert_allclose([model.probability for model in found.top], best, atol=1e-9)
    factors = dict(zip(map(oracle.names, truth.subsets), truth.log_factors, strict=True))
    for model in found.top:
        assert model.log_bayes_factor == pytest.approx(factors[model.features], abs=1e-8)


@pytest.mark.parametrize("prior", oracle.PRIORS)
@pytest.mark.parametrize("name", CONSTRAINTS)
def test_the_true_error_never_exceeds_the_bound(name, prior):
    seed = [list(CONSTRAINTS).index(name), oracle.PRIORS.index(prior)]
    X, y = oracle.simulate(seed, [14, 40, 300][sum(seed) % 3], 9)
    truth = oracle.average(X, y, prior, **CONSTRAINTS[name])
    settings = {"prior": prior, "method": "exact", **CONSTRAINTS[name]}
    assert_matches(ox.select_subsets(X, y, tol=0, **settings), truth)
    chances = dict(zip(map(oracle.names, truth.subsets), truth.chances, strict=True))
    for tol in (0.9, 0.3, 0.03, 1e-4):
        found = ox.select_subsets(X, y, tol=tol, **settings)
        skipped = 1 - chances[found.top[0].features] / found.top[0].probability
        assert skipped - 1e-9 <= found.error <= tol
        assert np.abs(found.inclusion - truth.inclusion).max() <= found.error + 1e-9


@pytest.mark.parametrize("prior", oracle.PRIORS)
def test_bounds_hold_in_trees_deep_enough_to_be_reordered(prior):
    rng = np.random.default_rng(oracle.PRIORS.index(prior))
    X, y = oracle.simulate(rng, int(rng.choice([60, 200, 3000])), 21, signal=0.7)
    constraints = {"groups": [[3, 11, 12]], "heredity": {0: [1], 15: [1, 20]}, "keep": [7]}
    settings = {"prior": prior, "method": "exact", **constraints}
    whole = ox.select_subsets(X, y, tol=0, **settings)
    for tol in (0.1, 1e-5):
        found = ox.select_subsets(X, y, tol=tol, **settings)
        assert found.n_models < whole.n_models
        assert found.top[0].features == whole.top[0].features
        assert 1 - whole.top[0].probability / found.top[0].probability <= found.error <= tol
        assert np.abs(found.inclusion - whole.inclusion).max() <= found.error
    assert_allclose(found.coef, whole.coef, atol=1e-4)
    assert_allclose(found.coef_sd, whole.coef_sd, atol=1e-3)


@pytest.mark.parametrize("prior", ["zellner-siow", "empirical-bayes", "bic"])
def test_pure_noise(prior):
    X, y = oracle.simulate(1, 500, 7, signal=0)
    assert_matches(ox.select_subsets(X, y, prior=prior), oracle.average(X, y, prior))


def test_more_columns_than_rows():
    X, y = oracle.simulate(2, 7, 9, signal=2)
    assert_matches(ox.select_subsets(X, y, prior="bric"), oracle.average(X, y, "bric"))


def test_repeated_rows_do_not_admit_models_that_fit_anything():
    X, y = oracle.simulate(2, 7, 9)
    with pytest.warns(ox.OccamWarning, match="as many columns as the rows allow"):
        found = ox.select_subsets(np.tile(X, (5, 1)), np.tile(y, 5))
    assert len(found.size_distribution) == 1 + 5


@pytest.mark.parametrize("prior", oracle.PRIORS)
def test_bounds_hold_where_they_are_nearly_tight(prior):
    rng = np.random.default_rng(oracle.PRIORS.index(prior))
    skipped_any = False
    for _ in range(25):
        X, y = oracle.simulate(rng, rng.choice([10, 200, 5000]), 5, signal=rng.choice([0, 0.1, 3]))
        settings = {"prior": prior, "groups": [[], [[0, 1], [2, 3, 4]]][rng.integers(2)]}
        whole, found = (ox.select_subsets(X, y, tol=tol, **settings) for tol in (0, 0.6))
        chances = {model.features: model.probability for model in whole.top}
        skipped = 1 - chances[found.top[0].features] / found.top[0].probability
        assert skipped <= found.error + 1e-9
        skipped_any |= skipped > 1e-6
    assert skipped_any


def test_collinear_columns():
    X, y = oracle.simulate(3, 30, 7)
    X[:, 2] = X[:, 0] - 2 * X[:, 5]
    with pytest.warns(ox.OccamWarning, match="'x5' with 'x0', 'x2'"):
        assert_matches(ox.select_subsets(X, y), oracle.average(X, y))


@pytest.mark.parametrize("columns", [120, 300])
def test_wide_tables_with_few_terms_are_exact(columns):
    X, y = oracle.simulate(4, 40, columns, signal=0.1)
    found = ox.select_subsets(X, y, max_size=2, keep=[5], prior="hyper-g", model_prior="uniform")
    subsets = [sorted({5, j}) for j in range(columns)]
    factors, means = zip(*(oracle.fit(X, y, s, "hyper-g")[:2] for s in subsets), strict=True)
    chances = np.exp(factors) / np.exp(factors).sum()
    assert (found.exact, found.n_models) == (True, columns)
    assert_allclose(np.delete(found.inclusion, 5), np.delete(chances, 5), atol=1e-10)
    assert_allclose(found.coef, chances @ np.array(means), atol=1e-10)


def test_one_model_at_a_time_agrees_with_the_tree():
    X, y = oracle.simulate(5, 50, 101, signal=0.1)
    wide = ox.select_subsets(X, y, max_size=3, keep=[100], model_prior=[0.3] * 99 + [1e-300, 0.3])
    tree = ox.select_subsets(X, y, max_size=3, keep=[100], model_prior=[0.3] * 99 + [0, 0.3])
    assert (wide.n_models, tree.n_models) == (1 + 100 + 4950, 1 + 99 + 4851)
    assert_allclose(wide.inclusion, tree.inclusion, atol=1e-10)
    assert_allclose(wide.coef_sd, tree.coef_sd, atol=1e-10)
    assert_allclose(wide.predict(X, 0.9), tree.predict(X, 0.9), atol=1e-9)


def test_a_pair_that_stepwise_search_misses_by_thousands_of_nats():
    rng = np.random.default_rng(6)
    X = rng.normal(size=(20_000, 12))
    X[:, 3] = X[:, 9] + 1e-3 * rng.normal(size=len(X))
    y = 1e4 * (X[:, 3] - X[:, 9]) + X[:, 0] + rng.normal(size=len(X))
    for tol in (0, 1e-3):
        found = ox.select_subsets(X, y, max_size=3, tol=tol)
        assert found.top[0].features == ("x0", "x3", "x9")
        assert found.top[0].probability == pytest.approx(1)


def test_forty_columns_are_exact_by_default():
    X, y = oracle.simulate(7, 2000, 40, signal=1)
    found = ox.select_subsets(X, y)
    assert found.exact
    assert 0 < found.error <= 1e-9
    assert found.n_models < 1e-4 * 2**40


def test_auto_samples_when_the_sum_is_out_of_reach():
    X, y = oracle.simulate(8, 60, 50, signal=0)
    assert ox.select_subsets(X, y, model_prior=0.02).method == "sample"


def test_a_spent_budget_gives_the_bound_reached():
    X, y = oracle.simulate(9, 150, 24, signal=0.3)
    with pytest.warns(ox.OccamWarning, match="budget ended with a proven error"):
        found = ox.select_subsets(X, y, method="exact", budget=0.01)
    assert found.exact
    assert not found.converged
    assert found.flags
    assert np.abs(found.inclusion - ox.select_subsets(X, y).inclusion).max() <= found.error < 0.5


@pytest.mark.parametrize(("rows", "columns"), [(100, 76), (60, 100)])
def test_a_search_that_can_prove_nothing_is_refused(rows, columns):
    X, y = oracle.simulate(10, rows, columns, signal=0.1)
    with pytest.raises(ValueError, match="method='sample'"):
        ox.select_subsets(X, y, method="exact", tol=1e-3)


def test_substitutes_match_the_joint_posterior():
    X, y = oracle.simulate(11, 40, 6, signal=0)
    X[:, 4] = X[:, 1] + 0.1 * X[:, 4]
    y = y + X[:, 1] + X[:, 4]
    truth = oracle.average(X, y)
    (pair,) = ox.select_subsets(X, y).substitutes
    assert pair.features == ("x1", "x4")
    assert pair.both == pytest.approx(truth.together[1, 4])
    assert pair.either == pytest.approx(truth.inclusion[[1, 4]].sum() - pair.both)


def test_the_interval_of_one_model_is_the_classical_one():
    import statsmodels.api as sm

    X, y = oracle.simulate(12, 15, 3)
    found = ox.select_subsets(X, y, keep=[0, 1, 2], prior="bic").predict(2 * X, interval=0.9)
    classical = sm.OLS(y, sm.add_constant(X)).fit().get_prediction(sm.add_constant(2 * X))
    assert_allclose(found.mean, classical.predicted_mean)
    assert_allclose(np.c_[found.lower, found.upper], classical.conf_int(obs=True, alpha=0.1))


def test_intervals_follow_the_mixture_over_models():
    X, y = oracle.simulate(13, 25, 6)
    truth, found = oracle.average(X, y, 25.0), ox.select_subsets(X, y, prior=25.0)
    for row in 1.5 * X[:4]:
        z = row - X.mean(axis=0)
        centres = truth.means @ z
        variances = truth.seconds @ z @ z - centres**2 + truth.noises * (1 + 1 / 25)
        parts = stats.t(24, y.mean() + centres, np.sqrt(variances * 22 / 24))
        upper = optimize.brentq(
            lambda v, parts=parts: truth.chances @ parts.cdf(v) - 0.975, -50, 50
        )
        mean, _, found_upper = found.predict([row], interval=0.95)
        assert mean[0] == pytest.approx(y.mean() + truth.coef @ z)
        assert found_upper[0] - mean[0] == pytest.approx(upper - mean[0], rel=0.02)


@pytest.mark.parametrize("settings", [{"tol": 0}, {"tol": 1e-4}, {"max_size": 2}])
def test_n_jobs_changes_no_bit(settings):
    X, y = oracle.simulate(14, 90, 150 if "max_size" in settings else 23, signal=0.2)
    one, three = (ox.select_subsets(X, y, n_jobs=jobs, **settings) for jobs in (1, 3))
    assert (one.top, one.error) == (three.top, three.error)
    assert_array_equal(one.inclusion, three.inclusion)
    assert_array_equal(one.coef_sd, three.coef_sd)


def test_many_rows_on_threads():
    X, y = oracle.simulate(15, 30_001, 5, signal=0.02)
    one, three = (ox.select_subsets(X, y, n_jobs=jobs) for jobs in (1, 3))
    assert_array_equal(one.coef, three.coef)
    assert_matches(one, oracle.average(X, y))


def test_ctrl_c():
    X, y = oracle.simulate(16, 100, 40)
    check_interruptible(lambda: ox.select_subsets(X, y, method="exact", tol=0))
