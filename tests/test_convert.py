from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from scipy import sparse

from occamx._convert import as_counts, as_table, as_vector, as_weights, check_choice, check_int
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
