"""Forward splits, shift detection and ranking under importance weights."""

import datetime
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score

import occamx as ox
from occamx._native import core
from occamx._runtime import workers
from occamx.ranking.shift.weights import _logistic
from tests.support import check_interruptible, check_result, containers

MODELS = {"mean": DummyRegressor(), "line": LinearRegression()}
DAYS = np.arange(64.0)


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def test_forward_splits_match_scikit_learn_in_any_row_order():
    X, y = normal(0, 64, 2), normal(1, 64)
    cv = TimeSeriesSplit(4)
    expected = cross_val_score(MODELS["line"], X, y, cv=cv, scoring="neg_mean_squared_error")
    order = np.random.default_rng(0).permutation(64)
    dates = pd.Series(pd.date_range("2020-01-01", periods=64, tz="UTC")[order])
    for times in (DAYS[order], dates, pl.Series(dates)):
        ranking = ox.rank(MODELS, X[order], y[order], time=times, cv=4)
        assert ranking.timeline.scores[1] == pytest.approx(expected)
        assert ranking["line"].score == pytest.approx(expected.mean())
    assert "2020-01-17  2020-01-28" in repr(ranking.timeline)
    check_result(ranking)
    check_result(ranking.timeline)


MONTHS = pd.period_range("2001-01", periods=64, freq="M")


@pytest.mark.parametrize(
    "times",
    [
        MONTHS,
        MONTHS.strftime("%Y-%m"),
        [f"{month.year}/{month.month}/5 10:00" for month in MONTHS],
        pd.period_range("2001", periods=64, freq="Q").astype(str),
        np.arange(1950, 2014).astype(str),
        pd.Categorical.from_codes(range(64), [f"week {i}" for i in range(64)], ordered=True),
        pl.Series([datetime.time(*divmod(minute, 60)) for minute in range(64)]),
        np.arange(64).astype("timedelta64[M]"),
    ],
    ids=["periods", "months", "slashes", "quarters", "years", "ordered", "clock", "durations"],
)
def test_times_in_any_form(times):
    X, y = normal(0, 64, 2), normal(1, 64)
    expected = ox.rank(MODELS, X, y, time=DAYS, cv=3).timeline.scores
    timeline = ox.rank(MODELS, X[::-1], y[::-1], time=times[::-1], cv=3).timeline
    assert timeline.scores == pytest.approx(expected)
    assert len(timeline.to_polars()) == 3


def test_a_timestamp_is_never_divided():
    times = np.random.default_rng(0).integers(9, size=64)

    def lead(fitted, X, y):
        return X.min() - fitted.constant_.item()

    latest = DummyRegressor(strategy="quantile", quantile=1.0)
    ranking = ox.rank([latest, latest], times[:, None], times, time=times, scoring=lead)
    assert ranking.timeline.scores.shape == (2, 8)
    assert (ranking.timeline.scores == 1).all()


def test_a_time_series_split_counts_its_gap_and_window_in_distinct_times():
    times, cv = DAYS[::-1] // 4, TimeSeriesSplit(3, gap=2, max_train_size=5)
    earliest = DummyRegressor(strategy="quantile", quantile=0.0)

    def reach(fitted, X, y):
        return X.min() - fitted.constant_.item()

    ranking = ox.rank([earliest, earliest], times, times, time=times, cv=cv, scoring=reach)
    assert ranking.timeline.scores[0].tolist() == [4, 7, 7]


def test_winners_and_decay():
    # A mean of the first k periods of 0, 1, 2, 3 misses period p by p - (k - 1) / 2.
    y = np.repeat([0.0, 1, 2, 3], 16)
    models = {"mean": DummyRegressor(), "two": DummyRegressor(strategy="constant", constant=2.5)}
    ranking = ox.rank(models, y[:, None], y, time=DAYS, cv=3, scoring="neg_mean_absolute_error")
    assert ranking.timeline.winners == ("mean", "two", "two")
    assert ranking.timeline.decay == pytest.approx(np.array([[0, -0.5, -1], [0, 0, 0]]))
    assert "Winner by period: mean, two (x2)." in repr(ranking)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": np.where(DAYS == 9, np.nan, DAYS)}, "time has a missing .* row 9"),
        ({"time": ["01/02/2020"] * 64}, "'01/02/2020', which is not a date"),
        ({"time": DAYS[:5]}, "time has 5 values"),
        ({"time": DAYS > 9}, "distinct times"),
        ({"time": DAYS, "cv": KFold()}, "number of periods"),
        ({"time": DAYS, "groups": DAYS}, "time or groups"),
        ({"deploy_on": np.ones((9, 2))}, "deploy_on has 2 columns"),
    ],
)
def test_bad_times_and_deployments(options, message):
    with pytest.raises(ValueError, match=message):
        ox.rank(MODELS, DAYS[:, None], DAYS, **options)


def features_of(old, new):
    return core.shift.Features(old, new, np.ones(old.shape[1], dtype=bool), workers(None))


CLOSE = st.sampled_from([0.0, -0.0, 1.0, 1 + 1e-12, 1 + 2e-12, np.inf, -np.inf])
VALUES = st.lists(CLOSE | st.floats(allow_nan=False), min_size=2, max_size=40)


@given(VALUES, VALUES)
def test_features_are_orthonormal_functions_of_the_ranks(old, new):
    features, pooled = features_of(np.c_[old], np.c_[new]), np.r_[old, new]
    gaps = [np.mean(np.less_equal(old, x)) - np.mean(np.less_equal(new, x)) for x in pooled]
    assert features.distances[0] == pytest.approx(np.abs(gaps).max())
    values = features.values(0, features.widths[0], np.arange(len(pooled)))
    assert values @ values.T / len(pooled) == pytest.approx(np.eye(len(values)), abs=1e-6)
    if len(values):
        scores = stats.norm.ppf((stats.rankdata(pooled) - 0.5) / len(pooled))
        assert values[0] == pytest.approx(stats.zscore(scores), abs=0.01)


def test_p_values_agree_with_every_division_of_a_small_table():
    old, new = normal(3, 7, 2), normal(4, 5, 2) + np.array([1.5, 0])
    old[:, 1], new[:, 1] = old[:, 1] > 0.5, new[:, 1] > -0.5
    features, rows = features_of(old, new), np.arange(12)
    blocks = [features.values(j, width, rows) for j, width in enumerate(features.widths)]
    blocks.append(stats.zscore(blocks[0][:1] * blocks[1][:1], axis=1))
    divisions = np.array([*combinations(rows, 5)])  # the last is the real one
    squares = [
        (block[:, divisions].sum(axis=2) ** 2).sum(axis=0) / (5 * 7 / 12) for block in blocks
    ]
    tails = stats.chi2.sf(squares, [[len(block)] for block in blocks])
    order = tails[:, -1].argsort()
    steps = [
        np.mean(tails[order[i:]].min(axis=0) <= tails[j, -1] * 1.001) for i, j in enumerate(order)
    ]
    expected = np.maximum.accumulate(steps)[order.argsort()]
    found = ox.detect_shift(old, new, resamples=100_000, alpha=1e-4)
    assert found.p_values == pytest.approx(expected[:2], abs=0.006)
    assert found.p_value == pytest.approx(expected.min(), abs=0.003)


@pytest.mark.parametrize("move", [0.5, 30])
def test_the_odds_are_those_of_scikit_learns_logistic_regression(move):
    is_new = np.arange(900) >= 600
    X = normal(0, 900, 3) + move * is_new[:, None]
    peer = LogisticRegression(C=10, tol=1e-10, max_iter=1000).fit(X, is_new)
    coefficients, _ = _logistic([np.c_[np.ones(900), X].T], is_new)
    ours = 1 / (1 + np.exp(-coefficients[0] - X @ coefficients[1:]))
    assert ours == pytest.approx(peer.predict_proba(X)[:, 1], abs=1e-3)


def test_threads_change_no_bit():
    old, new = normal(0, 2, 3000, 12)
    one, three = (ox.detect_shift(old, new + 0.07, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert (one.p_values == three.p_values).all()
    assert (one.weights == three.weights).all()


def test_ctrl_c():
    check_interruptible(lambda: ox.detect_shift(*normal(0, 2, 499, 500), resamples=10**6))


@pytest.mark.parametrize("shape", [(10, 100_001), (1_000_000, 1001)])
def test_huge_tables_are_refused_before_they_are_made_dense(shape):
    with pytest.raises(ValueError, match="X and X_new can have 100,000 columns"):
        ox.detect_shift(sparse.coo_array(shape), sparse.coo_array(shape))


def test_names_each_kind_of_shift_and_no_other_column():
    def table(seed, moved):
        rng = np.random.default_rng(seed)
        level, spread, gaps, same = rng.normal(size=(4, 600))
        return {
            "level": level + 0.3 * moved,
            "spread": spread * (1 + 0.3 * moved),
            "gaps": np.where(rng.random(600) < 0.1 * moved, np.nan, gaps),
            "kind": rng.choice(["a", "b", "c"], 600, p=[0.5, 0.5 - 0.1 * moved, 0.1 * moved]),
            "same": same,
            "day": np.datetime64("2020-01-01", "ms") + rng.integers(9, size=600) * 86_400_000,
            "constant": np.ones(600),
        }

    old, new = table(0, False), table(1, True)
    shift = ox.detect_shift(pd.DataFrame(old), pl.DataFrame(new)[:, ::-1])
    assert set(shift.columns) == {"level", "spread", "gaps", "kind"}
    assert shift.p_value == 0.001
    assert shift.distances[0] == pytest.approx(
        stats.ks_2samp(old["level"], new["level"])[0], abs=0.003
    )
    check_result(shift)


def test_sees_a_change_of_dependence_alone():
    old, new = normal(0, 2, 400, 4)
    new[:, 3] = 0.5 * new[:, 1] + np.sqrt(0.75) * new[:, 3]
    shift = ox.detect_shift(old, new)
    assert (shift.shifted, shift.columns, shift.pairs) == (True, (), (("x1", "x3"),))
    assert np.average(old[:, 1] * old[:, 3], weights=shift.weights) == pytest.approx(0.5, abs=0.15)
    assert "how x1 and x3 move together" in repr(shift)
    assert ox.detect_shift(old, new + np.array([0.7, 0, 0.7, 0])).pairs == (("x1", "x3"),)


@pytest.mark.filterwarnings("ignore::occamx.OccamWarning")
@pytest.mark.parametrize(("old", "new"), [(40, 8), (600, 1100)])
def test_p_values_are_uniform_without_a_shift(old, new):
    def p_value(seed):
        base = normal(seed, old + new, 2)
        pooled = np.c_[np.exp(base), base.sum(axis=1), base[:, 0] > 1]
        return ox.detect_shift(pooled[:old], pooled[old:], resamples=39, random_state=seed).p_value

    p_values = np.array([p_value(seed) for seed in range(150)])
    assert np.mean(p_values <= 0.2) == pytest.approx(0.2, abs=0.09)
    assert p_values.mean() == pytest.approx(0.5125, abs=0.07)


def test_weights_approach_the_true_density_ratio():
    # x1 has not moved, but goes with x0, which has: its weight must undo that pull.
    mix = np.array([[1, 0.6], [0, 0.8]])
    old, new = normal(0, 2, 20_000, 2) @ mix
    move = np.array([0.5, 0])
    shift = ox.detect_shift(old, new + move)
    truth = np.exp(old @ np.linalg.solve(mix.T @ mix, move))
    assert shift.columns == ("x0",)
    assert shift.weights.mean() == pytest.approx(1)
    assert np.median(np.abs(np.log(shift.weights * truth.mean() / truth))) < 0.04
    assert (ox.detect_shift(old, new).weights == 1).all()


def test_any_container_or_unit_gives_the_same_answer():
    old, new = normal(0, 2, 80, 2)
    old[3, 1], new = np.nan, new + 0.6
    expected = ox.detect_shift(old, new, resamples=99)
    pairs = [(form, new) for form in containers(old).values()]
    for pair in [*pairs, (old * 1e3 + 1.7e9, new * 1e3 + 1.7e9)]:
        shift = ox.detect_shift(*pair, resamples=99)
        assert shift.p_values == pytest.approx(expected.p_values)
        assert shift.weights == pytest.approx(expected.weights)


def test_dates_written_as_text_are_times_and_other_text_is_not():
    days = np.datetime64("2020-01-01") + np.arange(300)
    assert ox.detect_shift(days[:200].astype(str), days[50:250]).columns == ("x0",)
    months = [*MONTHS.strftime("%Y-%m"), None]
    assert ox.detect_shift(months[:48] * 4, months[16:] * 4).columns == ("x0",)
    assert not ox.detect_shift(
        ["1999", "2000", None] * 9, ["1999", "2000", None] * 8 + ["x"]
    ).shifted


def test_bad_tables():
    table = pd.DataFrame({"a": [1.0, 2, 3], "b": ["x", "y", None]})
    with pytest.raises(ValueError, match=r"missing \['b'\]; unexpected \['c'\]"):
        ox.detect_shift(table, table.rename(columns={"b": "c"}))
    with pytest.raises(TypeError, match="column 'b' holds numbers"):
        ox.detect_shift(table, table.assign(b=1))
    with pytest.raises(ValueError, match="names that read the same"):
        ox.detect_shift(*[table.set_axis([1, "1"], axis=1)] * 2)
    with pytest.raises(ValueError, match="at least 2 rows"):
        ox.detect_shift(table, table[:1])
    with pytest.raises(ValueError, match="no p-value as small"):
        ox.detect_shift(table, table, alpha=1e-5)
    assert ox.detect_shift(np.ones(5), np.ones(9)).p_value == 1


def test_deploy_on_picks_the_model_that_is_right_where_it_will_be_used():
    X = normal(0, 1500, 1)
    y = np.clip(X[:, 0], -np.inf, 0.5) + 0.1 * normal(1, 1500)
    models = {"line": LinearRegression(), "high": DummyRegressor(strategy="constant", constant=0.5)}
    X_new = 1.2 + 0.4 * normal(2, 500, 1)
    ranking = ox.rank(models, X, y, deploy_on=X_new, cv=5)
    assert ox.rank(models, X, y, cv=5)["high"].verdict == "underfit"
    assert ranking.best == "high"
    truth = 0.01 + np.mean((np.minimum(X_new, 0.5) - 0.5) ** 2)
    assert ranking["high"].score == pytest.approx(-truth, abs=0.006)  # unweighted, it is -1
    assert "The new data differ" in repr(ranking)


def test_a_small_effective_sample_is_flagged():
    X = normal(0, 200, 1)
    with pytest.warns(ox.OccamWarning) as caught:
        ranking = ox.rank(MODELS, X, X[:, 0], deploy_on=X + 6, cv=3)
    assert [str(warning.message) for warning in caught] == list(ranking.flags)
    assert "effective sample" in ranking.flags[0]
    assert "where X has no rows" in ranking.flags[1]
