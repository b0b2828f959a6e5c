"""`ox.rank` against scikit-learn's own cross-validation."""

import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    AdaBoostRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    VotingRegressor,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge, RidgeClassifier
from sklearn.mixture import GaussianMixture
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

import occamx as ox
from tests.ranking.frames import FRAMES
from tests.support import check_interruptible, check_result, containers

RNG = np.random.default_rng(0)
X = RNG.normal(size=(83, 3))
Y = X @ [1, -2, 0] + RNG.normal(size=83)
MODELS = {"mean": DummyRegressor(), "line": LinearRegression()}
FOLDS = ms.KFold(4)


class Probe(RegressorMixin, BaseEstimator):
    """Predicts the mean, after calling `on_fit(X)`."""

    n_parameters_ = 1

    def __init__(self, on_fit=len):
        self.on_fit = on_fit

    def fit(self, X, y):
        self.on_fit(X)
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def polynomial(degree):
    return make_pipeline(PolynomialFeatures(degree, include_bias=False), LinearRegression())


def test_default_scores_are_those_of_ten_shuffled_folds():
    models = MODELS | {"tree": DecisionTreeRegressor(random_state=1)}
    ranking = ox.rank(models, X, Y)
    cv = ms.KFold(10, shuffle=True, random_state=0)
    for name, model in models.items():
        scores = ms.cross_val_score(model, X, Y, cv=cv, scoring="neg_mean_squared_error")
        assert ranking[name].score == pytest.approx(scores.mean())
        assert ranking[name].score_se == pytest.approx(scores.std(ddof=1) / np.sqrt(10))
    assert [row.verdict for row in ranking.candidates] == ["underfit", "chosen", "overfit"]
    assert ranking["tree"].complexity == pytest.approx(3 * 0.9 * 83 - 2)
    assert ranking.predict(X) == pytest.approx(LinearRegression().fit(X, Y).predict(X))
    assert not hasattr(models["line"], "coef_")
    check_result(ranking)


@pytest.mark.parametrize("classes", [2, 3])
def test_classifiers_get_the_brier_score_so_that_a_good_tree_beats_a_dummy(classes):
    X, codes = load_iris(return_X_y=True)
    y = np.array(["c", "b", "a"])[np.maximum(codes, 3 - classes)]
    tree = DecisionTreeClassifier(random_state=0)
    ranking = ox.rank({"prior": DummyClassifier(), "tree": tree}, X, y)
    cv = ms.StratifiedKFold(10, shuffle=True, random_state=0)
    wrong = 1 - ms.cross_val_score(tree, X, y, cv=cv).mean()
    assert (ranking.best, ranking.scoring) == ("tree", "neg_brier_score")
    assert ranking["tree"].score == pytest.approx(-wrong * (classes - 1))
    assert ranking.predict_proba(X).shape == (150, classes)


def test_accuracy_for_all_if_one_gives_no_probabilities():
    ranking = ox.rank([GaussianNB(), RidgeClassifier()], X, Y > 0, cv=FOLDS)
    expected = ms.cross_val_score(GaussianNB(), X, Y > 0, cv=FOLDS).mean()
    assert (ranking.scoring, ranking["GaussianNB"].score) == ("accuracy", pytest.approx(expected))


@pytest.mark.filterwarnings("ignore:The least populated", "ignore:Only one class")
def test_a_class_missing_from_a_fold():
    y = np.where(np.arange(83) == 5, "a", np.where(X[:, 0] > 0, "b", "c"))
    models = [DummyClassifier(), DecisionTreeClassifier()]
    with pytest.warns(ox.OccamWarning, match="no training row of class 'a'"):
        ranking = ox.rank(models, X, y)
    assert ranking["DecisionTreeClassifier"].score > -0.15
    with pytest.raises(ValueError, match="no test row of class True"):
        ox.rank(models, X, np.arange(83) < 3, scoring="roc_auc")


@pytest.mark.filterwarnings("ignore:R.2 score")
def test_leave_one_out():
    x, y = np.arange(8.0), [1, 3, 2, 5, 4, 7, 6, 9]
    ranking = ox.rank(MODELS, x, y, cv=ms.LeaveOneOut())
    assert ranking["line"].score == pytest.approx(-1.471093, abs=1e-6)
    assert ox.rank(MODELS, x, y)["line"].score == pytest.approx(-1.471093, abs=1e-6)
    assert ranking.predict(pd.Series([0, 1])) == pytest.approx([1.083333, 2.095238])
    with pytest.raises(ValueError, match="one test row"):
        ox.rank(MODELS, x, y, cv=ms.LeaveOneOut(), scoring="r2")


def test_unseeded_folds_and_candidates_are_seeded_once():
    models = {"a": ExtraTreeRegressor(), "b": ExtraTreeRegressor()}
    cv = ms.KFold(3, shuffle=True)
    first, second = (ox.rank(models, X, Y, cv=cv) for _ in range(2))
    assert first["b"].gap == first["b"].gap_se == 0
    assert repr(first) == repr(second) != repr(ox.rank(models, X, Y, cv=cv, random_state=1))
    assert cv.random_state is models["a"].random_state is None


def test_repeated_and_single_splits_give_errors_of_the_right_size():
    splits = list(FOLDS.split(X))
    once, thrice = (ox.rank(MODELS, X, Y, cv=splits * times) for times in (1, 3))
    assert thrice["mean"].gap_se == pytest.approx(once["mean"].gap_se)
    assert thrice["line"].score_se == pytest.approx(once["line"].score_se)

    single = ox.rank(MODELS, X, Y, cv=[(np.arange(83) >= 10, np.arange(83) < 10)])
    losses = (Y[:10] - Y[10:].mean()) ** 2
    assert single["mean"].score == pytest.approx(-losses.mean())
    assert single["mean"].score_se == pytest.approx(losses.std(ddof=1) / np.sqrt(10))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_an_exact_fit_is_not_ranked_by_its_rounding(offset):
    x = np.linspace(0, 7, 30).reshape(-1, 1)
    models = {degree: polynomial(degree) for degree in range(1, 5)}
    ranking = ox.rank(models, x, 2 * x + 1 + offset, cv=4)
    assert (ranking.best, ranking.stability) == (1, 1)


@pytest.mark.parametrize(
    ("loose", "firm", "rigid"),
    [
        (Ridge(1e-3), Ridge(1), Ridge(1e4)),
        (KNeighborsRegressor(2), KNeighborsRegressor(4), KNeighborsRegressor(55)),
        tuple(make_pipeline(StandardScaler(), SVR(kernel="linear", C=C)) for C in (1, 0.3, 1e-4)),
        (LinearRegression(), Ridge(5), Ridge(1e4)),
    ],
)
def test_equal_sizes_are_split_by_degrees_of_freedom(loose, firm, rigid):
    ranking = ox.rank({"firm": firm, "loose": loose, "rigid": rigid}, X, Y, cv=FOLDS, margin=1)
    assert len({row.complexity for row in ranking.candidates}) == 1
    verdicts = [(row.name, row.verdict) for row in ranking.candidates]
    assert verdicts == [("rigid", "underfit"), ("firm", "chosen"), ("loose", "overfit")]
    check_result(ranking)


def test_ties_without_a_closed_form_are_split_by_refitting_and_then_by_score():
    trees = {"deep": DecisionTreeRegressor(), "stump": DecisionTreeRegressor(max_depth=1)}
    ranking = ox.rank(trees, X, Y, cv=FOLDS, complexity=lambda fitted: 1, margin=100)
    assert (ranking.best, ranking.top) == ("stump", "deep")
    assert ranking["deep"].dof == pytest.approx(83, abs=15)

    lassos = {"blunt": Lasso(0.5), "sharp": Lasso(0.3)}
    ranking = ox.rank(lassos, X[:, :2], Y, cv=FOLDS, margin=100)
    assert (ranking.best, ranking["blunt"].dof, ranking["sharp"].dof) == ("sharp", 3, 3)


def test_a_grid_of_two_penalties_measures_one_candidate_a_row():
    models = {
        (ratio, alpha): ElasticNet(alpha, l1_ratio=ratio)
        for ratio in (0.01, 0.5)
        for alpha in (0.001, 0.01, 0.1, 0.3, 1.5)
    }
    x = X[:, :2]
    ranking = ox.rank(models, x, Y, cv=FOLDS, margin=0.5, complexity=lambda fitted: 1)
    dof = {name: ox.complexity(m.fit(x, Y), x, Y, measure="dof") for name, m in models.items()}
    good = [row.name for row in ranking.candidates if row.gap <= 0.5]
    assert ranking.best == min(good, key=dof.get)
    assert sum(row.dof > 0 for row in ranking.candidates) == 2
    for row in ranking.candidates:
        assert (row.verdict == "underfit") == (dof[row.name] < dof[ranking.best])


def test_boosting_that_learns_too_slowly_is_underfit():
    models = {
        rate: GradientBoostingRegressor(learning_rate=rate, n_estimators=5, max_depth=1)
        for rate in (0.001, 0.5)
    }
    assert ox.rank(models, X, Y, cv=FOLDS)[0.001].verdict == "underfit"


def test_every_kind_of_complexity():
    def sizes(complexity):
        ranking = ox.rank(MODELS, X, Y, cv=FOLDS, complexity=complexity)
        return [ranking[name].complexity for name in MODELS]

    assert sizes("parameters") == sizes("dof") == [1, 4]
    assert sizes("bits") == [
        ox.complexity(m.fit(X, Y), measure="bits") for m in (DummyRegressor(), LinearRegression())
    ]
    assert sizes({"mean": 7, "line": 2}) == [7, 2]
    assert sizes(lambda fitted: len(getattr(fitted, "coef_", []))) == [0, 3]


def test_a_model_that_cannot_be_measured_is_an_error():
    class Opaque(Probe):
        n_parameters_ = property()

    with pytest.raises(TypeError, match=r"Opaque.*n_parameters_.*dof.*mapping"):
        ox.rank(MODELS | {"opaque": Opaque()}, X, Y)


@pytest.mark.parametrize("fails_at", [62, 83], ids=["in a fold", "when refitted"])
def test_a_candidate_that_raises_is_reported_and_the_rest_go_on(fails_at):
    models = {"broken": Probe(lambda X: 1 / (len(X) - fails_at)), "line": LinearRegression()}
    with pytest.warns(ox.OccamWarning, match="'broken' .ZeroDivisionError: division by zero"):
        ranking = ox.rank(models, X, Y, cv=FOLDS, margin=100)
    assert (ranking.best, ranking["broken"].verdict) == ("line", "failed")
    assert isinstance(ranking.model, LinearRegression)


def test_groups_stay_whole():
    groups = np.repeat(list("abcdefghijkl"), 5)
    x = np.repeat(RNG.normal(size=(12, 1)), 5, axis=0)
    y = np.repeat(RNG.normal(size=12), 5)
    models = {"mean": DummyRegressor(), "memory": KNeighborsRegressor(1)}
    assert ox.rank(models, x, y)["memory"].score == 0
    assert ox.rank(models, x, y, groups=groups)["memory"].score < -0.1
    with pytest.warns(ox.OccamWarning, match="divides a group"):
        ox.rank(models, x, y, groups=groups, cv=list(ms.KFold(5).split(x)))


def test_weights_reach_fits_and_scores():
    weights = RNG.integers(0, 4, 83).astype(float)
    models = MODELS | {"scaled": make_pipeline(StandardScaler(), LinearRegression())}
    ranking = ox.rank(models, X[:80], Y[:80], cv=FOLDS, sample_weight=weights[:80] + 1)
    losses = np.empty(80)
    for train, test in FOLDS.split(X[:80]):
        fitted = LinearRegression().fit(X[train], Y[train], weights[train] + 1)
        losses[test] = (fitted.predict(X[test]) - Y[test]) ** 2
    assert ranking["line"].score == pytest.approx(-np.average(losses, weights=weights[:80] + 1))
    assert ranking["scaled"].score == pytest.approx(ranking["line"].score)

    spoilt = np.where(weights > 0, Y, 1e6)
    clean, dirty = (ox.rank(MODELS, X, y, sample_weight=weights) for y in (Y, spoilt))
    assert dirty["line"].score == pytest.approx(clean["line"].score)
    assert dirty.model.coef_ == pytest.approx(clean.model.coef_)
    with pytest.warns(ox.OccamWarning, match="take no sample_weight"):
        ox.rank(MODELS | {"near": KNeighborsRegressor()}, X, Y, cv=2, sample_weight=weights)


def test_weights_reach_the_members_of_meta_estimators_that_can_use_them():
    weights, scaled = np.where(X[:, 0] > 0, 9.0, 1), make_pipeline(StandardScaler(), Ridge())
    models = {
        "plain": scaled,
        "target": TransformedTargetRegressor(scaled),
        "search": ms.GridSearchCV(scaled, {}, cv=2),
        "resampled": AdaBoostRegressor(KNeighborsRegressor(), n_estimators=2),
        "vote": VotingRegressor([("near", KNeighborsRegressor())]),
    }
    with pytest.warns(ox.OccamWarning, match=r"^\['vote'\] take no sample_weight"):
        ranking = ox.rank(models, X, Y, cv=2, sample_weight=weights)
    assert ranking["plain"].score == ranking["target"].score == ranking["search"].score
    models = [GaussianNB(), OneVsRestClassifier(GaussianNB())]
    with pytest.warns(ox.OccamWarning, match=r"^\['OneVsRestClassifier'\] take no"):
        ox.rank(models, X, Y > 0, cv=2, sample_weight=weights)


def test_an_ordered_target_keeps_its_order():
    levels = ["low", "middle", "high"]
    y = pd.Series(pd.qcut(Y, 3, labels=levels))
    models = {
        "prior": DummyClassifier(),
        "found": ox.GLMClassifier("ordinal"),
        "told": ox.GLMClassifier("ordinal", levels=levels),
    }
    require = {"any": ox.require.score("accuracy", 0, cv=2)}
    for form in (y, y.array, pl.Series(y.tolist(), dtype=pl.Enum(levels))):
        ranking = ox.rank(models, X, form, cv=2, require=require)
        assert ranking["found"].score == ranking["told"].score > ranking["prior"].score


def test_any_container_gives_the_same_ranking():
    expected = ox.rank(MODELS, X, Y, cv=2)
    for form, y in zip(containers(X).values(), containers(Y).values(), strict=True):
        ranking = ox.rank(MODELS, form, y, cv=2)
        assert ranking["line"].score == pytest.approx(expected["line"].score)
        assert ranking.predict(form) == pytest.approx(expected.predict(X))
    assert ox.rank(MODELS, sparse.coo_array(X), Y, cv=2).best == "line"


@pytest.mark.parametrize("frame", FRAMES)
def test_dataframes_reach_pipelines_and_are_matched_by_name(frame):
    table = frame({"kind": np.where(Y > 0, "up", "down"), "x": X[:, 2]})
    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["kind"]), remainder="passthrough"
    )
    ranking = ox.rank([DummyRegressor(), make_pipeline(encode, Ridge())], table, Y, cv=2)
    assert ranking.best == "ColumnTransformer + Ridge"
    assert ranking.predict(table[["x", "kind"]]) == pytest.approx(ranking.predict(table))
    with pytest.raises(ValueError, match=r"missing \['kind'\]"):
        ranking.predict(table[["x"]])


@pytest.mark.parametrize("frame", FRAMES)
def test_whatever_could_read_a_dataframe_gets_it(frame):
    table = frame({"a": X[:, 0], "b": X[:, 1]})

    class Own(LinearRegression):
        def fit(self, X, y):
            assert isinstance(X, frame)
            return super().fit(X, y)

    def named(fitted, X=table, y=None):
        return len(X["a"]) * len(fitted.feature_names_in_)

    booster = HistGradientBoostingRegressor(max_iter=2, monotonic_cst={"a": 1})
    assert not ox.rank([Own(), booster, Ridge()], table, Y, cv=2).flags
    plain = [LinearRegression(), Ridge()]
    for options in ({}, {"scoring": named}, {"complexity": named}, {"require": {"": named}}):
        ranking = ox.rank(plain, table, Y, cv=2, **options)
        assert list(ranking.model.feature_names_in_) == ["a", "b"]
    ridge = Ridge().fit(table, Y)
    expected = ox.complexity(Ridge().fit(X[:, :2], Y), X[:, :2], Y, measure="dof")
    assert ox.complexity(ridge, table[["b", "a"]], Y, measure="dof") == pytest.approx(expected)
    assert list(ridge.feature_names_in_) == ["a", "b"]


def test_text_kernels_several_targets_and_no_target():
    texts = ["good film", "bad film", "good", "so bad"] * 5
    models = {
        "prior": DummyClassifier(),
        "words": make_pipeline(CountVectorizer(), MultinomialNB()),
    }
    assert ox.rank(models, texts, [1, 0] * 10, cv=2).best == "words"

    kernels = {"given": KernelRidge(kernel="precomputed"), "mean": DummyRegressor()}
    direct = ms.cross_val_score(KernelRidge(), X, Y, cv=FOLDS).mean()
    ranking = ox.rank(kernels, X @ X.T, Y, cv=FOLDS, scoring="r2")
    assert ranking["given"].score == pytest.approx(direct)

    assert ox.rank(MODELS, X, np.c_[Y, -Y], cv=2).best == "line"
    blobs = np.r_[X, X + 8]
    assert ox.rank({k: GaussianMixture(k) for k in (1, 2, 4)}, blobs, cv=3).best == 2


def test_input_is_never_modified():
    x, models = X.copy(), (Ridge(alpha, copy_X=False) for alpha in (1, 2, 2))
    ranking = ox.rank(models, x, Y, cv=2)
    assert (x == X).all()
    assert "Ridge(alpha=2, copy_X=False) #2" in ranking


def test_ctrl_c_is_not_taken_for_a_failure():
    slow = Probe(lambda X: time.sleep(0.2))
    check_interruptible(lambda: ox.rank([slow, slow], X, Y, cv=50))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"models": [Ridge()]}, ValueError, "at least 2 candidates"),
        ({"models": [("a", Ridge()), ("a", Ridge())]}, ValueError, "more than one .* named 'a'"),
        ({"models": {"a": Ridge, "b": Ridge()}}, TypeError, r"models\['a'\]"),
        ({"models": [Ridge(), GaussianNB()]}, ValueError, "classifiers and regressors"),
        ({"models": [Ridge(-1), Ridge(-2)]}, ValueError, "every candidate failed.*alpha"),
        ({"y": Y[:5]}, ValueError, "X has 83 rows"),
        ({"y": np.where(np.arange(83) == 7, np.nan, Y)}, ValueError, "y has a missing .* row 7"),
        ({"y": ["a"] * 82 + [np.nan]}, ValueError, "y has a missing .* row 82"),
        ({"y": ["a"] * 82 + [1]}, TypeError, "y mixes text"),
        ({"groups": np.ones((83, 2))}, ValueError, "one label a row"),
        ({"sample_weight": np.ones(83), "scoring": "neg_max_error"}, TypeError, "must take sample"),
        ({"time": "date"}, TypeError, "not the name of a column"),
        ({"y": ["a"] * 83}, TypeError, "y must hold numbers"),
        ({"X": X[:1], "y": Y[:1]}, ValueError, "only 1"),
        ({"X": X[:0], "y": Y[:0]}, ValueError, "only 0"),
        ({"X": None}, TypeError, "X must hold rows"),
        ({"cv": 1}, ValueError, "cv must be at least 2"),
        ({"cv": []}, ValueError, "at least one split"),
        ({"scoring": "rmse"}, ValueError, "scoring"),
        ({"scoring": ["r2"]}, TypeError, "scoring"),
        ({"complexity": "size"}, ValueError, "complexity must be one of"),
        ({"complexity": {"mean": 1}}, ValueError, "no entry"),
        ({"margin": -1}, ValueError, "margin"),
        ({"require": [len]}, TypeError, "require must map"),
        ({"sample_weight": -np.ones(83)}, ValueError, "sample_weight"),
        ({"sample_weight": np.ones(83), "scoring": lambda m, X, y: 0}, TypeError, "sample_weight"),
    ],
)
def test_bad_input(change, error, message):
    with pytest.raises(error, match=message):
        ox.rank(**{"models": MODELS, "X": X, "y": Y} | change)
