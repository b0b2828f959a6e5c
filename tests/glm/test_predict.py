"""Predictions against numpy, for every layout that the kernels read in place."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import occamx as ox
from tests.glm.data import CLASSIFIERS, FAMILIES, fitted_parameters, make, prediction, simulate

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "every other row": lambda X: X.repeat(2, axis=0)[::2],
    "every other column": lambda X: X.repeat(2, axis=1)[:, ::2],
    "backwards": lambda X: X[::-1].copy()[::-1],
}


def naive(family, model, X, offset):
    eta = X @ model.coef_.T
    if family == "ordinal":
        below = special.expit(model.thresholds_ - (eta + offset)[:, None])
        return np.diff(below, prepend=0, append=1)
    if family in CLASSIFIERS:
        scores = np.c_[np.zeros(len(X)), eta + model.intercept_]
        return special.softmax(
            scores + (offset if offset.ndim == 2 else np.c_[0 * offset, offset]), 1
        )
    return (np.asarray if family == "gaussian" else np.exp)(eta + model.intercept_ + offset)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("columns", [1, 4, 7, 18])
def test_every_layout_fits_and_predicts_alike(family, columns):
    X, y = simulate(family, 13_001 if columns == 7 else 603, columns)
    X = (X + 2).astype(np.float32).astype(float)
    shape = (len(y), 4) if family == "multinomial" else len(y)
    offset = np.random.default_rng(1).normal(0, 0.1, shape)
    model = make(family).fit(X, y, offset=offset)
    expected = naive(family, model, X, offset)
    for layout in LAYOUTS.values():
        refit = make(family).fit(layout(X), y, offset=offset)
        assert_allclose(fitted_parameters(refit), fitted_parameters(model), atol=1e-9)
        for rows in (layout(X), layout(X.astype(np.float32))):
            assert_allclose(prediction(model, rows, offset=offset), expected, atol=1e-12)
    if family in CLASSIFIERS:
        assert_array_equal(model.predict(X, offset=offset), expected.argmax(axis=1))
        assert_allclose(model.predict_log_proba(X, offset=offset), np.log(expected), atol=1e-10)


@pytest.mark.parametrize("family", FAMILIES)
def test_threads_change_no_bit_of_a_prediction(family):
    model = make(family).fit(*simulate(family, columns=9))
    X = np.random.default_rng(0).normal(size=(200_003, 9))
    assert_array_equal(*(prediction(model.set_params(n_jobs=n), X) for n in (1, 3)))


@pytest.mark.parametrize("layout", [*LAYOUTS.values(), pd.DataFrame, np.float32])
@pytest.mark.parametrize("row", [0, 299])
@pytest.mark.parametrize(("bad", "words"), [(np.nan, "missing"), (-np.inf, "infinite")])
def test_a_bad_cell_is_named_even_where_its_slope_is_zero(layout, row, bad, words):
    X, y = simulate("ordinal", columns=6)
    X[:, 5] = 1
    with pytest.warns(ox.OccamWarning, match="collinear"):
        model = make("ordinal").fit(X, y)
    X[row, 5] = bad
    for call in (model.predict, lambda rows: make("poisson").fit(rows, y)):
        with pytest.raises(ValueError, match=f"{words} .* column '(x5|5)', row {row}"):
            call(layout(X))


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_tall_dataframe_of_mixed_types_predicts_as_its_matrix(container):
    X, y = simulate("multinomial", 60_001, 4)
    data = {
        "a": X[:, 0],
        "b": (9 * X[:, 1]).astype(int),
        "c": X[:, 2] > 0,
        "d": np.float32(X[:, 3]),
    }
    model = ox.GLMClassifier().fit(container(data), y)
    expected = model.predict_proba(np.column_stack([*data.values()]))
    assert_allclose(model.predict_proba(container(data), offset=0), expected, rtol=1e-12)
    assert_allclose(
        model.predict_proba(container(dict(reversed(data.items())))), expected, rtol=1e-12
    )
    data["d"][77] = np.nan
    with pytest.raises(ValueError, match=r"missing .* column 'd', row 77"):
        model.predict(container(data))


def test_a_predictor_that_overflows_is_an_error_and_not_nan():
    X, y = simulate("multinomial", columns=1)
    with pytest.raises(ValueError, match="overflows"):
        ox.GLMClassifier().fit(X / 1e6, y).predict_proba([[1e308]])


@pytest.mark.parametrize("levels", [[0, 1], [1, 0]])
def test_the_decision_is_the_log_odds_of_the_last_class(levels):
    X, y = simulate("logistic")
    model = ox.GLMClassifier(levels=levels).fit(X, y)
    assert_allclose(special.expit(model.decision_function(X)), model.predict_proba(X)[:, 1])
