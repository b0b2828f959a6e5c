"""Input of every kind, printing, plots and scikit-learn's protocol."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import occamx as ox
from tests.subsets import oracle
from tests.support import check_result, containers

X, Y = oracle.simulate(0, 40, 5, signal=1)
PLAIN = ox.select_subsets(X, Y)


def assert_same(found, expected=PLAIN):
    assert_allclose(found.inclusion, expected.inclusion, atol=1e-10)
    assert_allclose(found.coef, expected.coef, atol=1e-10)


@pytest.mark.parametrize("form", containers(X))
def test_containers(form):
    table = containers(X)[form]
    found = ox.select_subsets(table, containers(Y)[form])
    assert_same(found)
    assert_allclose(found.predict(table), PLAIN.predict(X))


@pytest.mark.parametrize("method", ["exact", "sample"])
@pytest.mark.parametrize("y_scale", [1e-100, 1, 1e100])
def test_units_and_offsets(y_scale, method):
    scales, offsets = np.array([1e-180, 1e180, -3, 1, 1e-9]), np.array([0, 0, 50, 1e7, 0])
    found = ox.select_subsets(X * scales + offsets, (Y + 1e6) * y_scale, method=method)
    expected = ox.select_subsets(X, Y, method=method)
    assert_allclose(found.inclusion, expected.inclusion, atol=1e-7)
    assert_allclose(found.coef_sd / y_scale * abs(scales), expected.coef_sd, rtol=1e-6)
    assert_allclose(
        found.predict(X * scales + offsets) / y_scale - 1e6, expected.predict(X), atol=1e-6
    )


@pytest.mark.parametrize("columns", [5, 510])
def test_weights_count_rows(columns):
    table, y = oracle.simulate(1, 40, columns)
    counts = np.arange(40) % 4
    table[0] = 1e30  # a row of no weight
    found = ox.select_subsets(table, y, sample_weight=counts, max_size=2)
    repeated = ox.select_subsets(table.repeat(counts, axis=0), y.repeat(counts), max_size=2)
    assert_same(found, repeated)
    assert_allclose(found.predict(table[1:], 0.9), repeated.predict(table[1:], 0.9))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_factor_is_one_group(library):
    codes = np.arange(40) % 3
    table = library.DataFrame({"a": X[:, 0], "site": np.array(list("pqr"))[codes], "b": X[:, 1]})
    dummies = np.c_[X[:, 0], codes == 1, codes == 2, X[:, 1]]
    found = ox.select_subsets(table, Y + codes)
    expected = ox.select_subsets(dummies, Y + codes, groups=[[1, 2]])
    assert found.coef_names == ("a", "site[q]", "site[r]", "b")
    assert_allclose(found.inclusion, expected.inclusion[[0, 1, 3]])
    assert_allclose(found.coef, expected.coef)
    assert_allclose(found.predict(table[["b", "a", "site"]]), expected.predict(dummies))
    check_result(found)
    found.plot_models().figure.canvas.draw()


@pytest.mark.parametrize(
    "groups",
    [[["x0", 3]], {"pair": [0, -2]}, ["g", None, "h", "g", None], np.array([7, 1, 2, 7, 3])],
)
def test_ways_to_give_groups(groups):
    found = ox.select_subsets(X, Y, groups=groups)
    assert_allclose(found.inclusion, oracle.average(X, Y, groups=[[0, 3]]).inclusion)


def test_certainties_pass_along_heredity():
    found = ox.select_subsets(X, Y, keep="x0", heredity={0: 1, 2: 3}, model_prior={"x3": 0})
    assert_array_equal(found.inclusion[:4], [1, 1, 0, 0])
    assert found.n_models == 2
    assert found.size_distribution[:2].sum() == 0


@pytest.mark.parametrize("method", ["exact", "sample"])
@pytest.mark.parametrize("settings", [{"max_size": 0}, {"model_prior": 0}, {"keep": range(5)}])
def test_a_single_model(settings, method):
    found = ox.select_subsets(X, Y, method=method, **settings)
    assert [model.probability for model in found.top] == pytest.approx([1])
    assert set(found.inclusion) == {"keep" in settings}
    assert np.isfinite(found.predict(X, 0.9)).all()
    check_result(found)


@pytest.mark.parametrize("method", ["exact", "sample"])
@pytest.mark.parametrize("prior", ["zellner-siow", "hyper-g", "empirical-bayes", "bic"])
@pytest.mark.parametrize("offset", [0, 1e8])
def test_an_exact_fit_is_flagged_and_rounding_is_not_ranked(prior, offset, method):
    y = 2 * X[:, 1] - X[:, 3] + offset
    with pytest.warns(ox.OccamWarning, match="fits y exactly"):
        found = ox.select_subsets(X, y, prior=prior, method=method)
    assert found.median_model == found.top[0].features == ("x1", "x3")
    assert_allclose(found.coef, [0, 2, 0, -1, 0], atol=1e-6)
    assert_allclose(found.predict(X, 0.9), [y] * 3, atol=1e-4)


def test_a_nearly_exact_fit_is_resolved():
    y = 1e9 * X[:, 0] + X[:, 1] + 0.1 * np.sin(np.arange(40))
    found = ox.select_subsets(X, y, prior="bic")
    assert_allclose(found.inclusion, oracle.average(X, y, "bic").inclusion, atol=1e-3)
    assert found.median_model == ("x0", "x1")


@pytest.mark.parametrize("search", [ox.select_subsets, ox.best_subsets])
def test_numbers_that_were_read_as_text_are_flagged(search):
    table = pd.DataFrame({"a": X[:, 0], "dose": ["?", *map(str, np.arange(39) % 13)]})
    with pytest.warns(ox.OccamWarning, match="'dose'"):
        assert search(table, Y).flags


def test_three_rows():
    found = ox.select_subsets([0, 1, 3], [1, 2, 2.5])
    assert 0 < found.inclusion[0] < 1
    assert np.isfinite(found.predict([2], 0.9)).all()


def test_a_model_as_large_as_the_rows_allow_is_flagged():
    with pytest.warns(ox.OccamWarning, match="as many columns as the rows allow"):
        ox.select_subsets(*oracle.simulate(0, 7, 12), prior="aic")


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"X": np.where(X > 2, np.nan, X)}, ValueError, "missing value .* column 'x"),
        ({"y": np.r_[Y[:-1], np.inf]}, ValueError, "y has an infinite value"),
        ({"y": Y[:-1]}, ValueError, "y has 39 values"),
        ({"y": np.ones(40)}, ValueError, "y is constant"),
        ({"X": X[:2], "y": Y[:2]}, ValueError, "at least 3 rows"),
        ({"X": X[:0], "y": Y[:0]}, ValueError, "no rows"),
        ({"X": X[:, :0]}, ValueError, "no columns"),
        ({"X": np.zeros((40, 20_001))}, ValueError, "limit is 20,000"),
        ({"sample_weight": np.full(40, 1 / 40)}, ValueError, "sample_weight counts rows"),
        ({"family": "gamma"}, ValueError, "family"),
        ({"prior": "flat"}, ValueError, "prior must be one of"),
        ({"prior": -1}, ValueError, "prior must be positive"),
        ({"model_prior": "flat"}, ValueError, "model_prior"),
        ({"model_prior": [0.5] * 4}, ValueError, "4 probabilities"),
        ({"model_prior": {"x1": 2}}, ValueError, "model_prior for 'x1'"),
        ({"model_prior": {0: 0.1, 1: 0.2}, "groups": [[0, 1]]}, ValueError, "within the group"),
        ({"model_prior": {0: 0}, "keep": [0]}, ValueError, "rules it out"),
        ({"keep": ["age"]}, ValueError, "keep names 'age'"),
        ({"keep": [5]}, ValueError, "position 5"),
        ({"keep": [True]}, TypeError, "keep must hold"),
        ({"keep": [0, 1], "max_size": 1}, ValueError, "max_size is 1"),
        ({"keep": [0, 1], "X": X[:, [0, 0]]}, ValueError, "keep holds collinear.*'x1' with 'x0'"),
        ({"keep": range(5), "X": X[:5], "y": Y[:5]}, ValueError, "rows allow at most 3"),
        ({"groups": [[0, 1], [1, 2]]}, ValueError, "'x1' in more than one"),
        ({"groups": ["x0", "x1"]}, ValueError, "groups must be"),
        ({"heredity": {0: 1, 1: 0}}, ValueError, "circular"),
        ({"heredity": "strong"}, ValueError, "no column named like"),
        ({"heredity": [0]}, TypeError, "heredity"),
        ({"method": "fast"}, ValueError, "method"),
        ({"tol": -1}, ValueError, "tol"),
        ({"budget": 0}, ValueError, "budget"),
        ({"n_top": 0}, ValueError, "n_top"),
        ({"n_top": 100_001}, ValueError, "n_top"),
        (
            {"X": np.eye(40), "y": Y > 0, "family": "binomial", "method": "exact", "tol": 0},
            ValueError,
            "method='sample'",
        ),
    ],
)
def test_bad_input(settings, error, message):
    with pytest.raises(error, match=message):
        ox.select_subsets(**{"X": X, "y": Y} | settings)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_the_result_is_independent_of_its_input(family):
    table, y = np.asfortranarray(X.copy()), np.abs(Y).round()
    found = ox.select_subsets(table, y, family=family)
    assert_array_equal(table, X)
    before = found.sensitivity("bic").inclusion
    table[:], y[:] = 0, 0
    assert_array_equal(pickle.loads(pickle.dumps(found)).sensitivity("bic").inclusion, before)


def test_sensitivity_repeats_the_run_under_other_priors():
    found = PLAIN.sensitivity()
    assert found.priors[0] == "zellner-siow"
    by_prior = dict(zip(found.priors, found.inclusion.T, strict=True))
    assert_array_equal(by_prior["bric"], ox.select_subsets(X, Y, prior="bric").inclusion)
    uniform = ox.select_subsets(X, Y, model_prior="uniform")
    assert_array_equal(by_prior["uniform models"], uniform.inclusion)
    extreme = PLAIN.sensitivity([1e40])
    assert extreme.priors == ("zellner-siow", "g=1e+40")
    assert extreme.unstable == PLAIN.median_model
    check_result(found)


def test_printing_and_plots_keep_names_as_text():
    found = ox.select_subsets(pd.DataFrame(X, columns=["$a_$", "<b>", "_c", "d", "e"]), Y)
    check_result(found)
    assert "Exact: every model was visited (32)." in repr(found)
    assert "<b>" not in found._repr_html_()
    found.plot_models(n_models=5).figure.canvas.draw()


@pytest.mark.filterwarnings("ignore::occamx.OccamWarning", "ignore:No features were selected")
@pytest.mark.parametrize("estimator", [ox.SubsetRegressor, ox.SubsetSelector])
def test_scikit_learns_checks(estimator):
    check_estimator(estimator(), on_skip=None)


def test_the_regressor_is_the_average():
    model = ox.SubsetRegressor().fit(X, Y)
    assert_array_equal(model.predict(X, 0.8), PLAIN.predict(X, 0.8))
    assert_allclose(model.predict(X), X @ model.coef_ + model.intercept_)
    assert ox.complexity(model) == 1 + round(PLAIN.inclusion.sum())


@pytest.mark.parametrize("library", [pd, pl])
def test_the_selector_keeps_the_types_of_a_mixed_table(library):
    table = library.DataFrame({"a": X[:, 0], "site": list("pq") * 20, "n": np.arange(40)})
    numbers = ox.SubsetSelector(1, keep=["a", "n"]).fit(table, Y)
    assert_array_equal(numbers.transform(table), np.c_[X[:, 0], np.arange(40)], strict=True)
    assert_array_equal(numbers.transform(table[["n", "site", "a"]]), numbers.transform(table))
    with pytest.raises(ValueError, match=r"missing \['site'\]"):
        numbers.transform(table[["n", "a"]])
    whole = library.DataFrame({"a": X[:, 0], "site": list("pq") * 20, "n": np.arange(40) + 2**60})
    kept = ox.SubsetSelector(1, keep="n").fit(table, Y).transform(whole)
    assert kept[:, 0].tolist() == list(range(2**60, 2**60 + 40))
    mixed = ox.SubsetSelector(1, keep=["site", "n"]).fit(table, Y)
    assert mixed.transform(table).equals(table[["site", "n"]])
    with config_context(transform_output=library.__name__):
        assert mixed.transform(table).equals(table[["site", "n"]])
    assert (
        mixed.set_output(transform=library.__name__).transform(table).equals(table[["site", "n"]])
    )


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_predict_names_a_missing_cell(form):
    holed = X.copy()
    holed[7, 2] = np.nan
    for model in (PLAIN, ox.best_subsets(X, Y), ox.SubsetRegressor().fit(X, Y)):
        with pytest.raises(ValueError, match="row 7"):
            model.predict(form(holed))


def test_chunks_and_tiles_change_nothing(monkeypatch):
    table, y = oracle.simulate(1, 40, 510)

    def answers():
        found = ox.select_subsets(table, y, max_size=1)
        return found.predict(table, 0.9)

    expected = answers()
    monkeypatch.setattr("occamx.subsets.reduction._TILE", 32)
    monkeypatch.setattr("occamx.subsets.predictor._CELLS_PER_CHUNK", 5000)
    assert_allclose(answers(), expected)


def test_the_selector_feeds_a_classifier():
    table, noise = oracle.simulate(2, 300, 6, signal=0)
    table = pd.DataFrame(table, columns=list("abcdef")).assign(site=list("pq") * 150)
    labels = np.where(table["b"] - table["e"] + noise > 0, "up", "down")
    selector = ox.SubsetSelector(family="binomial", keep="a")
    pipeline = make_pipeline(selector, LogisticRegression()).fit(table, labels)
    assert list(selector.get_feature_names_out()) == ["a", "b", "e"]
    assert pipeline.score(table, labels) > 0.75


def test_the_selector_passes_categories_on_as_categories():
    codes = np.tile([1, 2, 3], 20)
    y = 10 * (codes == 2) + np.random.default_rng(0).normal(size=60)
    rows = [["uvw"[code - 1], 0.5 + row % 7] for row, code in enumerate(codes)]
    for table in (pd.DataFrame({"g": pd.Categorical(codes)}), rows):
        pipeline = make_pipeline(ox.SubsetSelector(threshold=0), ox.GLMRegressor()).fit(table, y)
        assert pipeline.score(table, y) > 0.9
    with pytest.raises(TypeError, match="collected"):
        pipeline[0].transform(pl.LazyFrame({"g": codes}))


def test_a_prediction_that_overflows_is_refused():
    fit = ox.SubsetRegressor().fit(X, 10 * (X[:, 0] - X[:, 1]) + Y)
    with pytest.raises(ValueError, match="overflows"):
        fit.predict(np.full((1, X.shape[1]), 1e308))
