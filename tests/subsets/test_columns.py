"""Naming columns, and terms with more columns than they need."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import occamx as ox

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 4))
LEVEL = RNG.integers(4, size=120)
DUMMIES = np.eye(4)[LEVEL]
Y = X[:, 0] + 0.6 * (LEVEL % 2) + RNG.normal(size=120)


@pytest.mark.parametrize("settings", [{}, {"method": "sample"}, {"family": "binomial"}])
def test_a_full_set_of_dummies_is_its_factor(settings):
    y = Y > 0 if "family" in settings else Y
    full, factor = np.column_stack([X, DUMMIES]), pd.DataFrame(X).assign(g=LEVEL.astype(str))
    with pytest.warns(ox.OccamWarning, match="get no slope: 'x7'"):
        found = ox.select_subsets(full, y, groups=[[4, 5, 6, 7]], **settings)
    expected = ox.select_subsets(factor, y, **settings)
    assert expected.inclusion[4] > 0.01
    assert_allclose(found.inclusion, expected.inclusion[[0, 1, 2, 3, 4, 4, 4, 4]], atol=1e-6)
    assert_allclose(found.predict(full), expected.predict(factor), atol=1e-6)
    assert all(("x7" in model.features) == ("x4" in model.features) for model in found.top)


def test_best_subsets_with_a_full_set_of_dummies():
    with pytest.warns(ox.OccamWarning, match="get no slope"):
        found = ox.best_subsets(DUMMIES, Y, groups=[range(4)])
    assert found.features[3] == ("x0", "x1", "x2", "x3")
    assert found.rss[3] == pytest.approx(np.linalg.lstsq(DUMMIES, Y, rcond=None)[1][0])


@pytest.mark.parametrize("settings", [{"keep": "region"}, {"heredity": {"town": "region"}}])
def test_a_nested_factor_adds_what_its_parent_lacks(settings):
    table = pd.DataFrame({"x": X[:, 0], "region": LEVEL // 2})
    with pytest.warns(ox.OccamWarning, match="get no slope"):
        found = ox.select_subsets(table.assign(town=LEVEL.astype(str)), Y, **settings)
    contrasts = table.assign(a=DUMMIES[:, 0], b=DUMMIES[:, 2])
    expected = ox.select_subsets(contrasts, Y, groups={"town": ["a", "b"]}, **settings)
    assert expected.inclusion[2] > 0.01
    assert_allclose(found.inclusion, expected.inclusion[:3], atol=1e-10)


def test_integer_labels_are_not_positions():
    table, chances = pd.DataFrame(X, columns=[3, 2, 1, 0]), [0.1, 0.2, 0.3, 0.4]
    for by_label, by_position in [
        ({"keep": [1]}, {"keep": [2]}),
        ({"groups": [[0, 1]]}, {"groups": [[3, 2]]}),
        ({"groups": [0, 0, 1, 2]}, {"groups": [[0, 1]]}),
        ({"model_prior": pd.Series(chances, index=table.columns)}, {"model_prior": chances}),
        ({"model_prior": chances}, {"model_prior": chances}),
    ]:
        found = ox.select_subsets(table, Y, **by_label)
        assert_allclose(found.inclusion, ox.select_subsets(X, Y, **by_position).inclusion)
    with pytest.raises(ValueError, match="keep names 0, which is not a column"):
        ox.select_subsets(table.drop(columns=0), Y, keep=[0])


def test_keep_takes_a_mask():
    found = ox.select_subsets(X, Y, keep=np.arange(4) == 2)
    assert_allclose(found.inclusion, ox.select_subsets(X, Y, keep=[2]).inclusion)


def test_a_label_for_each_row_is_flagged():
    table = pd.DataFrame({"x": X[:, 0], "id": [f"row{i}" for i in range(120)]})
    with pytest.warns(ox.OccamWarning, match="in no model: 'id'"):
        assert ox.select_subsets(table, Y).inclusion[1] == 0


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("estimator", [ox.SubsetRegressor, ox.SubsetSelector])
def test_estimators_name_a_cell_that_is_not_finite(estimator, value):
    holed = X.copy()
    holed[7, 2] = value
    with pytest.raises(ValueError, match=r"X has .*row 7"):
        estimator().fit(holed, Y)


def test_sensitivity_to_one_value_of_g():
    found = ox.select_subsets(X, Y).sensitivity(100)
    assert_allclose(found.inclusion[:, 1], ox.select_subsets(X, Y, prior=100).inclusion)
