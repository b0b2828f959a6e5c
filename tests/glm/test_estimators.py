"""Labels, bad input, printing and scikit-learn's protocol."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer, r2_score
from sklearn.utils.estimator_checks import check_estimator

import occamx as ox
from tests.glm.data import FAMILIES, make, prediction, simulate
from tests.support import check_result

U, C = np.arange(9.0)[:, None], np.array([0, 0, 1, 0, 2, 1, 2, 1, 2])
LEVELS = ["low", "mid", "high"]
WORDS = np.array(LEVELS)[C]


@pytest.mark.filterwarnings("ignore::occamx.OccamWarning")
@pytest.mark.parametrize(
    "model",
    [
        ox.GLMClassifier(),
        ox.GLMClassifier("ordinal", prior_scale=2.5),
        ox.GLMRegressor(),
        ox.GLMRegressor(prior_scale=2.5),
    ],
    ids=repr,
)
def test_scikit_learns_checks(model):
    by_design = {"check_classifiers_classes": "text has no order"}
    excused = by_design if model.family == "ordinal" else None
    check_estimator(model, expected_failed_checks=excused, on_skip=None)


@pytest.mark.parametrize(
    ("y", "levels"),
    [
        (WORDS, LEVELS),
        (pd.Series(pd.Categorical(WORDS, LEVELS, ordered=True)), None),
        (pd.Categorical(WORDS, LEVELS, ordered=True), None),
        (pl.Series(WORDS, dtype=pl.Enum(LEVELS)), None),
    ],
)
def test_ordinal_text_follows_its_declared_order(y, levels):
    model, coded = ox.GLMClassifier("ordinal", levels).fit(U, y), make("ordinal").fit(U, C)
    assert model.log_likelihood_ == pytest.approx(-6.768593)
    assert (list(model.levels_), list(model.classes_)) == (LEVELS, sorted(LEVELS))
    assert_array_equal(model.predict(U), np.array(LEVELS)[coded.predict(U)])
    assert_allclose(model.predict_proba(U), coded.predict_proba(U)[:, [2, 0, 1]])
    assert 9 * get_scorer("neg_log_loss")(model, U, WORDS) == pytest.approx(model.log_likelihood_)


@pytest.mark.parametrize("y", [WORDS, pd.Series(WORDS, dtype="category"), pl.Series(WORDS)])
def test_ordinal_text_is_never_sorted_by_the_alphabet(y):
    with pytest.raises(ValueError, match="no order of their own: pass levels"):
        ox.GLMClassifier("ordinal").fit(U, y)


def test_the_alphabets_order_is_another_and_worse_model():
    model = ox.GLMClassifier("ordinal", sorted(LEVELS)).fit(U, WORDS)
    assert model.log_likelihood_ == pytest.approx(-9.687914, abs=1e-6)


def test_an_unused_level_is_dropped_with_notice():
    with pytest.warns(ox.OccamWarning, match="unused levels: 'top' dropped"):
        model = ox.GLMClassifier("ordinal", [*LEVELS, "top"]).fit(U, WORDS)
    assert (model.log_likelihood_, model.n_parameters_) == (pytest.approx(-6.768593), 3)


def test_a_class_of_no_weight_is_no_class():
    model = ox.GLMClassifier().fit(U, C, C != 2)
    assert list(model.classes_) == [0, 1]
    assert model.n_parameters_ == 2


def test_two_classes_give_logistic_regression():
    X, y = simulate("logistic")
    logistic, ordinal = ox.GLMClassifier().fit(X, y), ox.GLMClassifier("ordinal").fit(X, y)
    assert_array_equal(ordinal.coef_, logistic.coef_)
    assert_array_equal(ordinal.thresholds_, -logistic.intercept_)
    flipped = ox.GLMClassifier(levels=[1, 0]).fit(X, y)
    assert_allclose(flipped.coef_, -logistic.coef_)
    assert_allclose(flipped.residuals(X, y), -logistic.residuals(X, y))
    assert_allclose(flipped.decision_function(X), X @ logistic.coef_[0] + logistic.intercept_)


def test_residuals_of_several_classes():
    model = ox.GLMClassifier(levels=LEVELS).fit(U, WORDS)
    chances = model.predict_proba(U)
    gaps = (WORDS[:, None] == model.classes_) - chances
    assert_allclose(model.residuals(U, WORDS, "response"), gaps)
    assert_allclose(model.residuals(U, WORDS, "pearson"), gaps / np.sqrt(chances * (1 - chances)))


def test_predicting_without_the_offset_warns():
    model = make("poisson").fit(U, C, offset=np.full(9, np.log(10)))
    with pytest.warns(ox.OccamWarning, match="no offset"):
        assert_array_equal(model.predict(U), model.predict(U, offset=0))
    assert_allclose(model.predict(U, offset=0) * 10, make("poisson").fit(U, C).predict(U))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_keeps_no_rows_and_its_summary_is_a_result(family):
    X, y = simulate(family, rows=3000, columns=1)
    table = pl.DataFrame({"$cost$": X[:, 0], "<b>": np.resize(list("uvw"), 3000)})
    model = make(family).fit(table, y)
    stored = pickle.dumps(model)
    assert len(stored) < 10_000
    assert_array_equal(prediction(pickle.loads(stored), table[:, ::-1]), prediction(model, table))
    assert model.terms_ == ("$cost$", "<b>[v]", "<b>[w]")
    check_result(model.summary())


def test_the_printed_summary():
    model = ox.GLMClassifier("ordinal", LEVELS).fit(pd.DataFrame({"u": U[:, 0]}), WORDS)
    lines = repr(model.summary()).splitlines()
    assert lines[0].endswith("log-likelihood -6.769, 3 parameters, 9 observations")
    assert lines[2].split() == ["term", "estimate", "se", "z", "p_value", "lower", "upper"]
    assert lines[3].split()[:2] == ["u", "0.7698"]
    assert lines[5].split()[:4] == ["mid", "|", "high", "4.422"]
    assert "AIC 19.54, BIC 20.13" in lines[-2]


def test_a_score_takes_the_offset():
    offset = np.log1p(U[:, 0])
    model = make("poisson").fit(U, C, offset=offset)
    expected = r2_score(C, model.predict(U, offset=offset))
    assert model.score(U, C, offset=offset) == pytest.approx(expected)


def test_accuracy_takes_any_labels():
    bands = pd.cut(C, 3)
    model = ox.GLMClassifier("ordinal").fit(U, bands)
    hits = make("ordinal").fit(U, C).predict(U) == C
    assert model.score(U, bands, U[:, 0]) == pytest.approx(np.average(hits, weights=U[:, 0]))
    assert make("ordinal").fit(U, C).score(U, np.r_[7, C[1:]]) == hits[1:].sum() / 9


@pytest.mark.parametrize("series", [pd.Series(U[:, 0], name="u"), pl.Series("u", U[:, 0])])
def test_a_series_is_one_column(series):
    model = ox.GLMRegressor().fit(series, C)
    assert model.terms_ == ("u",)
    assert_allclose(model.predict(series), ox.GLMRegressor().fit(U, C).predict(U))


def test_numbers_that_a_marker_turned_into_text_are_flagged():
    table, y = pd.DataFrame({"power": ["?", *map(str, range(11))] * 2}), np.arange(24.0)
    with pytest.warns(ox.OccamWarning, match="numbers as text: column 'power' .* 12 categories"):
        ox.GLMRegressor().fit(table, y)
    assert not ox.GLMRegressor().fit(table.astype("category"), y).flags_


def test_normalised_weights_are_flagged():
    with pytest.warns(ox.OccamWarning, match="weights sum to 1"):
        ox.GLMClassifier().fit(U, C, np.full(9, 1 / 9))


@pytest.mark.parametrize("name", ["p_values_", "evidence_", "log_evidence_"])
def test_results_need_a_fit(name):
    with pytest.raises(NotFittedError):
        getattr(ox.GLMRegressor(), name)


def test_a_refused_fit_leaves_the_last_one_whole():
    model = ox.GLMClassifier().fit(U, C)
    before = repr(model.summary())
    with pytest.raises(ValueError, match="offset"):
        model.fit(U, WORDS, offset=C)
    assert repr(model.summary()) == before


@pytest.mark.parametrize("by", ["evidence", "bic"])
def test_a_perfect_predictor_beats_noise_and_keeps_its_flag(by):
    y = U[:, 0] > 4
    with pytest.warns(ox.OccamWarning, match="separation"):
        models = {"perfect": make("logistic").fit(U, y), "noise": make("logistic").fit(U % 2, y)}
    with pytest.warns(ox.OccamWarning, match="'perfect': separation"):
        assert ox.compare(models, by=by).best == "perfect"


def test_a_factor_of_one_level_is_named():
    with pytest.warns(ox.OccamWarning, match="'site' dropped"):
        ox.GLMRegressor().fit(pd.DataFrame({"u": U[:, 0], "site": "a"}), C)


@pytest.mark.parametrize("family", FAMILIES[:3])
def test_one_row_is_flagged(family):
    with pytest.warns(ox.OccamWarning):
        model = make(family).fit([[1.0]], [3])
    assert_allclose(model.predict([[5.0]]), 3)


@pytest.mark.parametrize(
    ("model", "arguments", "error", "message"),
    [
        (ox.GLMRegressor("gamma"), {}, ValueError, "family must be one of"),
        (ox.GLMRegressor(prior_scale=0), {}, ValueError, "prior_scale must be positive"),
        (ox.GLMRegressor(fit_intercept="no"), {}, TypeError, "fit_intercept must be True or"),
        (ox.GLMRegressor("poisson"), {"y": C + 0.5}, ValueError, "counts .* row 0 is 0.5"),
        (ox.GLMRegressor("negative_binomial"), {"y": -C}, ValueError, "counts .* row 2 is -1"),
        (ox.GLMRegressor(), {"X": np.where(U == 4, np.nan, U)}, ValueError, "'x0', row 4"),
        (ox.GLMRegressor(), {"X": np.where(U == 5, -np.inf, U)}, ValueError, "infinite .* row 5"),
        (ox.GLMClassifier(), {"X": np.where(U > 2, np.inf, U)}, ValueError, "infinite .* row 3"),
        (
            ox.GLMRegressor("poisson"),
            {"X": np.where(U == 1, np.nan, U), "sample_weight": C},
            ValueError,
            "missing .* row 1",
        ),
        (ox.GLMRegressor(), {"X": np.sign(U - 3) * 1.7e308}, ValueError, "spread is not finite"),
        (ox.GLMRegressor(), {"offset": [1, 2]}, ValueError, "offset has 2 values, but 9"),
        (ox.GLMRegressor(), {"sample_weight": -C}, ValueError, "cannot be negative"),
        (ox.GLMClassifier(), {"offset": C}, ValueError, "offset must have a column for each"),
        (ox.GLMClassifier(), {"y": C[1:]}, ValueError, "y has 8 values, but 9"),
        (ox.GLMClassifier(), {"y": [None, *WORDS[1:]]}, ValueError, "missing value .* row 0"),
        (ox.GLMClassifier(), {"y": 0 * C}, ValueError, "one class"),
        (ox.GLMClassifier(), {"X": np.ones((9, 2000))}, ValueError, "4,002 parameters"),
        (ox.GLMClassifier(), {"X": np.c_[:4001], "y": np.r_[:4001]}, ValueError, "y has 4,001 lev"),
        (
            ox.GLMRegressor(),
            {"X": pd.DataFrame(np.c_[:2000, :2000, :2000]).astype("category")},
            ValueError,
            "X has 5,997 columns with its dummies, but the limit is 4,000",
        ),
        (ox.GLMClassifier(levels=[0, 1]), {}, ValueError, "y has 2 at row 4"),
        (ox.GLMClassifier(levels=[0, 1, 1, 2]), {}, ValueError, "must not repeat"),
        (ox.GLMClassifier(levels={0, 1, 2}), {}, TypeError, "levels must list"),
        (ox.GLMClassifier("ordinal", fit_intercept=False), {}, ValueError, "needs thresholds"),
    ],
)
def test_bad_input_is_named(model, arguments, error, message):
    with pytest.raises(error, match=message):
        model.fit(**{"X": U, "y": C} | arguments)
