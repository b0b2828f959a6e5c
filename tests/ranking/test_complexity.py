"""The three measures, against counts by hand and the traces of explicit hat matrices."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, svm
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectKBest, f_regression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.impute import KNNImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import all_estimators, get_tags
from xgboost import XGBClassifier, XGBRegressor

import occamx as ox

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 4))
Y = X @ [3, -2, 0, 0] + RNG.normal(size=60)
LABELS = np.digitize(Y + 3 * RNG.normal(size=60), [-2, 2])
STUMPS = {"n_estimators": 5, "max_depth": 1}


def fit(model, X, y):
    with warnings.catch_warnings(action="ignore"):
        return clone(model).fit(X, y)


def disguised(model):
    """A subclass, which has no closed form."""
    return type("Disguised", (type(model),), {})(**model.get_params())


@pytest.mark.parametrize(
    ("model", "y", "count"),
    [
        (LinearRegression(), Y, 5),
        (LinearRegression(fit_intercept=False), Y, 4),
        (Lasso(0.8), Y, 3),
        (LogisticRegression(), LABELS, 15),
        (svm.SVR(kernel="linear"), Y, 5),
        (DecisionTreeRegressor(max_depth=2), Y, 3 * 2 + 4),
        (DecisionTreeClassifier(max_depth=1), LABELS, 2 + 2 * 2),
        (ensemble.RandomForestRegressor(**STUMPS), Y, 5 * 4),
        (ensemble.GradientBoostingRegressor(**STUMPS), Y, 5 * 4 + 1),
        (ensemble.HistGradientBoostingRegressor(max_iter=5, max_depth=1), Y, 5 * 4 + 1),
        (XGBRegressor(**STUMPS, n_jobs=1), Y, 5 * 4 + 1),
        (XGBClassifier(**STUMPS, n_jobs=1), LABELS, 3 * (5 * 4 + 1)),
        (XGBRegressor(booster="gblinear", n_jobs=1), Y, 5),
        (LGBMRegressor(**STUMPS, n_jobs=1, verbose=-1), Y, 5 * 4),
        (LGBMClassifier(**STUMPS, n_jobs=1, verbose=-1), LABELS, 3 * 5 * 4),
        (KNeighborsRegressor(), Y, 60 * 5),
        (MLPRegressor(hidden_layer_sizes=3, max_iter=1), Y, 5 * 3 + 4),
        (make_pipeline(PolynomialFeatures(include_bias=False), "passthrough", Ridge()), Y, 15),
        (make_pipeline(StandardScaler(), PCA(2), Ridge()), Y, 8 + 12 + 3),
        (make_pipeline(RFE(Ridge(), n_features_to_select=2), Ridge()), Y, 2 + 3),
        (
            make_pipeline(make_column_transformer((StandardScaler(), [0]), (PCA(), [])), Ridge()),
            Y,
            4,
        ),
        (ensemble.StackingRegressor([("a", Ridge()), ("b", Ridge())], Ridge(), cv=2), Y, 13),
        (ox.SubsetRegressor(), Y, 3),
        (make_pipeline(ox.SubsetSelector(), Ridge()), Y, 2 + 3),
        (GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=2), Y, 5),
    ],
)
def test_parameters(model, y, count):
    assert ox.complexity(fit(model, X, y)) == count


def test_support_vectors_count_with_their_coefficients():
    model = svm.SVR().fit(X, Y)
    assert ox.complexity(model) == len(model.support_) * 5 + 1


@pytest.mark.parametrize("kind", ["regressor", "classifier"])
def test_every_scikit_learn_model_is_measured(kind):
    inner = Ridge() if kind == "regressor" else LogisticRegression()
    for name, cls in all_estimators(kind):
        with warnings.catch_warnings(action="ignore"):
            if name.startswith(("Voting", "Stacking")):
                model = cls([("inner", inner)])
            elif (
                name.startswith(("One", "Output", "MultiO", "Self", "Fixed", "Tuned"))
                or "Chain" in name
            ):
                model = cls(inner)
            else:
                model = cls()
        quick = {"n_estimators": 2, "max_iter": 4, "cv": 2, "max_subpopulation": 50, "Cs": 2}
        model.set_params(**{key: quick[key] for key in quick.keys() & model.get_params().keys()})
        y = Y - Y.min() + 1 if kind == "regressor" else 1 * (Y > 0)
        if not get_tags(model).target_tags.single_output or name in ("CCA", "PLSCanonical"):
            y = np.c_[y, y[::-1]]
        fitted = fit(model, np.abs(X[:, 0] if name == "IsotonicRegression" else X), y)
        least = 1 if name.startswith(("Dummy", "Lars", "Lasso", "Elastic", "Quantile")) else 2
        assert least <= ox.complexity(fitted) < ox.complexity(fitted, measure="bits"), name


def test_every_scikit_learn_transformer_of_tables_is_measured():
    measured = 0
    for name, cls in all_estimators("transformer"):
        try:
            model = cls()
            quick = {"n_components": 2, "max_iter": 2, "n_estimators": 2}
            model.set_params(
                **{key: quick[key] for key in quick.keys() & model.get_params().keys()}
            )
            fitted = fit(model, np.abs(X), LABELS)
        except (TypeError, ValueError, AttributeError):
            continue  # it needs arguments, or takes no table
        if hasattr(fitted, "transform"):
            assert ox.complexity(make_pipeline(fitted, Ridge().fit(X, Y))) >= 5, name
            measured += 1
    assert measured > 60


def test_the_hook_and_what_needs_none():
    class Double(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            return self

        def transform(self, X):
            return 2 * X

    pipeline = make_pipeline(Double(), Ridge()).fit(X, Y)
    assert ox.complexity(pipeline) == 5
    pipeline[0].learned = X
    with pytest.raises(TypeError, match="cannot count the parameters of Double"):
        ox.complexity(pipeline)
    pipeline[0].n_parameters_ = 7
    assert ox.complexity(pipeline) == 12


@pytest.mark.parametrize(
    "model",
    [
        LinearRegression(),
        Ridge(30),
        Ridge(30, fit_intercept=False),
        KernelRidge(0.5, kernel="rbf"),
        KNeighborsRegressor(7),
        KNeighborsRegressor(7, weights="distance"),
        GaussianProcessRegressor(RBF(2) + WhiteKernel(0.3), alpha=0.1, optimizer=None),
        make_pipeline(PolynomialFeatures(2), StandardScaler(), Ridge(5)),
    ],
)
def test_dof_of_a_linear_smoother_is_the_trace_of_its_hat_matrix(model):
    x = np.c_[X, 2 * X[:, 0], np.full(60, 0.1)]
    hat = fit(model, x, np.eye(60)).predict(x)
    dof = ox.complexity(fit(model, x, Y), x, Y, measure="dof")
    assert (dof, dof.error) == (pytest.approx(np.trace(hat)), 0)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (Ridge(30), Y),
        (Lasso(0.8), Y),
        (linear_model.ElasticNet(0.5), Y),
        (LogisticRegression(C=0.05), LABELS == 0),
        (LogisticRegression(C=0.05), LABELS),
    ],
)
def test_perturbation_agrees_with_the_closed_form(model, y):
    exact = ox.complexity(fit(model, X, y), X, y, measure="dof")
    found = ox.complexity(fit(disguised(model), X, y), X, y, measure="dof", refits=100)
    assert exact.error == 0 < found.error < 0.15 * exact
    assert found == pytest.approx(exact, abs=3 * found.error)
    assert pickle.loads(pickle.dumps(found)).error == found.error


def test_dof_of_a_ridge_classifier_is_a_ridge_for_each_class_but_one():
    ridge = ox.complexity(Ridge(9).fit(X, Y), X, Y, measure="dof")
    for labels, ridges in ((LABELS == 0, 1), (LABELS, 2)):
        model = linear_model.RidgeClassifier(9).fit(X, labels)
        assert ox.complexity(model, X, labels, measure="dof") == pytest.approx(ridges * ridge)


def test_dof_matches_columns_to_those_of_the_fit():
    table = pd.DataFrame(X * [1, 9, 0.1, 0.1], columns=list("abcd"))
    model = linear_model.ElasticNet().fit(table, Y)
    expected = ox.complexity(model, table, Y, measure="dof")
    assert ox.complexity(model, table[list("dcba")], Y, measure="dof") == expected
    with pytest.raises(ValueError, match="X has 2 columns, but the model was fitted on 4"):
        ox.complexity(model, X[:, :2], Y, measure="dof")


@pytest.mark.parametrize(
    ("model", "attribute"),
    [(ensemble.HistGradientBoostingRegressor(max_iter=1), "_predictors"), (KNNImputer(), "_fit_X")],
)
def test_a_private_attribute_that_is_gone_is_an_error_and_not_a_zero(model, attribute):
    fitted = fit(model, X, Y)
    delattr(fitted, attribute)
    with pytest.raises(TypeError, match=f"lacks the attribute '{attribute}'.*n_parameters_"):
        ox.complexity(fitted)


def test_dof_sees_regularisation_and_searching():
    def dof(model, x=X, y=Y):
        return ox.complexity(fit(model, x, y), x, y, measure="dof")

    assert dof(Ridge(1e6)) == pytest.approx(1, abs=0.001)
    assert dof(LogisticRegression(C=1e9), y=LABELS) == pytest.approx(10, abs=0.001)
    assert dof(LinearRegression(), x=X * [1e-2, 1, 1e2, 1] + [0, 1.7e9, 0, 0]) == 5
    assert dof(DecisionTreeRegressor()) == pytest.approx(60, abs=3)
    noise = np.random.default_rng(1).normal(size=(60, 100))
    assert dof(make_pipeline(SelectKBest(f_regression, k=3), LinearRegression()), x=noise) > 8


@pytest.mark.parametrize(
    ("model", "y", "count", "dof"),
    [
        (ox.GLMRegressor(), Y, 6, 5),
        (ox.GLMRegressor("poisson"), LABELS, 5, 5),
        (ox.GLMRegressor("poisson", prior_scale=100), LABELS, 5, 5),
        (ox.GLMRegressor(prior_scale=1e-3), Y, 6, 1),
        (ox.GLMClassifier(), LABELS, 10, 10),
        (ox.GLMClassifier("ordinal"), LABELS, 6, 6),
    ],
)
def test_our_own_regressions(model, y, count, dof):
    fitted = fit(model, X, y)
    found = ox.complexity(fitted, X, y, measure="dof", refits=50)
    assert ox.complexity(fitted) == count
    assert found == pytest.approx(dof, abs=3 * found.error)


def test_our_own_estimators_can_be_ranked():
    mixtures = {k: ox.GaussianMixture(k) for k in (1, 2)}
    ranking = ox.rank(mixtures, np.r_[X, X + 9], cv=2)
    assert (ranking.best, ranking[2].complexity) == (2, 2 * (4 + 10) + 1)
    imputing = make_pipeline(ox.impute.KNNImputer(), Ridge()).fit(X, Y)
    assert ox.complexity(imputing) == X.size + 5


def test_bits_of_a_boolean_tree_are_few_enough_for_a_useful_bound():
    x = np.random.default_rng(0).integers(2, size=(1000, 8))
    tree = DecisionTreeClassifier().fit(x, x[:, 0] & x[:, 1])
    bits = ox.complexity(tree, measure="bits")
    # 5 nodes; 2 splits with a feature, a threshold flag and a side for missing values; 3 labels
    assert bits == 5 + 2 * (3 + 1 + 1) + 3


def test_bad_input():
    with pytest.raises(NotFittedError):
        ox.complexity(Ridge())
    with pytest.raises(TypeError, match="cannot count the parameters of str"):
        ox.complexity("model")
    with pytest.raises(ValueError, match="needs the X and y"):
        ox.complexity(Ridge().fit(X, Y), measure="dof")
    with pytest.raises(ValueError, match="measure must be one of"):
        ox.complexity(Ridge().fit(X, Y), measure="size")
    with pytest.raises(TypeError, match="a regressor or a classifier"):
        ox.complexity(PCA().fit(X), X, Y, measure="dof")


def test_a_wide_ridge_has_the_trace_of_its_spectrum():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 300)), rng.normal(size=400)
    squares = np.linalg.svdvals(X - X.mean(axis=0)) ** 2
    dof = ox.complexity(Ridge(90).fit(X, y), X, y, measure="dof")
    assert dof == pytest.approx(1 + np.sum(squares / (squares + 90)))
