"""Requirements, on models whose shape is known."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

import occamx as ox
from tests.ranking.frames import FRAMES
from tests.support import check_result

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (120, 2))
Y = X[:, 0] ** 2 + X[:, 1] + RNG.normal(0, 0.1, 120)
MODELS = {
    "mean": DummyRegressor(),
    "line": LinearRegression(),
    "parabola": make_pipeline(PolynomialFeatures(2), LinearRegression()),
    "tree": DecisionTreeRegressor(random_state=0),
}


@pytest.mark.parametrize(
    ("requirement", "passing"),
    [
        (ox.require.correlation(), "line parabola tree"),
        (ox.require.correlation(1, tolerance=0.005), "line parabola tree"),
        (ox.require.correlation(1, tolerance=1), "mean line parabola tree"),
        (ox.require.curvature(), "parabola tree"),
        (ox.require.curvature(0, shape="convex"), "parabola tree"),
        (ox.require.curvature(0, shape="concave"), ""),
        (ox.require.curvature(-1, minimum=0.05), "tree"),
        (ox.require.monotone(1), "mean line parabola"),
        (ox.require.monotone(1, tolerance=5), "mean line parabola tree"),
        (ox.require.monotone(1, increasing=False), "mean"),
        (ox.require.score("r2", 0.99, cv=None), "tree"),
        (ox.require.score("r2", 0.95), "parabola"),
    ],
)
@pytest.mark.parametrize("offset", [0, 1e6])
def test_who_passes(requirement, passing, offset):
    requirement, y = pickle.loads(pickle.dumps(requirement)), Y + offset
    passed = [name for name, model in MODELS.items() if requirement(model.fit(X, y), X, y)]
    assert passed == passing.split()


def test_the_implied_correlation_uses_the_spread_of_the_data():
    halved = LinearRegression().fit(X, Y / 2)
    missed = np.corrcoef(X[:, 1], Y)[0, 1] / 2
    assert ox.require.correlation(1, tolerance=missed + 1e-6)(halved, X, Y)
    assert not ox.require.correlation(1, tolerance=missed - 1e-6)(halved, X, Y)


def test_a_monotone_constraint_is_recognised():
    for constraint, expected in (([1, 0], True), ([0, 0], False)):
        model = HistGradientBoostingRegressor(max_iter=10, monotonic_cst=constraint).fit(X, Y)
        assert ox.require.monotone(0)(model, X, Y) is expected


def test_classifiers_bend_on_their_log_odds():
    labels = np.where(Y > 0.3, "yes", "no")
    logistic, bayes = LogisticRegression().fit(X, labels), GaussianNB().fit(X, labels)
    assert not ox.require.curvature()(logistic, X, labels)
    assert ox.require.curvature()(bayes, X, labels)
    assert ox.require.monotone(1)(logistic, X, labels)
    assert ox.require.correlation(1, tolerance=0.2)(logistic, X, labels)


@pytest.mark.parametrize("frame", FRAMES)
def test_columns_go_by_name_beside_text(frame):
    table = frame({"kind": ["a", "b"] * 60, "dose": (10 * X[:, 1]).astype(int)})
    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["kind"]), remainder="passthrough"
    )
    model = make_pipeline(encode, LinearRegression()).fit(table, Y)
    assert ox.require.monotone("dose")(model, table, Y)
    assert not ox.require.curvature()(model, table, Y)
    with pytest.raises(ValueError, match="no column 'age'"):
        ox.require.monotone("age")(model, table, Y)
    with pytest.raises(ValueError, match="'kind' of X must hold numbers"):
        ox.require.monotone("kind")(model, table, Y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_dates_are_probed_as_dates(frame):
    days = np.arange(120) ** 2 // 50
    table = frame({"day": np.datetime64("2020-01-01", "ms") + days * 86_400_000})

    def elapsed(rows):
        return (rows["day"].to_numpy() - np.datetime64("2020"))[:, None] / np.timedelta64(1, "D")

    line = make_pipeline(FunctionTransformer(elapsed), LinearRegression()).fit(table, days)
    tree = make_pipeline(FunctionTransformer(elapsed), DecisionTreeRegressor()).fit(
        table, -(days**2)
    )
    assert ox.require.monotone("day")(line, table, days)
    assert not ox.require.curvature()(line, table, days)
    assert not ox.require.monotone("day")(tree, table, days)
    assert ox.require.curvature(shape="concave")(tree, table, days)


@pytest.mark.parametrize(
    "form", [np.asarray, pd.DataFrame, lambda a: pd.DataFrame(a).astype("category")]
)
def test_nothing_is_probed_between_a_few_whole_numbers(form):
    codes = np.arange(30)[:, None] % 3
    y, table = codes[:, 0] ** 2, form(codes)
    model = make_pipeline(OneHotEncoder(), LinearRegression()).fit(table, y)
    assert ox.require.monotone(0)(model, table, y)
    assert ox.require.curvature(shape="convex")(model, table, y)
    switch = form(codes % 2)
    assert not ox.require.curvature()(DecisionTreeRegressor().fit(switch, y), switch, y)


def test_the_ranking_says_which_requirement_removed_which_model():
    require = {"bends": ox.require.curvature(0), "rises": ox.require.monotone(1)}
    require["varies"] = lambda fitted, X, y: fitted.predict(X).std() > 1e-9
    ranking = ox.rank(MODELS, X, Y, require=require, cv=3)
    reasons = {row.name: row.reason for row in ranking.candidates if row.verdict == "filtered"}
    assert reasons == {"mean": "bends, varies", "line": "bends", "tree": "rises"}
    assert repr(ranking).startswith("Choose parabola: it is the only candidate left.")
    check_result(ranking)


def test_it_says_plainly_when_none_is_left():
    with pytest.warns(ox.OccamWarning, match="no candidate meets the requirements"):
        ranking = ox.rank(MODELS, X, Y, require={"never": lambda fitted, X, y: False})
    assert ranking.best is ranking.model is None
    assert repr(ranking).startswith("No model is chosen")
    with pytest.raises(ValueError, match="none meets the requirements"):
        ranking.predict(X)
    check_result(ranking)


def test_a_requirement_that_raises_fails_that_candidate():
    require = {"positive": lambda fitted, X, y: fitted.coef_[1] > 0}
    with pytest.warns(ox.OccamWarning, match="positive: AttributeError"):
        ranking = ox.rank([KNeighborsRegressor(), LinearRegression()], X, Y, require=require, cv=2)
    assert ranking["KNeighborsRegressor"].verdict == "failed"
