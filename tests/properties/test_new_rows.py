"""Whatever takes new rows finds each of their columns in the same way."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

import occamx as ox
from tests.properties.calls import X, classes, y

MODELS = [DummyRegressor(), LinearRegression()]
FITS = {
    "GLMRegressor": lambda X: ox.GLMRegressor().fit(X, y).predict,
    "GLMClassifier": lambda X: ox.GLMClassifier().fit(X, classes).predict_proba,
    "GaussianMixture": lambda X: ox.GaussianMixture(1).fit(X).score_samples,
    "SubsetRegressor": lambda X: ox.SubsetRegressor().fit(X, y).predict,
    "SubsetSelector": lambda X: ox.SubsetSelector().fit(X, y).transform,
    "select_subsets": lambda X: ox.select_subsets(X, y).predict,
    "best_subsets": lambda X: ox.best_subsets(X, y).predict,
    "linear": lambda X: ox.evidence.linear(X, y, mean=0, precision=1, shape=2, scale=1).predict,
    "rank": lambda X: ox.rank(MODELS, X, y, cv=3).predict,
    "detect_shift": lambda X: lambda new: ox.detect_shift(X, new).distances,
}
SCALED = X * [1, 2, 3, 4]
ORDER = [2, 0, 3, 1]


@pytest.mark.parametrize(
    "labels", [None, [2020, 2021, 2022, 2023], pd.MultiIndex.from_product([["a", "b"], ["u", "v"]])]
)
@pytest.mark.parametrize("name", FITS)
def test_labels_that_are_not_text_in_another_order(name, labels):
    frame = pd.DataFrame(SCALED, columns=labels)
    use = FITS[name](frame)
    assert_allclose(use(frame.iloc[:, ORDER]), use(SCALED), atol=1e-12)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
@pytest.mark.parametrize("name", FITS)
def test_names_in_another_order(name, make):
    frame = pd.DataFrame(SCALED, columns=list("abcd"))
    use = FITS[name](frame)
    assert_allclose(use(make(frame.iloc[:, ORDER])), use(frame), atol=1e-12)


@pytest.mark.parametrize("estimator", [ox.GLMRegressor, ox.SubsetRegressor])
@pytest.mark.parametrize("absent", "abc")
def test_a_category_of_no_weight_is_unseen(estimator, absent):
    table = pd.DataFrame({"g": list("abc") * 30})
    target, kept = y + np.tile([0, 5, 9], 30), (table["g"] != absent).to_numpy()
    weighted, dropped = (
        estimator().fit(table, target, kept),
        estimator().fit(table[kept], target[kept]),
    )
    assert_allclose(weighted.predict(table[kept]), dropped.predict(table[kept]))
    with pytest.raises(ValueError, match=f"has '{absent}'"):
        weighted.predict(table)


@pytest.mark.parametrize("make", [np.asarray, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_float32_copy_is_no_shift(make):
    frame = pd.DataFrame(
        np.random.default_rng(0).choice([0.1, 0.2, 0.3], (600, 2)), None, ["a", "b"]
    )
    assert not ox.detect_shift(make(frame), make(frame.astype("f4"))).distances.any()
