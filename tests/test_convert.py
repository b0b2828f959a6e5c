from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from scipy import sparse

from occamx._convert import (
    as_counts,
    as_numbers,
    as_table,
    as_vector,
    as_weights,
    check_choice,
    check_int,
)
from tests.support import containers

MATRIX = np.array([[1, nan, 3], [4, 5, 6.5]])
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


def test_every_container_gives_the_same_numbers():
    for name, form in containers(MATRIX).items():
        assert_array_equal(as_table(form, "X", allow_missing=True).values, MATRIX, err_msg=name)
    for name, form in containers(MATRIX[0]).items():
        assert_array_equal(as_vector(form, "y", allow_missing=True), MATRIX[0], err_msg=name)


def test_python_objects():
    mixed = [Decimal("1.5"), True, pd.NA, None, np.float32(2), 2**70]
    assert_array_equal(as_vector(mixed, "y", allow_missing=True), [1.5, 1, nan, nan, 2, 2.0**70])


@pytest.mark.parametrize("make", FRAMES)
def test_mixed_columns_are_matched_by_name(make):
    for columns in ({"b": [True, False], "a": [2, 3]}, {"b": [1.0, 0.0], "a": [2, 3]}):
        table = as_table(make(columns), "X", columns=("a", "b"))
        assert table.names == ("a", "b")
        assert_array_equal(table.values, [[2.0, 1], [3, 0]], strict=True)
        with pytest.raises(ValueError, match=r"missing \['c'\]; unexpected \['b'\]"):
            as_table(make(columns), "X", columns=("a", "c"))


@pytest.mark.parametrize("make", FRAMES)
@pytest.mark.parametrize(
    ("column", "error"),
    [
        (["1", "2"], TypeError),
        (np.array([1, 2], "datetime64[ms]"), TypeError),
        ([1, None], ValueError),
        ([1.0, np.inf], ValueError),
    ],
)
def test_a_bad_column_is_named(make, column, error):
    with pytest.raises(error, match="'culprit'"):
        as_table(make({"fine": [1.0, 2.0], "culprit": column}), "X")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: as_table([[1, 2], [3]], "X"), ValueError, "not rectangular"),
        (lambda: as_table(np.ones((0, 2)), "X"), ValueError, "no rows"),
        (lambda: as_table(np.ones((2, 2, 2)), "X"), ValueError, "rows by columns"),
        (lambda: as_table(np.ones((2, 2)), "X", columns=3), ValueError, "3 were expected"),
        (lambda: as_table(sparse.eye(2), "X"), TypeError, "sparse"),
        (lambda: as_table(pl.LazyFrame({"a": [1]}), "X"), TypeError, "collected"),
        (lambda: as_vector([10**400], "y"), ValueError, "too large"),
        (lambda: as_vector("t", "times"), TypeError, "text"),
        (lambda: as_table({"a": [1]}, "X"), TypeError, "dict"),
        (lambda: as_vector([1j], "y"), TypeError, "complex"),
        (lambda: as_vector([1, nan], "y"), ValueError, "missing value .* row 1"),
        (lambda: as_vector([1], "y", length=2), ValueError, "2 were expected"),
        (lambda: as_weights([1, -1], 2), ValueError, "negative"),
        (lambda: as_weights([0, 0], 2), ValueError, "zero"),
        (lambda: as_counts([1.5], "y"), ValueError, "whole"),
        (lambda: check_int(True, "k"), TypeError, "whole"),
        (lambda: check_int(nan, "k"), ValueError, "whole"),
        (lambda: check_choice("c", "by", ["a", "b"]), ValueError, "'a', 'b'"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    "values",
    [
        [True, False],
        (True, 2),
        [1, 2.5, True],
        [2**63 - 1, -(2**63)],
        [2**63, 1],
        [np.float32(1), np.float32(2)],
        [[1, 2], (3, 4)],
        [[True, False], [False, 0.5]],
        [[[1]], [[2]]],
        [[], []],
        [],
    ],
)
def test_lists_read_as_numpy_reads_them(values):
    assert_array_equal(as_numbers(values, "x"), np.asarray(values), strict=True)


@pytest.mark.parametrize("dtype", "?bBhHiIqQfd")
@pytest.mark.parametrize("with_nulls", [False, True])
def test_sliced_and_chunked_arrow_columns(dtype, with_nulls):
    rng = np.random.default_rng(0)
    size = 300_000  # more than one block
    values = rng.integers(-100, 100, size).astype(dtype) if dtype != "?" else rng.random(size) < 0.5
    nulls = rng.random(size) < 0.2 * with_nulls
    expected = np.where(nulls, nan, values) if with_nulls else values
    whole = pa.array(values, mask=nulls)
    for cuts in ([0, size], [3, 40], [5, 6, 6, 29, 70, size - 1]):
        column = pa.chunked_array([whole[start:stop] for start, stop in pairwise(cuts)])
        part = expected[cuts[0] : cuts[-1]]
        for form in (column, pl.from_arrow(column, rechunk=False)):
            assert_array_equal(as_numbers(form, "x"), part, strict=True)
        table = pa.table({"a": column, "b": np.arange(len(part), dtype=np.int32)})[2:]
        for form in (table, table.combine_chunks().to_batches()[0], pl.DataFrame(table)):
            found = as_table(form, "X", allow_missing=True)
            assert found.names == ("a", "b")
            assert_array_equal(found.values, np.c_[part, np.arange(len(part))][2:])


def test_a_shared_arrow_column_is_read_only_and_outlives_its_series():
    values = as_numbers(pl.Series(range(100_000)) * 2, "x")
    _ = pl.Series(range(100_000)) * 3
    assert not values.flags.writeable
    assert_array_equal(values, np.arange(100_000) * 2)


@pytest.mark.parametrize(
    "column",
    [
        pa.chunked_array([pa.array(["a", "b"]).dictionary_encode()]),
        pl.Series(["a", "b"], dtype=pl.Categorical),
        pl.Series(["a", "b"], dtype=pl.Enum(["a", "b"])),
        pl.Series([1, 2]).cast(pl.Date),
        pl.Series([object(), object()]),
    ],
)
def test_codes_and_dates_do_not_pass_for_numbers(column):
    with pytest.raises(TypeError, match="real numbers"):
        as_vector(column, "x")


def test_unusual_numeric_columns():
    for dtype in (pl.Decimal(10, 2), pl.Null):
        values = [None, None] if dtype == pl.Null else [1, 2]
        frame = pl.DataFrame({"a": pl.Series(values, dtype=dtype), "b": [3, 4]})
        expected = np.array([values, [3, 4]], float).T
        assert_array_equal(as_table(frame, "X", allow_missing=True).values, expected)
    assert as_numbers(pl.Series([], dtype=pl.Float64), "x").shape == (0,)
