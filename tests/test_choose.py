import warnings

import numpy as np
import pandas as pd
import pytest

import occamx as ox
from occamx.impute.hiding import Hider
from tests.support import check_result, containers


def with_gaps(X, rate=0.1):
    return np.where(np.random.default_rng(1).random(X.shape) < rate, np.nan, X)


def truths(rows=500):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(rows, 4))
    return {
        "mean": noise,
        "ring": np.sin(np.arange(rows)[:, None] / [7, 11, 13, 17]) + 0.05 * noise,
        "knn": rng.normal(size=(rows, 1)) + 0.2 * noise,
    }


@pytest.mark.parametrize("rate", [0, 0.002, 0.1, 0.3])
@pytest.mark.parametrize("family", ["mean", "ring", "knn"])
def test_finds_the_structure(family, rate):
    assert ox.impute.choose(with_gaps(truths()[family], rate)).best.startswith(family)


@pytest.mark.parametrize("rate", [0.1, 0.6])
@pytest.mark.parametrize("family", ["mean", "ring", "knn"])
def test_the_score_foretells_the_models_error(family, rate):
    truth = truths(2000)[family]
    X = pd.DataFrame(with_gaps(truth, rate), columns=list("abcd"))
    ranking = ox.impute.choose(X)
    assert ranking.best.startswith(family)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "no donor")  # for the rows that are all gaps
        filled = ranking.model.set_output(transform="pandas").transform(X)
    assert list(filled) == list("abcd")
    errors = ((filled - truth) / truth.std(axis=0)).to_numpy()[X.isna()]
    assert -ranking[ranking.best].score == pytest.approx(np.mean(errors**2), rel=0.25)
    check_result(ranking)


def test_long_gaps_defeat_the_ring():
    rng = np.random.default_rng(0)
    wave = np.sin(np.arange(1000) / 4)
    truth = np.c_[wave, wave + 0.3 * rng.normal(size=1000)]
    scattered, outages = truth.copy(), truth.copy()
    scattered[::10, 0] = np.nan
    outages[np.arange(1000) % 250 < 25, 0] = np.nan
    assert ox.impute.choose(scattered).best.startswith("ring")
    assert ox.impute.choose(outages).best.startswith("knn")


def test_twins_that_are_missing_together_cannot_fill_each_other():
    X = with_gaps(truths(1000)["mean"][:, [0, 0, 1, 2]], 0.4)
    X[np.isnan(X[:, :2]).any(axis=1), :2] = np.nan
    assert ox.impute.choose(X).best == "mean"


def test_hidden_cells_are_observed_and_follow_the_pattern():
    missing = np.zeros((300, 3), dtype=bool)
    missing[::7, :2] = True
    trials = list(Hider(missing, np.random.default_rng(0)).trials(range(30, 60)))
    assert trials
    assert sum(trial.weights.sum() for trial in trials) == pytest.approx(1)
    for hidden, scored, _ in trials:
        assert not (scored & ~hidden).any()
        assert not (hidden & missing).any()
        assert (hidden[:, 0] == hidden[:, 1]).all()
        assert hidden[30:60, :2].sum() == hidden.sum() > 0


def test_units_containers_and_threads_change_nothing():
    X = with_gaps(truths(60)["knn"])

    def scores(data, **options):
        ranking = ox.impute.choose(data, n_neighbors=[3], ring_k=[1], **options)
        assert not np.isnan(ranking.model.transform(data)).any()
        return ranking.to_pandas()["score"]

    expected = scores(X)
    np.testing.assert_allclose(scores(X * [1, 1e6, 1e-6, 1] + [1e6, 0, 0, 0], n_jobs=1), expected)
    for name in ("list", "masked", "nullable", "polars", "arrow"):
        np.testing.assert_allclose(scores(containers(X)[name]), expected)


def test_a_wide_margin_gives_the_mean():
    assert ox.impute.choose(with_gaps(truths()["knn"]), margin=5).best == "mean"


def test_a_series_has_no_nearest_rows():
    series = pd.Series(with_gaps(truths()["ring"][:, 0]), name="level")
    ranking = ox.impute.choose(series)
    assert list(ranking) == ["mean", "ring(k=4)", "ring(k=2)", "ring(k=1)"]
    assert not np.isnan(ranking.model.transform(series)).any()
    assert ranking.model.transform([np.nan])[0, 0] == pytest.approx(series.mean())


def test_few_rows_are_flagged():
    with pytest.warns(ox.OccamWarning, match="folds had cells to hide"):
        assert ox.impute.choose([[1, 2], [2, None], [3, 5], [4, 4]]).flags


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (pd.DataFrame({"a": [1, 2], "b": [np.nan] * 2}), {}, "'b' of X has no observed"),
        ([[1, np.inf], [2, 3]], {}, "infinite.*'x1'"),
        ([[1, 2]], {}, "no k"),
        ([[1, None], [None, 2]], {}, "too few observed"),
        (np.eye(20), {"n_neighbors": [0]}, "n_neighbors"),
        (np.eye(20), {"ring_k": range(1, 10**12)}, "ring_k may hold at most 100"),
        (np.zeros((10_002, 2)), {"n_neighbors": [10_001]}, "n_neighbors"),
        (np.eye(20), {"margin": -1}, "margin"),
    ],
)
def test_bad_input(X, options, message):
    with pytest.raises(ValueError, match=message):
        ox.impute.choose(X, **options)
