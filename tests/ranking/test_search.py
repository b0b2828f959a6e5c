"""OccamSearchCV and `simplest` against GridSearchCV, and the sharing of pipeline steps."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import occamx as ox
from tests.support import check_result

RNG = np.random.default_rng(1)
X = RNG.uniform(-2, 2, (90, 1))
Y = X[:, 0] ** 3 - X[:, 0] + RNG.normal(size=90)
CURVE = Pipeline([("poly", PolynomialFeatures(include_bias=False)), ("fit", LinearRegression())])
DEGREES = {"poly__degree": [6, 5, 4, 3, 2, 1]}


class Spy(TransformerMixin, BaseEstimator):
    """Records the rows that each fit saw."""

    seen: list = []  # noqa: RUF012

    def __init__(self, tag=0):
        self.tag = tag

    def fit(self, X, y=None):
        self.seen.append((self.tag, len(X)))
        return self

    def transform(self, X):
        return X + self.tag


def assert_same_results(ours, theirs):
    assert ours.cv_results_.keys() - theirs.cv_results_.keys() <= {"complexity", "verdict"}
    for key, expected in theirs.cv_results_.items():
        if key.startswith("param"):
            assert list(ours.cv_results_[key]) == list(expected)
        elif not key.endswith("_time"):
            np.testing.assert_allclose(ours.cv_results_[key], expected, rtol=1e-9, err_msg=key)


def both(estimator, grid, X=X, y=Y, params=None, **options):
    searches = (
        ox.OccamSearchCV(estimator, grid, **options),
        ms.GridSearchCV(estimator, grid, **options),
    )
    assert_same_results(*(search.fit(X, y, **params or {}) for search in searches))
    return searches


def test_a_change_of_name_changes_the_pick_alone():
    ours, theirs = both(CURVE, DEGREES, return_train_score=True)
    assert ours.best_params_ == {"poly__degree": 3}
    assert theirs.best_params_["poly__degree"] > 3
    assert ours.best_score_ == ours.cv_results_["mean_test_score"][ours.best_index_]
    assert list(ours.cv_results_["complexity"]) == [7, 6, 5, 4, 3, 2]
    assert list(ours.cv_results_["verdict"]) == ["overfit"] * 3 + ["chosen"] + ["underfit"] * 2
    assert pickle.loads(pickle.dumps(ours)).score(X, Y) == ours.best_estimator_.score(X, Y)
    assert ours.ranking_.best == "poly__degree=3"
    check_result(ours.ranking_)


def test_own_scores_are_those_of_scikit_learn():
    both(LogisticRegression(), {"C": [0.01, 1]}, y=np.where(Y > 0, "up", "down").tolist(), cv=2)
    constant_in_a_fold = np.where(np.arange(90) < 45, 1, Y.astype(int))
    for y in (pd.Series(constant_in_a_fold), np.c_[Y, Y**2]):
        both(Ridge(), {"alpha": [1, 99]}, y=y, cv=2)


def test_several_metrics_and_grids():
    grids = [{"poly__degree": [1, 3]}, {"fit": [Ridge()], "fit__alpha": [0.5]}]
    scoring = {"r2": "r2", "mae": make_scorer(mean_absolute_error, greater_is_better=False)}
    ours, theirs = both(CURVE, grids, scoring=scoring, refit="mae", cv=2)
    assert ours.score(X, Y) == theirs.score(X, Y)
    assert not hasattr(both(CURVE, grids, scoring=scoring, refit=False, cv=2)[0], "best_index_")
    with pytest.raises(ValueError, match="refit must name"):
        ox.OccamSearchCV(CURVE, grids, scoring=scoring, cv=2).fit(X, Y)


def test_one_split_one_candidate_and_a_refit_of_ones_own():
    holdout = ms.ShuffleSplit(1, test_size=0.4, random_state=0)
    ours, _ = both(CURVE, DEGREES, cv=holdout, return_train_score=True, refit=False)
    assert ours.best_params_ == {"poly__degree": 3}
    assert both(CURVE, {}, cv=2)[0].best_params_ == {}
    assert both(CURVE, DEGREES, cv=2, refit=lambda results: 5)[0].best_index_ == 5


def test_fit_parameters_groups_and_routing():
    weights, grid = RNG.uniform(0.1, 2, 90), {"alpha": [0.1, 100]}
    params = {"sample_weight": weights, "groups": np.arange(90) % 6}
    plain = ox.OccamSearchCV(Ridge(), grid, cv=ms.GroupKFold(3)).fit(X, Y, **params)
    scaled = make_pipeline(StandardScaler(), Ridge())
    for step in scaled.named_steps:
        both(scaled, {"ridge__alpha": [1, 9]}, params={f"{step}__sample_weight": weights}, cv=2)
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        both(ridge, grid, params=params, cv=ms.GroupKFold(3))
        ridge.set_score_request(sample_weight=True)
        assert_same_results(plain, both(ridge, grid, params=params, cv=ms.GroupKFold(3))[1])


def test_a_scorer_that_takes_no_weights_goes_without():
    scoring = make_scorer(lambda y, predicted: -np.abs(y - predicted).max())
    search = ox.OccamSearchCV(Ridge(), {"alpha": [1, 1e6]}, scoring=scoring, cv=2)
    with pytest.warns(ox.OccamWarning, match="only the fits are weighted"):
        assert search.fit(X, Y, sample_weight=np.ones(90)).best_index_ == 0


def test_a_failed_candidate_is_never_picked():
    search = ox.OccamSearchCV(Ridge(), {"alpha": [-1, 1]}, error_score=9, cv=2)
    with pytest.warns(ox.OccamWarning, match="alpha=-1"):
        search.fit(X, Y)
    assert (search.best_index_, search.cv_results_["mean_test_score"][0]) == (1, 9)
    with pytest.raises(ValueError, match=r"^The 'alpha' parameter"):
        search.set_params(error_score="raise").fit(X, Y)


def test_nests_in_pipelines_and_cross_validation():
    model = make_pipeline(StandardScaler(), ox.OccamSearchCV(CURVE, {"poly__degree": [1, 3]}, cv=3))
    assert ms.cross_val_score(model, X, Y, cv=2).min() > 0.6
    assert ox.complexity(model.fit(X, Y)) == 2 + 4


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "grid"), [(Ridge(), {"alpha": [0.1, 1]}), (LogisticRegression(), {"C": [1]})]
)
def test_passes_the_estimator_checks(estimator, grid):
    check_estimator(ox.OccamSearchCV(estimator, grid, cv=2))


def test_each_shared_prefix_is_fitted_once_a_fold_on_training_rows():
    steps = [
        ("a", Spy(1)),
        ("skip", "passthrough"),
        ("b", Spy()),
        ("tree", DecisionTreeRegressor()),
    ]
    grid = {"tree__max_depth": [1, 2, 3], "b__tag": [2, 3]}
    Spy.seen.clear()
    ox.OccamSearchCV(Pipeline(steps), grid, cv=3, refit=False).fit(X, Y)
    assert sorted(Spy.seen) == [(1, 60)] * 3 + [(2, 60)] * 3 + [(3, 60)] * 3


def test_sharing_changes_no_score_even_when_steps_overwrite_their_input():
    noise = RNG.normal(size=(90, 40))
    steps = [
        ("select", SelectKBest(f_regression, k=5)),
        ("bend", FunctionTransformer(lambda X: np.add(X, np.abs(X), out=X))),
        ("scale", StandardScaler(copy=False)),
        ("ridge", Ridge(copy_X=False)),
    ]
    grid = {"bend": [steps[1][1], None], "scale__with_std": [True, False], "ridge__alpha": [1, 99]}
    both(Pipeline(steps), grid, noise, cv=2)

    def looks_inside(pipeline, X, y):
        return pipeline["select"].scores_[0] + pipeline.score(X, y)

    both(Pipeline(steps), {"ridge__alpha": [1, 99]}, noise, cv=2, scoring=looks_inside)


def test_steps_that_differ_only_in_their_output_are_not_shared():
    def wants(kind):
        return FunctionTransformer(lambda X: X if isinstance(X, kind) else 1 / 0)

    models = {
        "array": make_pipeline(StandardScaler(), wants(np.ndarray), Ridge()),
        "frame": make_pipeline(
            StandardScaler().set_output(transform="pandas"), wants(pd.DataFrame), Ridge()
        ),
    }
    assert not ox.rank(models, X, Y, cv=2).flags


@pytest.mark.parametrize(
    "complexity", ["poly__degree", lambda params: params["poly__degree"], [6, 5, 4, 3, 2, 1]]
)
def test_simplest_in_a_grid_search(complexity):
    search = ms.GridSearchCV(CURVE, DEGREES, refit=ox.simplest(complexity)).fit(X, Y)
    assert search.best_params_ == {"poly__degree": 3}


def test_simplest_in_a_randomised_search_that_pickles():
    refit = ox.simplest("poly__degree", metric="r2")
    search = ms.RandomizedSearchCV(
        CURVE, DEGREES, n_iter=6, scoring=["r2"], refit=refit, random_state=0
    )
    assert pickle.loads(pickle.dumps(search.fit(X, Y))).best_params_ == {"poly__degree": 3}


def test_simplest_on_known_results():
    scores = -np.array([[1.0, np.nan, 1, 1, 1], [1.1] * 5, [1.067] * 5, [0.8, 1.2, 1, 0.9, 1.1]])
    results = {f"split{fold}_test_score": column for fold, column in enumerate(scores.T)}
    results["params"] = [{"depth": depth} for depth in (1, 2, 3, None)]
    assert ox.simplest("depth")(results) == 2
    assert ox.simplest("depth", margin=0.2)(results) == 1
    assert ox.simplest("depth")(results | {"iter": np.array([0, 0, 0, 1])}) == 3
    with pytest.raises(ValueError, match="'size' is not in"):
        ox.simplest("size")(results)
    with pytest.raises(ValueError, match="metric must be one of"):
        ox.simplest("depth", metric="r2")(results)


def test_a_scorer_of_ones_own_sees_the_index_of_y():
    table = pd.DataFrame({"a": np.arange(20.0)}, index=np.arange(100, 120))
    scoring = make_scorer(lambda truth, _: truth.index.min())
    search = ox.OccamSearchCV(Ridge(), {"alpha": [1, 2]}, scoring=scoring, cv=2)
    assert search.fit(table, table["a"]).best_score_ == 105
    assert list(search.feature_names_in_) == ["a"]
