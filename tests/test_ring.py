import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import label

import occamx as ox
from tests.support import check_interruptible, containers

ring, nearest = ox.impute.ring, ox.impute.nearest


def oracle(x, k=1, max_gap=None, *, ends_join, times=None):
    """Sorts every observed cell by its distance from each missing one."""
    n, missing = len(x), np.isnan(x)
    times = np.arange(n) if times is None else np.asarray(times)
    donors, out = np.flatnonzero(~missing), x.copy()
    gap, _ = label(missing)
    if ends_join and n and missing[0] and missing[-1]:
        gap[gap == gap[-1]] = gap[0]
    for i in np.flatnonzero(missing) if len(donors) else ():
        if max_gap is not None and (gap == gap[i]).sum() > max_gap:
            continue
        if ends_join:
            back, forth = (i - donors) % n, (donors - i) % n
            order = np.lexsort((forth < back, np.minimum(back, forth)))
        else:
            order = np.lexsort((donors, times[donors], abs(times[donors] - times[i])))
        out[i] = x[donors[order[:k]]].mean()
    return out


def gappy(shape, rate, seed=0):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < rate, nan, rng.normal(size=shape))


@pytest.mark.parametrize(
    ("function", "x", "options", "expected"),
    [
        (ring, [nan, nan, 3, nan, nan, 6], {}, [6, 3, 3, 3, 6, 6]),
        (nearest, [nan, nan, 3, nan, nan, 6], {}, [3, 3, 3, 3, 6, 6]),
        (nearest, [1, nan, 3], {}, [1, 1, 3]),
        (nearest, [1, nan, 9], {"times": [0, 9, 10]}, [1, 9, 9]),
        (nearest, [1, nan, 9], {"times": [0.1, 0.2, 0.3]}, [1, 1, 9]),
        (nearest, [1, nan, 9], {"times": np.array([0, 2, 3]) + 2**62}, [1, 9, 9]),
        (nearest, [1, nan, 9], {"times": [-(2**63), 2**62, 2**63 - 1]}, [1, 9, 9]),
        (nearest, [1, nan, 9], {"times": np.array([0, 2**63, 2**63 + 9], "u8")}, [1, 9, 9]),
        (nearest, [1, nan, 9], {"times": np.arange("2023-01", "2023-04", dtype="M8")}, [1, 9, 9]),
        (ring, [nan, 5, nan], {"k": 3}, [5, 5, 5]),
        (ring, [1, nan, nan, nan, nan, 6], {"max_gap": 2}, [1, nan, nan, nan, nan, 6]),
        (ring, [nan, 1, 2, nan], {"max_gap": 1}, [nan, 1, 2, nan]),
        (nearest, [nan, 1, 2, nan], {"max_gap": 1}, [1, 1, 2, 2]),
        (nearest, [inf, nan, 1, 2, nan, 4], {"k": 2}, [inf, inf, 1, 2, 3, 4]),
        (nearest, [1e30, nan, 1, 2, nan, 4], {"k": 2}, [1e30, 5e29, 1, 2, 3, 4]),
        (nearest, [1.5e308, nan, 1.5e308], {"k": 2}, [1.5e308] * 3),
        (ring, np.ma.masked_equal([1, -999.0], -999), {}, [1, 1]),
        (ring, [], {}, []),
    ],
)
def test_known_answers(function, x, options, expected):
    assert_array_equal(function(x, **options), expected)


vectors = st.builds(
    gappy, st.integers(1, 300), st.sampled_from([0.1, 0.5, 0.9]), st.integers(0, 999)
)


@pytest.mark.filterwarnings("ignore:a has no observed value")
@settings(max_examples=300)
@given(
    vectors, st.sampled_from([1, 1, 1, 2, 3, 8, 500]), st.none() | st.integers(0, 7), st.booleans()
)
def test_agrees_with_the_oracle(x, k, max_gap, ends_join):
    filled = (ring if ends_join else nearest)(x, k=k, max_gap=max_gap)
    assert_allclose(filled, oracle(x, k, max_gap, ends_join=ends_join), atol=1e-14)


@pytest.mark.filterwarnings("ignore:a has no observed value")
@settings(max_examples=150)
@given(vectors, st.integers(1, 5), st.sampled_from([3, 40, 10_000]), st.sampled_from([int, float]))
def test_unsorted_and_repeated_times(x, k, spread, dtype):
    times = np.random.default_rng(len(x)).integers(spread, size=len(x)).astype(dtype)
    expected = oracle(x, k, ends_join=False, times=times)
    assert_allclose(nearest(x, k=k, times=times), expected, atol=1e-14)


@pytest.mark.parametrize(("k", "max_gap"), [(1, None), (1, 3), (1, 1500), (4, None), (4, 2)])
@pytest.mark.parametrize("function", [ring, nearest])
def test_gaps_that_span_tiles(function, k, max_gap):
    matrix = gappy((4500, 18), 0.3)
    matrix[:1100, 0] = matrix[900:3300, 9] = matrix[2040:, 17] = nan
    filled = function(matrix, k=k, max_gap=max_gap, n_jobs=3)
    for j in (0, 9, 17):
        expected = oracle(matrix[:, j], k, max_gap, ends_join=function is ring)
        assert_allclose(filled[:, j], expected, atol=1e-14)
    assert_array_equal(function(matrix, k=k, max_gap=max_gap, n_jobs=1), filled)


def test_a_long_vector_agrees_with_pandas():
    series = pd.Series(gappy(1_200_000, 0.6))
    assert_array_equal(nearest(series), series.interpolate("nearest").bfill().ffill())


@pytest.mark.parametrize("k", [1, 2])
def test_a_gap_of_millions(k):
    x = np.full(3_000_000, nan)
    x[[10, 2_000_010]] = 1, 3
    filled = ring(x, k=k)
    assert_array_equal(
        filled[[1_000_010, 1_000_011, 2_500_010, 2_500_011]], [1, 3, 3, 1] if k == 1 else 2
    )


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("order", ["C", "F"])
def test_any_axis(axis, order):
    cube = gappy((12, 14, 13), 0.3).copy(order)
    times = np.random.default_rng(0).permutation(cube.shape[axis]) ** 2
    assert_array_equal(ring(cube, axis=axis), np.apply_along_axis(ring, axis, cube))
    expected = np.apply_along_axis(nearest, axis, cube, times=times)
    assert_array_equal(nearest(cube, axis=axis, times=times), expected)


@pytest.mark.parametrize(("shape", "axis"), [(30, 0), ((30, 12), 0), ((30, 12), 1)])
@pytest.mark.parametrize("k", [1, 3])
def test_every_container(shape, axis, k):
    x = gappy(shape, 0.3)
    expected = ring(x, k=k, axis=axis)
    for name, form in containers(x).items():
        before = repr(form)
        filled = ring(form, k=k, axis=axis)
        assert_array_equal(np.asarray(filled, dtype=float), expected, err_msg=name)
        assert type(filled) is (np.ndarray if isinstance(form, list | np.ndarray) else type(form))
        assert repr(form) == before


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "g"])
def test_floats_keep_their_type(dtype):
    x = np.array([1, nan, nan, 7], dtype) / 4
    assert_array_equal(nearest(x), x[[0, 0, 3, 3]], strict=True)


def test_pandas_keeps_labels_and_dtypes():
    frame = pd.DataFrame(
        {
            "big": pd.array([2**53 + 1, None, None, 5], "Int64"),
            "single": np.array([1, nan, nan, 4], "f4"),
            "nullable": pd.array([1, None, None, 4], "Float32"),
            "flag": pd.array([True, None, None, False], "boolean"),
            "kind": pd.Categorical(["a", None, None, "b"]),
            "text": ["<a>", None, None, "b"],
            "things": pd.Series(["a", None, None, "b"], dtype=object),
            "when": pd.to_datetime(["2020-01-01", None, None, "2021-01-01"], utc=True),
            "whole": [7, 7, 8, 8],
        }
    ).set_axis(["d", "d", "b", "a"])
    frame = frame.rename(columns={"whole": "big"})
    expected = frame.iloc[[0, 0, 3, 3]].set_axis(frame.index)
    pd.testing.assert_frame_equal(nearest(frame), expected, check_exact=True)
    for j in range(frame.shape[1]):
        pd.testing.assert_series_equal(nearest(frame.iloc[:, j]), expected.iloc[:, j])
    assert frame.isna().to_numpy().sum() == 16


def test_polars_and_arrow_keep_dtypes():
    frame = pl.DataFrame(
        {
            "big": [2**53 + 1, None, None, 5],
            "both": pl.Series([1, None, nan, 4], dtype=pl.Float32),
            "text": ["a", None, None, "b"],
            "day": [datetime.date(2020, 1, 1), None, None, datetime.date(2021, 1, 1)],
        }
    )
    expected = frame[[0, 0, 3, 3]]
    assert nearest(frame).equals(expected)
    assert nearest(frame).schema == frame.schema
    assert nearest(frame, max_gap=1).equals(frame)
    assert nearest(frame.select("both"), max_gap=1).equals(frame.select("both"))
    oldest = {"compat_level": pl.CompatLevel.oldest()}
    assert nearest(frame.to_arrow(**oldest)).equals(expected.to_arrow(**oldest))
    assert nearest(pa.array([2**53 + 1, None])).equals(pa.array([2**53 + 1] * 2))


def test_means_make_only_integer_columns_with_gaps_float():
    columns = {"gaps": [1, None, 2], "whole": [1, 2, 3], "text": ["a", "b", "c"]}
    filled = nearest(pd.DataFrame(columns).convert_dtypes(), k=2)
    assert list(map(str, filled.dtypes)) == ["float64", "Int64", "string"]
    assert filled["gaps"].tolist() == [1, 1.5, 2]
    assert nearest(pl.DataFrame(columns), k=2).dtypes == [pl.Float64, pl.Int64, pl.String]


@pytest.mark.parametrize(
    "x",
    [
        [2**53 + 1, None, 5],
        [2**53 + 1, nan, 5],
        np.ma.masked_equal([2**53 + 1, 0, 5], 0),
        pd.Series([2**53 + 1, None, 5], dtype="Int64"),
        pl.Series([2**53 + 1, None, 5]),
        pa.array([2**53 + 1, None, 5]),
    ],
)
def test_an_observed_integer_is_never_rounded(x):
    with pytest.raises(ValueError, match="9007199254740993"):
        nearest(x, k=2)


def test_times_as_users_hold_them():
    stamps = pd.to_datetime(["2024-03-31 00:10", "2024-03-31 00:50", "2024-03-31 01:10"], utc=True)
    local = stamps.tz_convert("Europe/Paris")  # the clocks jump between the last two
    forms = [
        local.astype(str),
        local.tz_convert(None).to_period("min"),
        local,
        pd.Series(local),
        list(local),
        pl.Series(pd.Series(local)),
        stamps - stamps[0],
    ]
    for times in [
        *forms,
        pa.array(local),
        pd.Series(local).convert_dtypes(dtype_backend="pyarrow"),
    ]:
        assert nearest([1, nan, 9], times=times).tolist() == [1, 9, 9]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_an_empty_column_is_named_and_kept(make):
    with pytest.warns(ox.OccamWarning, match="'void'") as caught:
        filled = ring(make({"full": [1.0, nan], "void": [nan, nan]}))
    assert_array_equal(filled.to_numpy(), [[1, nan], [1, nan]])
    assert caught[0].filename == __file__


def test_opposite_infinities_have_no_mean():
    with pytest.warns(ox.OccamWarning, match="inf and -inf"):
        assert_array_equal(nearest([inf, nan, -inf], k=2), [inf, nan, -inf])
    with warnings.catch_warnings(action="error"):
        assert nearest([inf, nan, -inf])[1] == inf


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        ([1, nan], {"k": 0}, ValueError, "k must"),
        ([1, nan], {"max_gap": -1}, ValueError, "max_gap"),
        ([1, nan], {"axis": 1}, ValueError, "axis"),
        ([1, nan], {"times": [0]}, ValueError, "times has 1"),
        ([1, nan], {"times": [0, nan]}, ValueError, "times has a missing"),
        ([1, nan], {"times": pd.to_datetime(["2020", None])}, ValueError, "times has a missing"),
        ([1, nan], {"times": ["1/2/2020", "2/2/2020"]}, ValueError, "'1/2/2020'"),
        ([1j, nan], {}, TypeError, "complex"),
        (["1", None], {}, TypeError, "real numbers"),
        (3.0, {}, ValueError, "sequence"),
        (pl.DataFrame({"city": ["a", None]}), {"k": 2}, TypeError, "'city'"),
        (pl.LazyFrame({"x": [1.0]}), {}, TypeError, "collected"),
    ],
)
def test_bad_input(x, options, error, message):
    with pytest.raises(error, match=message):
        nearest(x, **options)


@pytest.mark.parametrize("k", [1, 2])
def test_a_wide_mixed_table_is_filled_as_its_columns_are(k):
    values = np.random.default_rng(0).choice([1, 2, 5, np.nan], (12, 20))
    frame = pd.DataFrame(values, [3] * 12).astype(dict.fromkeys(range(0, 20, 2), "float32"))
    frame.insert(4, "whole", pd.array([1, None, 4] * 4, "Int64"))
    frame.insert(0, "text", "a")
    frame = frame.rename(columns=str)
    expected = frame.apply(lambda column: ox.impute.ring(column, k=k))
    pd.testing.assert_frame_equal(ox.impute.ring(frame, k=k), expected)
    filled = ox.impute.ring(pl.from_pandas(frame), k=k)
    assert (filled.schema, filled.rows()) == (
        pl.from_pandas(expected).schema,
        pl.from_pandas(expected).rows(),
    )


def test_a_record_batch_stays_one():
    filled = ox.impute.nearest(pa.record_batch({"n": [1, None, 3], "s": ["a", None, "b"]}))
    assert filled.equals(pa.record_batch({"n": [1, 1, 3], "s": ["a", "a", "b"]}))


def test_a_list_of_masked_rows_keeps_its_masks():
    rows = [np.ma.masked_equal([1.0, -9], -9), [2.0, 3]]
    assert ox.impute.nearest(rows).tolist() == [[1, 3], [2, 3]]


def test_ctrl_c():
    x = gappy(2_000_000, 0.5)
    check_interruptible(lambda: nearest(x, k=400_000, times=np.arange(len(x)) // 50))


@pytest.mark.parametrize("floats", ["a", "abcdefgh"])
@pytest.mark.parametrize("max_gap", [None, 1])
def test_polars_names_are_not_patterns(floats, max_gap):
    columns = {f"^{name}.*$": [1.0, None, 3] for name in floats}
    frame = pl.DataFrame(columns | {"*": [1, None, 3], "^t$": ["x", None, "z"]})
    filled = nearest(frame, max_gap=max_gap)
    assert filled.columns == frame.columns
    assert filled.rows() == [frame.row(i) for i in (0, 0, 2)]


def test_unusual_arrow_and_polars_columns():
    labels = pa.array(["a", None, None, "b"]).dictionary_encode(null_encoding="encode")
    assert nearest(pa.table({"a": labels}))["a"].to_pylist() == list("aabb")
    table = pa.Table.from_pandas(pd.DataFrame({"a": pd.array([1, None, 2])}))
    assert nearest(table, k=2).to_pandas()["a"].tolist() == [1, 1.5, 2]
    assert nearest(pl.Series([1, None, 2], dtype=pl.Int128), k=2).to_list() == [1, 1.5, 2]
