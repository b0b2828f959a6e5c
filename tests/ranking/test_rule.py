"""The rule on given scores."""

import statistics
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import occamx as ox
from tests.support import check_result, containers

SCORES = {"a": [-1.10] * 5, "b": [-1.067] * 5, "c": [-0.8, -1.2, -1.0, -0.9, -1.1]}
SIZES = {"a": 1, "b": 2, "c": 3}


def naive_pick(scores, sizes):
    def error(values):
        return statistics.stdev(values) / len(values) ** 0.5

    top = max(scores.values(), key=statistics.mean)
    good = [
        name
        for name, own in scores.items()
        if (top - own).mean() <= min(error(top - own), error(top))
    ]
    return min(good, key=lambda name: (sizes[name], -scores[name].mean()))


def random_case(seed, candidates=5, folds=10):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(candidates, folds)) * rng.uniform(0.1, 2, (candidates, 1))
    scores = rng.normal(size=folds) + noise
    return dict(enumerate(scores)), dict(enumerate(rng.integers(1, 4, candidates)))


def test_the_error_is_that_of_the_mean_with_one_degree_of_freedom_lost():
    ranking = ox.rank_scores(SCORES, SIZES)
    assert (ranking.best, ranking.top) == ("b", "c")
    assert [ranking[name].verdict for name in "abc"] == ["underfit", "chosen", "overfit"]
    assert ranking["b"].gap == pytest.approx(0.067)
    assert ranking["b"].gap_se == ranking["c"].score_se == pytest.approx(0.070711, abs=1e-6)
    assert repr(ranking).startswith("Choose b: it is the simplest model that is good enough")
    check_result(ranking)


@given(st.integers(0, 10**6), st.integers(2, 8), st.integers(2, 30))
def test_agrees_with_a_naive_oracle_in_any_unit(seed, candidates, folds):
    scores, sizes = random_case(seed, candidates, folds)
    assert ox.rank_scores(scores, sizes).best == naive_pick(scores, sizes)
    moved = {name: values * 1e-3 + 1e5 for name, values in scores.items()}
    assert ox.rank_scores(moved, sizes).best == naive_pick(scores, sizes)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_squares_of_extreme_scores_stay_in_range(unit):
    plain = ox.rank_scores(SCORES, SIZES)
    scaled = ox.rank_scores({name: np.multiply(own, unit) for name, own in SCORES.items()}, SIZES)
    assert scaled["b"].gap_se / unit == pytest.approx(plain["b"].gap_se)
    assert (scaled.best, scaled.stability) == ("b", pytest.approx(plain.stability, abs=0.01))


def test_a_steady_small_gap_is_seen_through_noisy_folds():
    folds = np.array([1.0, 5, 3, 9, 7])
    scores = {"a": folds - [0.1, 0.11, 0.09, 0.1, 0.1], "b": folds}
    assert ox.rank_scores(scores, SIZES).best == "b"


def test_a_noisy_model_does_not_pass_because_it_is_noisy():
    ranking = ox.rank_scores({"a": [5, -6, 4, -5], "b": [0.01, -0.01, 0, 0]}, SIZES)
    assert ranking["a"].gap < ranking["a"].gap_se
    assert ranking.best == "b"


@pytest.mark.parametrize(("margin", "best"), [(0, "c"), (0.07, "b"), (0.11, "a")])
def test_a_margin_replaces_the_tolerance(margin, best):
    assert ox.rank_scores(SCORES, SIZES, margin=margin).best == best
    means = {name: np.mean(values) for name, values in SCORES.items()}
    assert ox.rank_scores(means, SIZES, margin=margin).best == best


def test_repeats_do_not_shrink_the_errors():
    once = ox.rank_scores(SCORES, SIZES)
    again = ox.rank_scores({name: own * 20 for name, own in SCORES.items()}, SIZES, repeats=20)
    assert again["b"].gap_se == pytest.approx(once["b"].gap_se)
    assert again.stability == pytest.approx(once.stability, abs=0.06)


def test_rounding_noise_is_not_ranked():
    folds = np.array([1.0, 5, 3, 9, 7])
    assert ox.rank_scores({"a": folds - 1e-12, "b": folds}, SIZES).best == "a"
    assert ox.rank_scores({"a": [0.3] * 3, "b": [0.1 + 0.2] * 3}, SIZES).best == "a"


@pytest.mark.parametrize("folds", [10, 3000])
def test_stability_agrees_with_a_naive_bootstrap(folds):
    rng = np.random.default_rng(1)
    noise = rng.normal(size=(3, folds))
    noise -= noise.mean(axis=1, keepdims=True)
    scores = dict(zip("abc", noise + np.array([[0], [1.2], [1.5]]) / folds**0.5, strict=True))
    matrix, picks = np.array(list(scores.values())), []
    for _ in range(600):
        sample = matrix[:, rng.integers(folds, size=folds)]
        top = sample[sample.mean(axis=1).argmax()]
        error = np.minimum((top - sample).std(axis=1, ddof=1), top.std(ddof=1)) / folds**0.5
        picks.append("abc"[np.argmax((top - sample).mean(axis=1) <= error)])
    ranking = ox.rank_scores(scores, SIZES)
    for name in ranking:
        assert ranking[name].stability == pytest.approx(picks.count(name) / 600, abs=0.08)
    assert ranking.stability == ranking[ranking.best].stability


@pytest.mark.parametrize("bad", [np.nan, None, np.inf, -np.inf])
def test_one_bad_fold_fails_a_candidate(bad):
    with pytest.warns(ox.OccamWarning, match="'a' .scored .* on fold 1"):
        ranking = ox.rank_scores(SCORES | {"a": [0, bad, 0, 0, 0]}, SIZES)
    assert (ranking.best, ranking["a"].verdict) == ("b", "failed")
    assert np.isnan(ranking["a"].score)
    check_result(ranking)


def test_any_container_gives_the_same_ranking():
    expected = repr(ox.rank_scores(SCORES, SIZES))
    for form in containers(SCORES["c"]).values():
        assert repr(ox.rank_scores(SCORES | {"c": form}, SIZES)) == expected
    for table in (pd.DataFrame(SCORES), pl.DataFrame(SCORES)):
        assert repr(ox.rank_scores(table, pd.Series(SIZES))) == expected


def test_names_stay_text():
    names = ["<b>$x^$", ("VVV", 2), "_hidden"]
    ranking = ox.rank_scores(
        dict(zip(names, SCORES.values(), strict=True)), dict(zip(names, [1, 2, 3], strict=True))
    )
    assert ranking.best == ("VVV", 2)
    assert "<b>" not in ranking._repr_html_()
    check_result(ranking)


@pytest.mark.parametrize(
    ("scores", "sizes", "message"),
    [
        ({"a": [1, 2]}, SIZES, "at least 2 candidates"),
        ({}, SIZES, "at least 2 candidates"),
        ({"a": [1, 2], "b": [1, 2, 3]}, SIZES, "'a' has 2 and 'b' has 3"),
        ({"a": [1], "b": [2]}, SIZES, "give a margin"),
        ({"a": [], "b": []}, SIZES, "must be a vector"),
        ({"a": [np.nan, 1], "b": [1, np.nan]}, SIZES, "every candidate failed"),
        (SCORES, {"a": 1, "b": 2}, r"no entry for \['c'\]"),
        (SCORES, SIZES | {"b": np.nan}, "complexity of 'b'"),
    ],
)
def test_bad_input(scores, sizes, message):
    with pytest.raises(ValueError, match=message):
        ox.rank_scores(scores, sizes)


def test_needs_numpy_alone():
    script = (
        f"import sys, occamx; occamx.rank_scores({SCORES}, {SIZES});"
        "assert not {'sklearn', 'scipy', 'narwhals'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
