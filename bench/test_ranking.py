"""Ranking against GridSearchCV, and how often its rule and its shift test are right."""

import itertools
import warnings
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from numpy.polynomial.legendre import legvander
from scipy import stats
from sklearn.datasets import load_breast_cancer, make_friedman1
from sklearn.decomposition import KernelPCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import ElasticNet, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVR
from sklearn.tree import DecisionTreeRegressor

import occamx as ox
from bench.harness import OURS, race

FOLDS = KFold(10, shuffle=True, random_state=0)
SQUARED_ERROR = "neg_mean_squared_error"
CANDIDATES = {
    "five families": [
        LinearRegression(),
        DecisionTreeRegressor(max_depth=4, random_state=0),
        KNeighborsRegressor(),
        SVR(),
        RandomForestRegressor(10, max_depth=6, random_state=0),
    ],
    "eight trees": [DecisionTreeRegressor(max_depth=d, random_state=0) for d in range(1, 9)],
    "eight ridges": [Ridge(alpha) for alpha in np.logspace(-3, 4, 8)],
}


@race(
    "rank, {models}, {rows:,} x 10 {form}, {jobs} job(s)",
    {"GridSearchCV": 1},
    cases=[
        {"models": "eight trees", "rows": 100, "form": "array", "jobs": 1},
        {"models": "five families", "rows": 500, "form": "array", "jobs": 1},
        {"models": "five families", "rows": 500, "form": "array", "jobs": 2},
        {"models": "eight trees", "rows": 1_370, "form": "dataframe", "jobs": 1},
        {"models": "eight ridges", "rows": 500, "form": "array", "jobs": 1},
        {"models": "eight ridges", "rows": 100_000, "form": "array", "jobs": 1},
    ],
)
def test_rank(models, rows, form, jobs):
    X, y = make_friedman1(rows, noise=1, random_state=0)
    X = pd.DataFrame(X).add_prefix("x") if form == "dataframe" else X
    options = {"cv": FOLDS, "scoring": SQUARED_ERROR, "n_jobs": jobs}
    candidates = CANDIDATES[models]
    search = GridSearchCV(Pipeline([("model", candidates[0])]), {"model": candidates}, **options)
    if models != "five families":  # one estimator needs no pipeline around it
        key = "alpha" if models == "eight ridges" else "max_depth"
        grid = {key: [getattr(model, key) for model in candidates]}
        search = GridSearchCV(candidates[0], grid, **options)
    return {
        OURS: lambda: ox.rank(candidates, X, y, **options),
        "GridSearchCV": lambda: search.fit(X, y),
    }


@race("OccamSearchCV, six logistic penalties on the breast cancer table", {"GridSearchCV": 1})
def test_search():
    X, y = load_breast_cancer(return_X_y=True)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    grid = {"logisticregression__C": np.logspace(-3, 2, 6)}
    return {
        OURS: lambda: ox.OccamSearchCV(model, grid).fit(X, y),
        "GridSearchCV": lambda: GridSearchCV(model, grid).fit(X, y),
    }


EQUAL_SIZES = {
    "elastic nets": (ElasticNet(), {"alpha": np.logspace(-5, -2, 5), "l1_ratio": [0.1, 0.5, 0.9]}),
    "neighbours": (
        KNeighborsRegressor(),
        {"n_neighbors": [3, 5, 10, 20], "weights": ["uniform", "distance"], "p": [1, 2]},
    ),
    # These have no closed form, so the good-enough ones take refits that GridSearchCV never makes.
    "linear SVMs": (
        LinearSVR(dual=False, loss="squared_epsilon_insensitive"),
        {"C": np.logspace(-3, 1, 5), "epsilon": [0, 0.1, 0.5]},
    ),
}


@race(
    "OccamSearchCV, {models} of equal size that differ in several settings, 2,000 x 10",
    {"GridSearchCV": 1},
    cases=[{"models": models} for models in EQUAL_SIZES],
)
def test_equal_sizes(models):
    X, y = make_friedman1(2_000, noise=1, random_state=0)
    return {
        OURS: lambda: ox.OccamSearchCV(*EQUAL_SIZES[models]).fit(X, y),
        "GridSearchCV": lambda: GridSearchCV(*EQUAL_SIZES[models]).fit(X, y),
    }


@race(
    "OccamSearchCV, kernel PCA shared by {penalties} ridges, {rows} rows, {jobs} job(s)",
    {"GridSearchCV": 2, "GridSearchCV with a cache": None},
    cases=[
        {"penalties": 8, "rows": 400, "jobs": 1},
        {"penalties": 8, "rows": 400, "jobs": 2},
        {"penalties": 5, "rows": 530, "jobs": 1},
    ],
)
def test_shared_first_step(penalties, rows, jobs):
    X, y = make_friedman1(rows, noise=1, random_state=0)
    steps = KernelPCA(50, kernel="rbf", random_state=0), Ridge()
    grid = {"ridge__alpha": np.logspace(-4, 1, penalties)}

    def cached():
        with TemporaryDirectory() as folder:
            GridSearchCV(make_pipeline(*steps, memory=folder), grid, n_jobs=jobs).fit(X, y)

    return {
        OURS: lambda: ox.OccamSearchCV(make_pipeline(*steps), grid, n_jobs=jobs).fit(X, y),
        "GridSearchCV": lambda: GridSearchCV(make_pipeline(*steps), grid, n_jobs=jobs).fit(X, y),
        "GridSearchCV with a cache": cached,
    }


@race(
    "detect_shift, two {form}s of {rows:,} x 20",
    {"scipy's ks_2samp by column, without weights": 2},
    cases=[
        {"rows": 1_000, "form": "array"},
        {"rows": 1_000, "form": "dataframe"},
        {"rows": 100_000, "form": "array"},
    ],
)
def test_detect_shift(rows, form):
    old, new = np.random.default_rng(0).normal(size=(2, rows, 20))
    new[:, 0] += 0.3
    tables = [pd.DataFrame(table) if form == "dataframe" else table for table in (old, new)]
    return {
        OURS: lambda: ox.detect_shift(*tables),
        "scipy's ks_2samp by column, without weights": lambda: stats.ks_2samp(*tables),
    }


def cubic(x):
    return 8 * x**3 - 2 * x


def degree_trial(rng, rows, noise, degrees=range(1, 9)):
    """For each rule, the degree that it picks and that fit's error against the true curve."""
    x = rng.uniform(-1, 1, rows)
    y, grid = cubic(x) + rng.normal(0, noise, rows), np.linspace(-1, 1, 201)
    basis, folds = legvander(x, max(degrees)), np.array_split(rng.permutation(rows), 10)
    gram, moments = basis.T @ basis, basis.T @ y

    def coefficients(degree, without):
        held, size = basis[without, : degree + 1], degree + 1
        return np.linalg.solve(
            gram[:size, :size] - held.T @ held, moments[:size] - y[without] @ held
        )

    scores = {
        d: np.array([-np.mean((basis[f, : d + 1] @ coefficients(d, f) - y[f]) ** 2) for f in folds])
        for d in degrees
    }
    top = max(degrees, key=lambda degree: scores[degree].mean())
    floor = scores[top].mean() - stats.sem(scores[top])
    picks = (
        ox.rank_scores(scores, {degree: degree for degree in degrees}).best,
        top,
        min(degree for degree in degrees if scores[degree].mean() >= floor),
    )
    errors = [np.mean((legvander(grid, d) @ coefficients(d, []) - cubic(grid)) ** 2) for d in picks]
    return np.not_equal(picks, 3), np.divide(errors, noise**2), np.less(picks, 3)


ROWS = (50, 200, 700, 2_000)
CUBIC_TERM_SD = 3.2 / np.sqrt(7)  # of the part of the cubic that no parabola can fit
NOISE = {
    # Noise grows with the rows, so that the degree is neither hopeless nor obvious at any size.
    "cubic term of 4 to 10 standard errors": [
        (rows, CUBIC_TERM_SD * np.sqrt(rows) / z) for rows in ROWS for z in (4, 6, 10)
    ],
    "noise SD 0.5 to 4 at every size": list(itertools.product(ROWS, (0.5, 1, 2, 4))),
}


@pytest.mark.parametrize("noise", NOISE)
def test_true_degree(figure, noise):
    rng = np.random.default_rng(0)
    trials = [[degree_trial(rng, *setting) for _ in range(100)] for setting in NOISE[noise]]
    by_setting = np.mean(trials, axis=1)
    misses, errors, too_simple = by_setting.mean(axis=0)
    figure(
        f"Degree too low; too high ({noise}), for us, the top CV score and the classic rule",
        "; ".join(
            " / ".join(f"{s:.1%}" for s in kind) for kind in (too_simple, misses - too_simple)
        ),
    )
    for index, peer in enumerate(["top CV score", "classic one-SE rule"], 1):
        right = 1 - by_setting[:, 0, index]
        figure(
            f"Wrong degree of a cubic ({noise}), against the {peer}",
            f"{misses[0]:.1%} against {misses[index]:.1%}"
            f" (which is right in {right.min():.0%} to {right.max():.0%})",
            goal="at most half",
            met=bool(misses[0] <= misses[index] / 2),
        )
        figure(
            f"Test error above the noise ({noise}), against the {peer}",
            f"{errors[0]:.1%} against {errors[index]:.1%}",
            goal="lower",
            met=bool(errors[0] < errors[index]),
        )


@pytest.mark.parametrize(("old", "new"), [(200, 100), (1_500, 600)])
def test_shift_level(figure, old, new):
    rng, runs, alarms = np.random.default_rng(0), 1_000, 0
    for run in range(runs):
        base = rng.normal(size=(old + new, 3))
        pooled = np.c_[base[:, 0], np.exp(base[:, 0] + base[:, 1]), base[:, 2] > 1]
        with warnings.catch_warnings(action="ignore", category=ox.OccamWarning):
            alarms += ox.detect_shift(
                pooled[:old], pooled[old:], resamples=199, random_state=run
            ).shifted
    error = np.sqrt(0.05 * 0.95 / runs)
    figure(
        f"detect_shift false alarms, {old:,} and {new} rows, {runs:,} runs",
        f"{alarms / runs:.1%}",
        goal=f"5% ± {2 * error:.1%}",
        met=bool(abs(alarms / runs - 0.05) <= 2 * error),
    )
