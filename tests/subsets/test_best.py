"""Branch and bound against brute force."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import occamx as ox
from tests.subsets import oracle
from tests.support import check_interruptible, check_result


def rss(X, y, subset):
    design = np.c_[np.ones(len(y)), X[:, subset]]
    return np.sum((y - design @ np.linalg.lstsq(design, y, rcond=None)[0]) ** 2)


@pytest.mark.filterwarnings("ignore::occamx.OccamWarning")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "constraints",
    [{}, {"keep": [1, 4]}, {"groups": [[0, 5, 8], [2, 3]]}, {"groups": [[0, 1]], "keep": [9]}],
)
def test_against_brute_force(seed, constraints):
    X, y = oracle.simulate(seed, [9, 20, 200][seed], 10, correlation=2)
    found = ox.best_subsets(X, y, **constraints)
    least = np.full(len(found.rss), np.inf)
    for subset, _, _ in oracle.allowed_models(10, **constraints):
        if len(subset) < len(least):
            least[len(subset)] = min(least[len(subset)], rss(X, y, subset))
    assert_allclose(found.rss, least, rtol=1e-8)
    for value, features in zip(found.rss, found.features, strict=True):
        subset = [int(name[1:]) for name in features or ()]
        assert value == (np.inf if features is None else pytest.approx(rss(X, y, subset)))


@pytest.mark.parametrize("seed", range(4))
def test_deep_trees_agree_with_visiting_every_model(seed):
    X, y = oracle.simulate(seed, 40, 19, signal=0.1 * seed, correlation=seed)
    found = ox.best_subsets(X, y)
    for size in (2, 5, 9, 14):
        # So mild a penalty leaves the best fit of the largest size on top.
        whole = ox.select_subsets(X, y, prior="aic", model_prior=1 - 1e-6, max_size=size, tol=0)
        assert found.features[size] == whole.top[0].features
        assert ox.best_subsets(X, y, max_size=size).features == found.features[: size + 1]


@pytest.mark.parametrize(
    ("by", "expected"), [("aic", 27.483688), ("bic", 27.722013), ("aicc", 33.483688)]
)
def test_criteria_count_the_variance(by, expected):
    x = 1.7e9 + np.arange(8.0)
    found = ox.best_subsets(x, [1, 3, 2, 5, 4, 7, 6, 9], by=by)
    assert found.criterion[1] == pytest.approx(expected)
    assert (found.best, found.size) == (("x0",), 1)
    assert (found.rss[1], found.coef[0]) == pytest.approx((6.869048, 1.011905))
    assert_allclose(found.predict(x), 4.625 + 1.011905 * (np.arange(8) - 3.5), atol=1e-5)


def test_an_exact_fit_picks_the_smallest_subset():
    X, _ = oracle.simulate(0, 50, 30)
    with pytest.warns(ox.OccamWarning, match="exactly"):
        assert ox.best_subsets(X, 2 * X[:, 4] - X[:, 20] + 1).best == ("x4", "x20")


def test_duplicates_never_meet_and_ties_ignore_n_jobs():
    X, y = oracle.simulate(1, 60, 22)
    X[:, 15] = X[:, 2]
    with pytest.warns(ox.OccamWarning, match="'x15' with 'x2'"):
        one, three = (ox.best_subsets(X, y, n_jobs=jobs) for jobs in (1, 3))
    assert one.features[22] is None
    assert not any({"x2", "x15"} <= set(features) for features in one.features[:22])
    assert one.features == three.features
    assert_array_equal(one.rss, three.rss)


def test_wide_tables_need_a_maximum_size():
    X, noise = oracle.simulate(2, 40, 300, signal=0)
    y = 3 * X[:, 17] - 3 * X[:, 280] + noise
    assert ox.best_subsets(X, y, max_size=2).features[2] == ("x17", "x280")
    with pytest.raises(ValueError, match="max_size"):
        ox.best_subsets(X, y)


def test_a_factor_counts_its_dummies():
    table = pd.DataFrame({"site": list("abc") * 10, "dose": np.arange(30.0) % 7})
    y = 5 * (table["site"] == "b") + np.sin(np.arange(30))
    found = ox.best_subsets(table, y)
    assert found.features == ((), ("dose",), ("site",), ("site", "dose"))
    assert found.best == ("site",)
    check_result(found)


def test_ctrl_c():
    X, y = oracle.simulate(3, 200, 90, signal=0)
    check_interruptible(lambda: ox.best_subsets(X, y))
