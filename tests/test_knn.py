import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import impute
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import occamx as ox
from occamx.impute import KNNImputer
from tests.support import check_interruptible, containers


def gappy(rows, columns, rate=0.15, seed=0):
    rng = np.random.default_rng(seed)
    return np.where(rng.random((rows, columns)) < rate, nan, rng.normal(size=(rows, columns)))


def fill(X, k=1, **options):
    return KNNImputer(k, **options).fit_transform(X)


def brute_force(donors, queries, k, combine=np.mean):
    out = queries.copy()
    for row, column in np.argwhere(np.isnan(queries) & ~np.isnan(donors).all(axis=0)):
        squares = (donors - queries[row]) ** 2
        shared = (squares == squares).sum(axis=1)
        usable = np.flatnonzero((shared > 0) & ~np.isnan(donors[:, column]))
        distances = np.nansum(squares[usable], axis=1) / shared[usable]
        nearest = usable[np.argsort(distances, kind="stable")[:k]]
        values = donors[nearest if len(nearest) else ~np.isnan(donors[:, column]), column]
        out[row, column] = combine(values)
    return out


COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "ties": lambda rng, n: rng.integers(0, 3, n),
    "constant": lambda rng, n: np.full(n, 7),
    "seconds": lambda rng, n: 1.7e9 + rng.integers(0, 50, n),
    "sorted": lambda rng, n: 1.7e9 + 60 * np.arange(n),
    # Single precision cannot tell apart the rows within either cluster.
    "clusters": lambda rng, n: 2**40 * rng.integers(0, 2, n) + rng.integers(0, 1000, n),
    "blurred": lambda rng, n: 2**24 * rng.integers(-2, 3, n) + rng.integers(0, 9, n),
    "outliers": lambda rng, n: np.where(rng.random(n) < 0.1, 2.0**200, rng.integers(0, 99, n)),
    "tiny": lambda rng, n: 2.0**-120 * rng.integers(0, 99, n),
}


class TestExactness:
    @pytest.mark.filterwarnings("ignore::occamx.OccamWarning")
    @pytest.mark.parametrize("strategy", ["mean", "median"])
    @given(
        kinds=st.lists(st.sampled_from(["ties", "constant", "seconds", "sorted"]), min_size=1),
        rows=st.integers(1, 150),
        k=st.sampled_from([1, 2, 5, 40]),
        rate=st.sampled_from([0.05, 0.3, 0.7]),
        seed=st.integers(0, 10**6),
    )
    def test_offsets_and_ties_match_brute_force(self, strategy, kinds, rows, k, rate, seed):
        rng = np.random.default_rng(seed)
        X = np.column_stack([COLUMNS[kind](rng, rows + 20) for kind in kinds]).astype(float)
        X[rng.random(X.shape) < rate] = nan
        queries = X[-30:]
        actual = KNNImputer(k, strategy=strategy).fit(X[:rows]).transform(queries)
        expected = brute_force(X[:rows], queries, k, getattr(np, strategy))
        assert_allclose(actual, expected, rtol=1e-14)

    @pytest.mark.filterwarnings("ignore::occamx.OccamWarning")
    @pytest.mark.parametrize("second", ["normal", "ties", "blurred"])
    @pytest.mark.parametrize("first", COLUMNS)
    def test_the_screen_never_loses_a_neighbour(self, first, second):
        rng = np.random.default_rng(1)
        columns = [COLUMNS[first](rng, 900), COLUMNS[second](rng, 900), rng.normal(size=900)]
        X = np.where(rng.random((900, 3)) < [0.02, 0.2, 0.3], nan, np.column_stack(columns))
        actual = KNNImputer(3).fit(X[100:]).transform(X[:100])
        assert_allclose(actual, brute_force(X[100:], X[:100], 3), rtol=1e-13, atol=1e-14)

    def test_wide_rows(self):
        X = gappy(100, 803, 0.01)
        assert_allclose(fill(X, 4)[:20], brute_force(X, X[:20], 4))

    def test_queries_far_outside_the_donors(self):
        donors, queries = gappy(200, 2, 0), np.array([[1e12, nan], [-1e12, nan], [1e100, nan]])
        assert_array_equal(
            KNNImputer(1).fit(donors).transform(queries), brute_force(donors, queries, 1)
        )

    @pytest.mark.parametrize("scale", [False, True])
    @pytest.mark.parametrize("unit", [1e-250, 1e250])
    def test_extreme_units(self, unit, scale):
        X, options = gappy(100, 5), {"weights": "distance", "scale": scale}
        assert_allclose(fill(X * unit, 3, **options) / unit, fill(X, 3, **options))

    def test_threads_change_no_bit(self):
        X = gappy(1500, 8).round()
        assert_array_equal(fill(X, 5, n_jobs=1), fill(X, 5, n_jobs=3))

    def test_blocks_of_rows_change_nothing(self, monkeypatch):
        X = gappy(200, 6)
        expected = fill(X, 3)
        monkeypatch.setattr("occamx.impute.donors._cells_per_block", lambda k: 2)
        assert_array_equal(fill(X, 3), expected)


class TestKnownAnswers:
    @pytest.mark.parametrize(
        ("X", "options", "last_row"),
        [
            (np.array([[0, 10], [3, 20], [10, 30], [4, nan]]) + np.array([1.7e9, 0]), {}, [20]),
            ([[0, 1, 2], [9, 50, 80], [8, nan, nan]], {}, [50, 80]),
            ([[1, 10], [1, 20], [2, 90], [1, nan]], {"k": 3, "weights": "distance"}, [15]),
            ([[0, 10], [1, 20], [2, nan]], {"k": 5}, [15]),
            ([[0, 10], [1, 20], [2, nan]], {"k": 10**12}, [15]),
            ([[1, 10], [2, 20], [3, 99], [0, nan]], {"k": 3, "strategy": "median"}, [20]),
            (
                [[1, 99], [3, 20], [4, 10], [0, nan]],
                {"k": 3, "strategy": "median", "weights": "distance"},
                [99],
            ),
        ],
    )
    def test_small_cases(self, X, options, last_row):
        assert fill(X, **options)[-1, 1:].tolist() == last_row

    @pytest.mark.parametrize("n_jobs", [1, 2, 7])
    def test_a_tie_goes_to_the_earlier_row(self, n_jobs):
        assert fill([[0, 10], [2, 20], [1, nan]], n_jobs=n_jobs)[2, 1] == 10

    def test_a_row_that_shares_nothing_is_no_donor(self):
        assert fill([[0, nan], [1, 10], [nan, 50]], 2)[0, 1] == 10

    @pytest.mark.parametrize(("strategy", "expected"), [("mean", 4), ("median", 2)])
    def test_no_donor_falls_back_with_a_warning(self, strategy, expected):
        with pytest.warns(ox.OccamWarning, match=f"column 'x0', so the column {strategy}"):
            assert fill([[1], [2], [9], [nan]], strategy=strategy)[3, 0] == expected

    def test_rows_that_share_no_column_fall_back_with_a_warning(self):
        with pytest.warns(ox.OccamWarning, match="no donor was found for 3 of the cells"):
            assert fill([[1, nan], [3, nan], [nan, 7]]).tolist() == [[1, 7], [3, 7], [2, 7]]

    def test_an_empty_column_is_kept_with_a_warning(self):
        X = pd.DataFrame({"a": [0, 1, 5], "b": [nan] * 3, "c": [nan, 2, 3]})
        with pytest.warns(ox.OccamWarning, match="no value of column 'b'") as caught:
            assert_array_equal(fill(X), [[0, nan, 2], [1, nan, 2], [5, nan, 3]])
        assert len(caught) == 1

    def test_scale_ignores_each_columns_unit(self):
        X, units = np.c_[gappy(150, 4), np.ones(150)], np.array([1, 1e6, 1e-6, 3, 1])
        spreads = np.r_[np.nanstd(X[:, :4], axis=0), 1]
        assert_allclose(
            fill(X * units, 3, scale=True),
            brute_force(X / spreads, X / spreads, 3) * spreads * units,
        )


def manhattan(a, b, missing_values):
    return np.nansum(np.abs(a - b))


class TestDropIn:
    @pytest.mark.parametrize(
        "options",
        [
            {},
            {"n_neighbors": 1},
            {"weights": "distance"},
            {"weights": lambda distances: np.exp(-distances)},
            {"metric": manhattan, "weights": "distance"},
            {"add_indicator": True},
            {"missing_values": -1, "add_indicator": True},
        ],
    )
    def test_matches_scikit_learn(self, options):
        X = gappy(90, 9)
        X[:60, 2], X[:60, 4] = nan, np.arange(60) / 30
        X = pd.DataFrame(X, columns=list("abcdefghi")).fillna(options.get("missing_values", nan))
        ours, theirs = (
            kind(**{"keep_empty_features": False} | options)
            .set_output(transform="pandas")
            .fit(X[:60])
            for kind in (KNNImputer, impute.KNNImputer)
        )
        for rows in (X[:60], X[60:]):
            pd.testing.assert_frame_equal(ours.transform(rows), theirs.transform(rows), rtol=1e-9)

    @estimator_checks.parametrize_with_checks(
        [KNNImputer(), KNNImputer(scale=True, add_indicator=True)]
    )
    def test_estimator_checks(self, estimator, check):
        check(estimator)

    @pytest.mark.parametrize(
        "check",
        [
            "check_dataframe_column_names_consistency",
            "check_transformer_get_feature_names_out",
            "check_transformer_get_feature_names_out_pandas",
            "check_get_feature_names_out_error",
            "check_set_output_transform_pandas",
            "check_global_output_transform_pandas",
            "check_set_output_transform_polars",
        ],
    )
    def test_checks_of_names_and_output(self, check):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
            getattr(estimator_checks, check)("KNNImputer", KNNImputer())

    def test_kept_empty_columns_match_scikit_learn(self):
        X = gappy(60, 7)
        X[:40, 2] = nan
        ours, theirs = (
            kind(keep_empty_features=True).fit(X[:40]).transform(X[40:])
            for kind in (KNNImputer, impute.KNNImputer)
        )
        assert_allclose(ours, theirs)

    def test_indicators_of_a_kept_empty_column(self):
        imputer = KNNImputer(1, add_indicator=True, keep_empty_features=True)
        assert imputer.fit_transform([[1, nan], [2, nan]]).tolist() == [[1, 0, 1], [2, 0, 1]]
        assert list(imputer.get_feature_names_out()) == ["x0", "x1", "missingindicator_x1"]

    def test_rank_never_shows_it_the_test_rows(self):
        class Witness(KNNImputer):
            def transform(self, X):
                seen.append(np.isin(X[:, 0], self._donors.rows[:, 0]).any())
                return super().transform(X)

        seen, X = [], np.c_[np.arange(60), gappy(60, 2)]
        models = {k: make_pipeline(Witness(k), LinearRegression()) for k in (1, 5)}
        ranking = ox.rank(models, X, X[:, 0] % 7, cv=3, complexity={1: 2, 5: 1})
        assert seen == [False] * 6
        assert ox.complexity(ranking.model) >= X.size

    def test_infinite_custom_weights_share_everything(self):
        def weigh(distances):
            return np.where(distances == 0, np.inf, 1)

        assert fill([[1, 10], [1, 20], [2, 90], [1, nan]], 3, weights=weigh)[3, 1] == 15


class TestInput:
    X = gappy(60, 5)

    def test_containers(self):
        expected = fill(self.X, 3)
        for name, form in containers(self.X).items():
            assert_array_equal(fill(form, 3), expected, err_msg=name)

    @pytest.mark.parametrize("marker", [None, pd.NA, -999.9])
    def test_single_precision_and_markers(self, marker):
        X = self.X.astype(np.float32)
        expected = fill(X.astype(float), 3).astype(np.float32)
        if isinstance(marker, float):
            X[:30] = np.nan_to_num(X[:30], nan=marker)
        actual = fill(X, 3, missing_values=marker, add_indicator=True)
        assert_array_equal(actual[:, :5], expected, strict=True)

    def test_input_is_changed_only_on_request(self):
        X = self.X.copy()
        imputer = KNNImputer().fit(X)
        expected = imputer.transform(X)
        assert_array_equal(X, self.X)
        assert not np.shares_memory(imputer.transform(expected), expected)
        assert imputer.set_params(copy=False).transform(X) is X
        assert_array_equal(X, expected)
        assert_array_equal(imputer.transform(self.X.copy()), expected)
        assert_array_equal(imputer.transform(containers(self.X)["read-only"]), expected)

    def test_pickles(self):
        imputer = KNNImputer(scale=True).fit(self.X)
        assert_array_equal(
            pickle.loads(pickle.dumps(imputer)).transform(self.X), imputer.transform(self.X)
        )

    @pytest.mark.parametrize(
        ("X", "error", "message"),
        [
            (pl.DataFrame({"a": [1, 2], "b": [1, np.inf]}, strict=False), ValueError, "inf.*'b'"),
            (pd.DataFrame({"a": [1, 2], "town": ["x", "y"]}), TypeError, "'town'"),
            ([[1, "x"], [2, "y"]], TypeError, "'x1'"),
            ([1, 2, nan], ValueError, "Reshape"),
            (np.zeros((0, 2)), ValueError, "0 sample"),
            (pd.DataFrame(index=[0, 1]), ValueError, "no columns"),
        ],
    )
    def test_bad_data(self, X, error, message):
        with pytest.raises(error, match=message):
            fill(X)

    @pytest.mark.parametrize(
        "option",
        [
            {"n_neighbors": 0},
            {"n_neighbors": 1.5},
            {"weights": "inverse"},
            {"weights": lambda distances: distances[0]},
            {"metric": "cosine"},
            {"strategy": "mode"},
            {"missing_values": "?"},
            {"scale": "yes"},
            {"keep_empty_features": "nan"},
            {"n_jobs": 0},
        ],
    )
    def test_bad_parameters(self, option):
        with pytest.raises((ValueError, TypeError), match=next(iter(option))):
            KNNImputer(**option).fit_transform(self.X)

    def test_changed_columns_are_named(self):
        frame = pd.DataFrame(self.X, columns=list("abcde"))
        with pytest.raises(NotFittedError):
            KNNImputer().transform(frame)
        with pytest.raises(ValueError, match=r"(?s)unseen.*- z.*missing.*- e"):
            KNNImputer().fit(frame).transform(frame.rename(columns={"e": "z"}))


def test_memory_follows_the_data():
    X = gappy(6000, 10)
    tracemalloc.start()
    fill(X, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 7 * X.nbytes


def test_ctrl_c():
    X = gappy(300_000, 6, 0.3)
    check_interruptible(lambda: fill(X, n_jobs=1))


def test_progress(capsys):
    fill(gappy(12_000, 10), progress=True, n_jobs=1)
    assert "imputing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1990, 2000, 2020], "expected 2010, found 2020"),
        ([2000, 1990, 2010], "expected 1990, found 2000"),
        ([1990, 2000], "expected 2010, found none"),
    ],
)
def test_changed_labels_are_named_when_they_are_numbers(labels, message):
    imputer = ox.impute.KNNImputer().fit(pd.DataFrame(np.eye(3), columns=[1990, 2000, 2010]))
    assert imputer.transform(np.eye(3)).shape == (3, 3)
    with pytest.raises(ValueError, match=message):
        imputer.transform(pd.DataFrame(np.eye(len(labels)), columns=labels))
