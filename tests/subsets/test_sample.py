"""The sampler against exact runs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import occamx as ox
from tests.subsets import oracle
from tests.subsets.test_exact import CONSTRAINTS
from tests.support import check_interruptible


def test_errors_are_calibrated():
    scores = []
    for seed in range(9):
        X, y = oracle.simulate(seed, 50, 14, correlation=[0.5, 2, 5][seed % 3])
        settings = {"prior": "bric", "model_prior": ["uniform", "beta-binomial"][seed % 2]}
        found = ox.select_subsets(X, y, method="sample", random_state=seed, **settings)
        assert found.converged
        assert found.error == found.inclusion_error.max() <= 0.0015
        gaps = found.inclusion - ox.select_subsets(X, y, **settings).inclusion
        assert np.abs(gaps / found.inclusion_error).max() < 4.5
        scores += list((gaps / found.inclusion_error)[found.inclusion_error > 3e-4])
    assert 0.8 < np.std(scores) < 1.25


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_every_constraint(name):
    X, y = oracle.simulate(1, 40, 9, correlation=1.5)
    exact = ox.select_subsets(X, y, **CONSTRAINTS[name])
    found = ox.select_subsets(X, y, method="sample", **CONSTRAINTS[name])
    assert not found.exact
    assert_allclose(found.inclusion, exact.inclusion, atol=0.006)
    assert_allclose((found.coef - exact.coef) / exact.coef_sd, 0, atol=0.05)
    assert_allclose(found.coef_sd, exact.coef_sd, rtol=0.05, atol=0.003)
    assert_allclose(found.size_distribution, exact.size_distribution, atol=0.02)
    assert found.top[0].features == exact.top[0].features
    assert found.top[0].probability == pytest.approx(exact.top[0].probability, rel=0.02)
    assert_allclose(found.predict(X, 0.9), exact.predict(X, 0.9), atol=0.05)


def test_a_pair_that_only_matters_together():
    X, y = oracle.simulate(2, 200, 12, signal=0)
    X[:, 3] = X[:, 9] + 0.01 * X[:, 3]
    y = y + 21 * (X[:, 3] - X[:, 9])
    exact = ox.select_subsets(X, y)
    assert 0.1 < exact.inclusion[3] < 0.99
    assert_allclose(ox.select_subsets(X, y, method="sample").inclusion, exact.inclusion, atol=0.006)


@pytest.mark.parametrize("side", [2, 3, 4])
def test_two_sums_that_stand_in_for_each_other(side):
    rng = np.random.default_rng(side)
    X = rng.normal(size=(5000, 14))
    total = X[:, :side].sum(axis=1)
    X[:, side] = total - X[:, side + 1 : 2 * side].sum(axis=1) + 1e-3 * X[:, side]
    y = total + rng.normal(size=5000)
    exact, found = (ox.select_subsets(X, y, method=method) for method in ("exact", "sample"))
    assert 0.1 < exact.inclusion[0] < 0.9
    assert_allclose(found.inclusion, exact.inclusion, atol=0.006)


def test_a_valley_between_small_and_large_models_keeps_its_depth():
    rng = np.random.default_rng(5)
    X = rng.normal(size=(14, 22))
    y = X[:, 0] + rng.normal(size=14)
    exact = ox.select_subsets(X, y, method="exact", tol=0)
    sizes = exact.size_distribution
    assert 8 * sizes[5] < min(sizes[0], sizes[-1])
    found = ox.select_subsets(X, y, method="sample")
    assert_allclose(found.size_distribution, sizes, rtol=0.15)
    assert np.abs((found.inclusion - exact.inclusion) / found.inclusion_error).max() < 4
    assert_allclose((found.coef - exact.coef) / exact.coef_sd, 0, atol=0.05)


def test_a_wide_table_that_does_not_converge_gets_advice():
    X, y = oracle.simulate(4, 20, 60, signal=0.1)
    with pytest.warns(ox.OccamWarning, match="model_prior=5/60"):
        ox.select_subsets(X, y, method="sample", budget=0.002)


def test_far_more_columns_than_rows():
    X, noise = oracle.simulate(3, 80, 600, signal=0)
    X[:, 599] = X[:, 7]
    y = X[:, [7, 100, 350]] @ [2, -2, 1.5] + noise
    found = ox.select_subsets(X, y)
    assert found.method == "sample"
    assert found.converged
    assert_allclose(found.inclusion[[7, 599, 100, 350]], [0.5, 0.5, 1, 1], atol=0.006)
    assert np.delete(found.inclusion, [7, 599, 100, 350]).max() < 0.3
    assert found.substitutes[0].features == ("x7", "x599")
    _, lower, upper = found.predict(X, interval=0.9)
    assert 0.8 < np.mean((lower < y) & (y < upper)) < 1


def test_a_spent_budget_is_flagged():
    X, y = oracle.simulate(4, 50, 30, correlation=2)
    with pytest.warns(ox.OccamWarning, match="before the chains converged"):
        found = ox.select_subsets(X, y, method="sample", budget=0.002)
    assert not found.converged
    assert found.error > 0.0015


def test_the_seed_matters_and_n_jobs_does_not():
    X, y = oracle.simulate(5, 60, 8)
    one, three, other = (
        ox.select_subsets(X, y, method="sample", n_jobs=jobs, random_state=seed)
        for jobs, seed in [(1, 0), (3, 0), (1, 1)]
    )
    assert_array_equal(one.inclusion, three.inclusion)
    assert_array_equal(one.coef, three.coef)
    assert one.top == three.top
    assert not np.array_equal(one.inclusion, other.inclusion)


def test_ctrl_c():
    X, y = oracle.simulate(6, 300, 1000, correlation=3)
    check_interruptible(lambda: ox.select_subsets(X, y, method="sample", budget=1000))
