"""Every function that takes a table or a column, through every interface and at three sizes."""

import time
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import occamx as ox

COLUMNS = 7
MODELS = [LinearRegression(), DecisionTreeRegressor(max_depth=2)]
FRAMES = {
    "pandas": lambda a: pd.Series(a) if a.ndim == 1 else pd.DataFrame(a).add_prefix("x"),
    "polars": lambda a: pl.Series(a) if a.ndim == 1 else pl.DataFrame(a),
}
ARRAYS = {
    "Fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=0)[::2],
    "float32": lambda a: a.astype(np.float32),
}

# name: (the usual number of rows, the data that it takes, the call)
JOBS = {
    "streams.running_diff": (170_000, "tosses", ox.streams.running_diff),
    "streams.running_ratio": (170_000, "tosses", ox.streams.running_ratio),
    "streams.running_log_bayes_factor": (170_000, "tosses", ox.streams.running_log_bayes_factor),
    "impute.ring": (23_000, "gappy", ox.impute.ring),
    "impute.nearest": (23_000, "gappy", lambda a: ox.impute.nearest(a, k=3)),
    "impute.KNNImputer": (1_300, "gappy", lambda a: ox.impute.KNNImputer().fit_transform(a)),
    "impute.choose": (310, "gappy", ox.impute.choose),
    "pac.resample_survival": (2_300, "correct", lambda a: ox.pac.resample_survival(a, 20)),
    "rank": (310, "X y", lambda X, y: ox.rank(MODELS, X, y, cv=5)),
    "detect_shift": (1_300, "X X", ox.detect_shift),
    "luck": (1_300, "X y", ox.luck),
    "confidence_set": (1_300, "X", ox.confidence_set),
    "evidence.linear": (
        13_000,
        "X y",
        lambda X, y: ox.evidence.linear(X, y, mean=0, precision=1, shape=2, scale=1),
    ),
    "select_polynomial": (13_000, "x y", ox.select_polynomial),
    "select_fourier": (13_000, "x y", ox.select_fourier),
    "select_counts": (23_000, "counts", ox.select_counts),
    "select_mixture": (310, "X", lambda X: ox.select_mixture(X, components=[1, 2, 3])),
    "GaussianMixture": (2_300, "X", lambda X: ox.GaussianMixture(2).fit(X).predict(X)),
    "GLMClassifier": (13_000, "X tosses", lambda X, y: ox.GLMClassifier().fit(X, y).predict(X)),
    "GLMRegressor": (13_000, "X counts", lambda X, y: ox.GLMRegressor("poisson").fit(X, y)),
    "select_subsets": (13_000, "X y", ox.select_subsets),
    "best_subsets": (13_000, "X y", ox.best_subsets),
    "SubsetRegressor": (13_000, "X y", lambda X, y: ox.SubsetRegressor().fit(X, y)),
}


def make_data(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, COLUMNS)) + 3 * rng.integers(2, size=(rows, 1))
    y = X[:, 0] - X[:, 1] + rng.normal(size=rows)
    return {
        "X": X,
        "x": X[:, 0].copy(),
        "y": y,
        "gappy": np.where(rng.random(X.shape) < 0.07, np.nan, X),
        "correct": X > 0,
        "tosses": y > 0,
        "counts": rng.poisson(np.exp(0.2 * X[:, 0])),
    }


def best_times(call, forms):
    """The forms take turns, so that a slow moment of the machine cannot fall on one of them."""
    best = dict.fromkeys(forms, np.inf)
    deadline, turns = time.perf_counter() + 0.25, 0
    while (turns := turns + 1) <= 3 or time.perf_counter() < deadline:
        for name, arguments in forms.items():
            start = time.perf_counter()
            call(*arguments)
            best[name] = min(best[name], time.perf_counter() - start)
    return best


@pytest.mark.parametrize("name", JOBS)
def test_interfaces(figure, name):
    usual, kinds, call = JOBS[name]
    converters = {"C": np.asarray, "list": np.ndarray.tolist} | ARRAYS | FRAMES
    sizes, runs = (40, usual, 10 * usual), []
    for rows in sizes:
        data = make_data(rows)
        forms = {
            form: [convert(data[kind]) for kind in kinds.split()]
            for form, convert in converters.items()
            if form != "list" or rows == usual
        }
        with warnings.catch_warnings(action="ignore"):
            runs.append(best_times(call, forms))

    budget, frame, rows = max(
        (run[form] / (1.5 * run["C"] + 2e-4), form, rows)
        for rows, run in zip(sizes, runs, strict=True)
        for form in FRAMES
    )
    ratio, array = max((run[form] / run["C"], form) for run in runs for form in ARRAYS)
    figure(
        f"`{name}`, {' / '.join(f'{rows:,}' for rows in sizes)} rows",
        f"{' / '.join(format(1e3 * run['C'], '.3g') for run in runs)} ms; "
        f"{array} {ratio:.1f}x; lists {runs[1]['list'] / runs[1]['C']:.1f}x; "
        f"{frame} uses {budget:.0%} of its budget at {rows:,} rows",
        goal="within budget",
        met=budget <= 1,
    )
