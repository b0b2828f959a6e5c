import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from sklearn import linear_model
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.holtwinters import ExponentialSmoothing
from statsmodels.tsa.vector_ar.var_model import VAR

import occamx as ox
from occamx.evidence.fits import Sample
from tests.support import check_result, containers

X = np.arange(8.0)[:, np.newaxis]
Y = np.array([1.0, 3, 2, 5, 4, 7, 6, 9])
DESIGN = sm.add_constant(X)
U = np.arange(9.0)[:, np.newaxis]
CLASSES = np.array([0, 0, 1, 0, 2, 1, 2, 1, 2])


def lines(X=X, y=Y):
    design = sm.add_constant(X)
    return {
        "ols": sm.OLS(y, design).fit(),
        "glm": sm.GLM(y, design).fit(),
        "sklearn": LinearRegression().fit(X, y),
    }


def logistic(**options):
    return LogisticRegression(C=1e12, tol=1e-9, **options)


@pytest.mark.parametrize(
    ("by", "value"), [("aic", 27.483688), (None, 27.722013), ("aicc", 33.483688)]
)
def test_one_convention_for_every_library(by, value):
    c = ox.compare(lines() | {"ours": ox.select_polynomial(X, Y)[1].model}, X, Y, by=by)
    for name in c:
        assert (c[name].criterion, c[name].log_likelihood) == pytest.approx(
            (value, -10.741844), abs=1e-6
        )
        assert c[name].n_parameters == 3
    assert c["ols"].model.aic == pytest.approx(25.483688)  # which leaves out the variance
    check_result(c)


def test_a_transformed_target_needs_its_jacobian():
    models = {"log": sm.OLS(np.log(Y), DESIGN).fit(), "plain": LinearRegression().fit(X, Y)}
    with pytest.raises(ValueError, match=r"different targets.*log_jacobian"):
        ox.compare(models, X, Y)
    jacobian = {"log": -np.log(Y).sum()}
    c = ox.compare(models, X, Y, by="aic", log_jacobian=jacobian)
    assert (c.best, c["log"].criterion) == ("plain", pytest.approx(30.324546))
    assert ox.compare({"log": models["log"]}, by="aic")["log"].criterion == pytest.approx(8.879774)
    with pytest.raises(TypeError, match="transformed target"):
        c.predict(X)
    models["log"] = LinearRegression().fit(X, np.log(Y))
    c = ox.compare(models, X, {"log": np.log(Y), "plain": Y}, by="aic", log_jacobian=jacobian)
    assert c["log"].criterion == pytest.approx(30.324546)


def test_different_rows_are_refused():
    frame = pd.DataFrame({"y": Y, "x": X[:, 0], "z": [1, 0, np.nan, 1, 1, 0, 1, 0]})
    with pytest.raises(ValueError, match=r"different rows \(8 and 7\)"):
        ox.compare({f: smf.ols(f"y ~ {f}", frame).fit() for f in ("x", "x + z")})
    for model in (LinearRegression(), PoissonRegressor(alpha=0)):
        with pytest.raises(ValueError, match=r"'part'.*different rows"):
            ox.compare({"part": model.fit(X[:6], Y[:6])}, X, Y)
    with pytest.raises(ValueError, match="different rows"):
        ox.compare({"part": logistic().fit(U[:7], CLASSES[:7])}, U, CLASSES)
    with pytest.raises(ValueError, match="different rows"):
        ox.compare({"part": GaussianMixture().fit(X[1:])}, X)


def test_aicc_is_infinite_without_spare_rows():
    wide = make_pipeline(StandardScaler(), PolynomialFeatures(5), LinearRegression()).fit(X, Y)
    c = ox.compare({"line": lines()["ols"], "wide": wide}, X, Y, by="aicc")
    assert (c["wide"].n_parameters, c["wide"].criterion, c["wide"].probability) == (7, math.inf, 0)


@pytest.mark.filterwarnings("ignore:The design matrix is rank")
def test_parameters_are_counted_by_rank():
    twice = np.hstack([X, 2 * X])
    c = ox.compare(lines(twice), twice, Y, by="aic")
    assert [c[name].criterion for name in c] == pytest.approx([27.483688] * 3)


@pytest.mark.parametrize("moved", [X + 1.7e9, X * 1e-12])
def test_units_change_nothing(moved):
    c = ox.compare({"line": LinearRegression().fit(moved, Y)}, moved, Y, by="aic")
    assert c["line"].criterion == pytest.approx(27.483688)


@pytest.mark.filterwarnings("ignore:The design matrix is rank")
def test_a_fit_that_its_solver_got_wrong_is_scored_as_it_stands():
    years = 2000 + X
    quintic = make_pipeline(PolynomialFeatures(5), LinearRegression()).fit(X * 1000, Y)
    models = {"pinv": sm.OLS(Y, sm.add_constant(X + 1.7e9)).fit(), "quintic": quintic}
    models["glm"] = sm.GLM(Y, sm.add_constant(X + 1.7e9)).fit()
    with pytest.warns(ox.OccamWarning, match="not at its maximum"):
        c = ox.compare(models | {"line": sm.OLS(Y, sm.add_constant(years)).fit()}, X * 1000, Y)
    assert [len(c[name].flags) for name in c] == [1, 1, 1, 0]
    assert [c[name].n_parameters for name in c] == [3, 7, 3, 3]
    assert c["pinv"].log_likelihood == pytest.approx(stats.norm.logpdf(Y, Y.mean(), Y.std()).sum())
    assert c.best == "line"


def test_a_solver_that_stops_short_is_flagged_and_not_refused():
    y = CLASSES > 0
    model = LogisticRegression(C=1e12).fit(U * 1e-5, y)
    with pytest.warns(ox.OccamWarning, match="not at its maximum"):
        c = ox.compare({0: model}, U * 1e-5, y)
    chances = model.predict_proba(U * 1e-5)[:, 1]
    assert c[0].log_likelihood == pytest.approx(stats.bernoulli.logpmf(y, chances).sum())


def test_a_constraint_saves_a_parameter_and_raises_no_flag():
    frame = pd.DataFrame({"y": Y, "x": X[:, 0], "z": [1, 0, 0, 1, 1, 0, 1, 0]})
    c = ox.compare({0: smf.glm("y ~ x + z", frame).fit_constrained("z = 0")})
    assert (c[0].criterion, c.flags) == (pytest.approx(27.722013), ())


def test_nested_pipelines():
    model = make_pipeline(StandardScaler(), "passthrough", make_pipeline(LinearRegression()))
    c = ox.compare({0: model.fit(X, Y)}, X, Y)
    assert c[0].criterion == pytest.approx(27.722013)
    assert c.predict(X) == pytest.approx(model.predict(X))


def test_a_column_transformer_needs_only_the_columns_that_it_uses():
    frame = pd.DataFrame({"y": Y, "x": X[:, 0]})
    model = make_pipeline(make_column_transformer(("passthrough", ["x"])), LinearRegression())
    c = ox.compare({0: model.fit(frame, Y)}, frame, Y)
    assert c.predict(frame[["x"]]) == pytest.approx(model.predict(frame))


def test_classes_are_not_weighed_against_a_density():
    y = pd.Series(CLASSES > 0, dtype=float)
    with pytest.raises(ValueError, match="different targets"):
        ox.compare({"line": sm.OLS(y, U).fit(), "logit": sm.Logit(y, U).fit(disp=0)})


def test_equal_targets_do_not_hide_different_rows():
    frame = pd.DataFrame({"y": np.sort(Y // 4), "x": X[:, 0], "z": Y})
    frame.loc[0, "x"] = frame.loc[1, "z"] = np.nan
    with pytest.raises(ValueError, match="each left out its own"):
        ox.compare({name: smf.ols(f"y ~ {name}", frame).fit() for name in "xz"})
    fits = [smf.ols("y ~ x", rows).fit() for rows in (frame, frame[1:].reset_index())]
    assert ox.compare(dict(enumerate(fits)))[0].probability == pytest.approx(0.5)


def test_labelled_rows_may_come_in_any_order():
    frame = pd.DataFrame({"y": Y, "x": X[:, 0]})
    fits = [smf.ols("y ~ x", rows).fit() for rows in (frame, frame.sort_values("y"))]
    assert ox.compare(dict(enumerate(fits)))[1].criterion == pytest.approx(27.722013)


def test_a_formula_predicts_every_row_or_none():
    fit = smf.ols("y ~ x", pd.DataFrame({"y": Y, "x": X[:, 0]})).fit()
    c = ox.compare({"line": fit})
    assert c.predict({"x": [0, 1]}) == pytest.approx(fit.fittedvalues[:2].to_numpy())
    with pytest.raises(ValueError, match="missing value at row 1"):
        c.predict(pd.DataFrame({"x": [0, np.nan, 2]}, index=[7, 7, 7]))


def test_offsets_reach_the_models_that_were_fitted_with_them():
    frame, exposure = pd.DataFrame({"y": Y, "x": X[:, 0]}), 1 + X[:, 0] % 3
    fits = {
        "glm": sm.GLM(Y, DESIGN, sm.families.Poisson(), offset=np.log(exposure)).fit(),
        "formula": smf.poisson("y ~ x", frame, exposure=exposure).fit(disp=0),
        "none": sm.Poisson(Y, DESIGN).fit(disp=0),
    }
    c = ox.compare(fits)
    expected = sum(c[name].probability * fit.predict() for name, fit in fits.items())
    assert c.predict(frame[["x"]], offset=np.log(exposure)) == pytest.approx(expected)
    with pytest.raises(ValueError, match="pass offset="):
        c.predict(frame[["x"]])
    with pytest.raises(ValueError, match="no model was fitted with one"):
        ox.compare({"line": lines()["ols"]}).predict(X, offset=0)


def test_classes_are_matched_however_late_they_first_appear():
    codes = np.r_[np.arange(2000) % 2, 2, 0]
    assert Sample.of_classes(codes) == Sample.of_classes(np.array([5, 0, 3])[codes])
    assert Sample.of_classes(codes) != Sample.of_classes(np.r_[codes[:-1], 1])
    assert Sample.of_classes(codes[::-1]) == Sample.of_classes(np.array([5, 0, 3])[codes[::-1]])


def test_a_fingerprint_sees_every_value_and_its_place_but_no_memory_order():
    table = np.arange(12.0).reshape(4, 3)
    same = [np.asfortranarray(table), table.astype(np.int8), np.where(table, table, -0.0)]
    assert {Sample.of(each) for each in same} == {Sample.of(table)}
    others = [table, table[::-1], table[:, ::-1], -table, *(table + np.eye(12).reshape(12, 4, 3))]
    assert len({Sample.of(each) for each in others}) == len(others)


def test_too_wide_a_fit_is_refused():
    X = np.eye(3, 5001)
    with pytest.raises(ValueError, match="X must have at most 5,000 columns"):
        ox.compare({"wide": LinearRegression().fit(X, Y[:3])}, X, Y[:3])


def test_the_simplest_exact_fit_wins():
    y = 2 * X[:, 0] + 1
    powers = {d: np.vander(X[:, 0], d + 1) for d in (4, 3, 2, 1)}
    for fit in (lambda Z: sm.OLS(y, Z).fit(), lambda Z: LinearRegression().fit(Z, y)):
        with pytest.warns(ox.OccamWarning, match="exact fit"):
            c = ox.compare({d: fit(Z) for d, Z in powers.items()}, powers, y)
        assert (c.best, c[1].probability, c.log_bayes_factor(1, 2)) == (1, 1, math.inf)


def test_a_saturated_fit_cannot_win():
    with pytest.warns(ox.OccamWarning, match="saturated"):
        c = ox.compare({"dummies": sm.OLS(Y, np.eye(8)).fit(), "line": lines()["ols"]})
    assert c.probabilities == {"line": 1, "dummies": 0}


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_a_fit_with_no_finite_likelihood_fails():
    blind = sm.WLS(Y, DESIGN, X[:, 0]).fit()  # its first row has infinite variance
    with pytest.warns(ox.OccamWarning, match="no likelihood"):
        c = ox.compare({"blind": blind, "line": lines()["ols"]})
    assert (c.best, c["blind"].status) == ("line", "failed")


def test_weights_are_frequencies():
    weights = np.array([1, 2, 0, 3, 1, 1, 2, 1])
    repeated = ox.compare({"all": sm.OLS(Y.repeat(weights), DESIGN.repeat(weights, 0)).fit()})
    models = {
        "sklearn": LinearRegression().fit(X, Y, weights),
        "glm": sm.GLM(Y, DESIGN, freq_weights=weights).fit(),
        "wls": sm.WLS(Y, DESIGN, weights).fit(),
    }
    c = ox.compare(models, X, Y, sample_weight=weights)
    assert [c[name].criterion for name in c] == pytest.approx([repeated["all"].criterion] * 3)
    for model in models.values():
        alone = ox.compare({0: model}, X, Y, sample_weight=weights)
        assert np.allclose(alone.predict(X, return_std=True), repeated.predict(X, return_std=True))
    with pytest.raises(ValueError, match="different weights"):
        ox.compare(models | {"ols": lines()["ols"]}, X, Y, sample_weight=weights)
    with pytest.raises(ValueError, match="not fitted with this sample_weight"):
        ox.compare({"ols": lines()["ols"]}, sample_weight=weights)


def test_undeclared_wls_weights_are_precisions():
    precisions = 1 / (1 + X[:, 0])
    wls = sm.WLS(Y, DESIGN, precisions).fit()
    sd = np.sqrt(wls.ssr / 8 / precisions)
    c = ox.compare({"wls": wls, "ols": lines()["ols"]})
    assert c["wls"].log_likelihood == pytest.approx(stats.norm.logpdf(wls.resid, 0, sd).sum())


def test_classifiers_agree_across_libraries():
    labels = np.array(["c", "a", "b"])[CLASSES]
    models = {
        "sklearn": logistic().fit(U, labels),
        "mnlogit": sm.MNLogit(CLASSES, sm.add_constant(U)).fit(disp=0),
        "ordinal": OrderedModel(CLASSES, U, distr="logit").fit(method="bfgs", disp=0),
    }
    c = ox.compare(models, U, labels)
    assert [c[name].log_likelihood for name in c] == pytest.approx(
        [-6.292493, -6.292493, -6.768593]
    )
    assert [c[name].n_parameters for name in c] == [4, 4, 3]
    with pytest.raises(ValueError, match="label their classes differently"):
        c.predict(U)
    c = ox.compare(models | {"sklearn": logistic().fit(U, CLASSES)}, U, CLASSES)
    share = c["ordinal"].probability
    expected = share * models["ordinal"].predict(U) + (1 - share) * models["mnlogit"].predict()
    assert c.predict_proba(U) == pytest.approx(expected, abs=1e-6)
    assert (c.predict(U) == expected.argmax(axis=1)).all()


def test_binary_and_count_models_agree_across_libraries():
    y, design = (CLASSES > 0).astype(int), sm.add_constant(U)
    binary = [sm.Logit(y, design).fit(disp=0), sm.GLM(y, design, sm.families.Binomial()).fit()]
    c = ox.compare(dict(enumerate([*binary, logistic().fit(U, y)])), U, y)
    assert list(c.probabilities.values()) == pytest.approx([1 / 3] * 3)
    assert c.predict_proba(U)[:, 1] == pytest.approx(binary[0].predict(), abs=1e-6)

    counts = [sm.Poisson(Y, DESIGN).fit(disp=0), sm.GLM(Y, DESIGN, sm.families.Poisson()).fit()]
    counts.append(PoissonRegressor(alpha=0, tol=1e-9).fit(X, Y))
    singles = [ox.compare({0: model}, X, Y) for model in counts]
    assert [c[0].criterion for c in singles] == pytest.approx([counts[0].bic] * 3)
    for c in singles[1:]:
        assert np.allclose(c.predict(X, return_std=True), singles[0].predict(X, return_std=True))
    with pytest.warns(ox.OccamWarning, match="probabilities and 'normal' a density"):
        ox.compare({"poisson": counts[0], "normal": lines()["ols"]})


def test_a_glm_scale_is_taken_at_its_maximum():
    fit = sm.GLM(Y, np.ones(8), sm.families.Gamma(sm.families.links.Log())).fit()
    expected = stats.gamma.logpdf(Y, *stats.gamma.fit(Y, floc=0)).sum()
    assert ox.compare({0: fit})[0][2:4] == pytest.approx((expected, 2))


def test_a_vector_autoregression_counts_its_covariance():
    series = np.random.default_rng(0).normal(size=(40, 2))
    fit = VAR(series).fit(1)
    c = ox.compare({"var": fit})
    density = stats.multivariate_normal(cov=np.cov(fit.resid.T, ddof=0))
    assert c["var"].log_likelihood == pytest.approx(density.logpdf(fit.resid).sum())
    assert c["var"].n_parameters == 2 + 4 + 3


@pytest.mark.filterwarnings("ignore:.*did not converge")
def test_parameters_that_statsmodels_miscounts():
    design = sm.add_constant(X)
    models = {
        "refitted": (sm.GLM(Y, design).fit_regularized(alpha=1e-3, refit=True), 3),
        "given correlation": (sm.GLSAR(Y, design, rho=np.array([0.5])).fit(), 3),
        "fitted correlation": (sm.GLSAR(Y, design, rho=1).iterative_fit(), 4),
    }
    for name, (fit, count) in models.items():
        assert ox.compare({name: fit})[name].n_parameters == count


def test_statsmodels_fits_without_a_likelihood_or_data_are_refused():
    emptied = sm.OLS(Y, X).fit()
    emptied.remove_data()
    with pytest.raises(ValueError, match="remove_data"):
        ox.compare({"a": emptied})
    for model in (ExponentialSmoothing(Y), sm.RecursiveLS(Y, X)):
        with pytest.raises(TypeError, match="no full likelihood"):
            ox.compare({"a": model.fit()})


def test_the_shortfall_of_an_unfinished_classifier_is_its_distance_from_the_maximum():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 4))
    classes = (rows[:, :3] / 3 + rng.gumbel(size=(2000, 3))).argmax(axis=1)
    best, short = (LogisticRegression(C=np.inf).fit(rows, classes) for _ in range(2))
    short.coef_[0] += 0.1
    short.max_iter = 1
    with pytest.warns(ox.OccamWarning, match="not at its maximum"):
        c = ox.compare({"best": best, "short": short}, rows, classes)
    stated = float(c["short"].flags[0].split("about ")[1].split()[0])
    assert stated == pytest.approx(c["best"].log_likelihood - c["short"].log_likelihood, rel=0.1)


def test_time_series_must_condition_on_the_same_rows():
    y = np.random.default_rng(0).normal(size=40)
    fits = {lags: AutoReg(y, lags, hold_back=2).fit() for lags in (1, 2)}
    assert ox.compare(fits)[2].criterion == pytest.approx(fits[2].bic)
    with pytest.raises(ValueError, match="different rows"):
        ox.compare({lags: AutoReg(y, lags).fit() for lags in (1, 2)})


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_mixtures(kind):
    rows = np.random.default_rng(0).normal(size=(90, 4)) + 8 * np.arange(90)[:, np.newaxis] % 3
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(rows)
    assert ox.compare({kind: model}, rows)[kind].criterion == pytest.approx(model.bic(rows))


def test_a_collapsed_mixture_cannot_win():
    rows = np.repeat([1.0, 2, 3, 4, 5], [5, 20, 50, 20, 5])[:, np.newaxis]
    with pytest.warns(ox.OccamWarning, match="collapsed"):
        c = ox.compare({k: GaussianMixture(k, random_state=0).fit(rows) for k in (1, 5)}, rows)
    assert (c.best, c[5].status, c[1].criterion) == (1, "degenerate", pytest.approx(270.6837))


def test_prediction_adds_the_variance_between_models():
    frame = pd.DataFrame({"y": Y, "x": X[:, 0], "z": [1, 0, 0, 1, 1, 0, 1, 0]})
    new = pd.DataFrame({"z": [1, 0], "x": [2.5, 11]})
    fits = [smf.ols(formula, frame).fit() for formula in ("y ~ x", "y ~ x + z")]
    means = np.array([fit.predict(new) for fit in fits])
    variances = np.array([fit.get_prediction(new).se_obs ** 2 for fit in fits])
    sets = (["x"], ["x", "z"])
    for models in (
        fits,
        [LinearRegression().fit(frame[names], Y) for names in sets],
        [sm.OLS(Y, sm.add_constant(frame[names])).fit() for names in sets],
    ):
        c = ox.compare(dict(enumerate(models)), frame, Y)
        weights = np.array([c[0].probability, c[1].probability])
        for rows in (new, pl.DataFrame(new)):
            mean, sd = c.predict(rows, return_std=True)
            assert mean == pytest.approx(weights @ means)
            assert sd**2 == pytest.approx(weights @ (variances + means**2) - mean**2)
    assert pickle.loads(pickle.dumps(c)).predict(new) == pytest.approx(mean)


def test_containers():
    model = LinearRegression().fit(X, Y)
    for rows, y in zip(containers(X).values(), containers(Y).values(), strict=True):
        assert ox.compare({0: model}, rows, y)[0].criterion == pytest.approx(27.722013)


def test_doubtful_fits_are_flagged():
    with pytest.warns(ox.OccamWarning, match="separation"):
        ox.compare({0: logistic().fit(X, X[:, 0] > 3)}, X, X[:, 0] > 3)
    chosen = make_pipeline(SelectKBest(f_regression, k=1), LinearRegression()).fit(X, Y)
    with pytest.warns(ox.OccamWarning, match="uncounted parameters"):
        ox.compare({0: chosen}, X, Y)
    hasty = sm.Poisson(Y, DESIGN).fit(maxiter=1, disp=0, warn_convergence=False)
    with pytest.warns(ox.OccamWarning, match="did not converge"):
        ox.compare({0: hasty})


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda: linear_model.Ridge().fit(X, Y), "penalised"),
        (lambda: linear_model.LassoCV(cv=2).fit(X, Y), "penalised"),
        (lambda: PoissonRegressor().fit(X, Y), "penalised"),
        (lambda: LogisticRegression().fit(X, Y > 4), "penalised"),
        (lambda: sm.OLS(Y, DESIGN).fit_regularized(alpha=1), "penalised"),
        (lambda: sm.Poisson(Y, DESIGN).fit_regularized(alpha=1, disp=0), "penalised"),
        (lambda: sm.RLM(Y, DESIGN).fit(), "no full likelihood"),
        (lambda: sm.GEE(Y, DESIGN, np.arange(8) // 2).fit(), "no full likelihood"),
        (lambda: DecisionTreeRegressor().fit(X, Y), "ox.rank"),
        (lambda: sm.OLS(Y, DESIGN), "not a fit"),
        (LinearRegression, "not fitted"),
        (lambda: -3.0, "plain number"),
    ],
)
def test_refusals(fit, message):
    with pytest.raises((TypeError, ValueError), match=f"'it'.*{message}"):
        ox.compare({"it": fit(), "line": lines()["ols"]}, X, Y)


def test_what_is_missing_is_named():
    with pytest.raises(ValueError, match="pass the X and y"):
        ox.compare(lines())
    with pytest.raises(ValueError, match="'ols' has no evidence"):
        ox.compare(lines(), X, Y, by="evidence")


def test_a_target_given_as_dummies_keeps_their_labels():
    labels = pd.Series(np.array(["low", "mid", "high"])[CLASSES])
    predictions = [
        ox.compare(dict.fromkeys("ab", sm.MNLogit(y, sm.add_constant(U)).fit(disp=0))).predict(U)
        for y in (labels, pd.get_dummies(labels, dtype=float))
    ]
    assert predictions[0].tolist() == predictions[1].tolist()
    assert predictions[1][0] == "low"
