import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from occamx._convert.design import MAX_LEVELS, as_design
from occamx._convert.factors import as_factor
from tests.support import containers

COLUMNS = {"x0": [1.5, 2.0, 4.0, 8.0], "x1": ["b", "a", "c", "a"], "x2": [True, False, True, True]}
EXPANDED = [[1.5, 1, 0, 1], [2, 0, 0, 0], [4, 0, 1, 1], [8, 0, 0, 1]]


def mixed_tables(columns):
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    arrow = pa.table(columns)
    return {
        "list": rows,
        "objects": np.array(rows, dtype=object),
        "pandas": pd.DataFrame(columns),
        "pandas objects": pd.DataFrame(columns, dtype=object),
        "pandas category": pd.DataFrame(columns).astype({"x1": "category"}),
        "nullable": pd.DataFrame(columns).convert_dtypes(),
        "polars": pl.DataFrame(columns),
        "polars categorical": pl.DataFrame(columns).cast({"x1": pl.Categorical}),
        "polars enum": pl.DataFrame(columns).cast({"x1": pl.Enum(["a", "b", "c", "z"])}),
        "arrow": arrow,
        "arrow dictionary": arrow.set_column(1, "x1", arrow["x1"].dictionary_encode()),
    }


@pytest.mark.parametrize("form", mixed_tables(COLUMNS))
def test_every_container_gives_the_same_design(form):
    design = as_design(mixed_tables(COLUMNS)[form], "X")
    assert_array_equal(design.values, EXPANDED)
    encoder = pickle.loads(pickle.dumps(design.encoder))
    assert encoder.names == ("x0", "x1[b]", "x1[c]", "x2")
    assert encoder.groups == (range(1), range(1, 3), range(3, 4))
    for table in mixed_tables({key: column[2:] for key, column in COLUMNS.items()}).values():
        assert_array_equal(encoder.encode(table, "X"), EXPANDED[2:])


@pytest.mark.parametrize("form", mixed_tables(COLUMNS))
def test_missing_and_unseen_labels_are_named(form):
    for row in (0, 2):
        labels = [None if i == row else label for i, label in enumerate(COLUMNS["x1"])]
        with pytest.raises(ValueError, match=f"'x1' of X has a missing value .* row {row}"):
            as_design(mixed_tables(COLUMNS | {"x1": labels})[form], "X")
    encoder = as_design(pd.DataFrame(COLUMNS), "X").encoder
    with pytest.raises(ValueError, match="'x1' of X has 'z' at row 1, but its levels are 'a', "):
        encoder.encode(mixed_tables(COLUMNS | {"x1": list("azbb")})[form], "X")


@pytest.mark.parametrize("form", containers(np.eye(2)))
def test_numbers_pass_through(form):
    values = np.arange(6.0).reshape(3, 2)
    design = as_design(containers(values)[form], "X")
    assert_array_equal(design.values, values)
    assert design.encoder.names == ("x0", "x1")
    assert np.shares_memory(as_design(values, "X").values, values)


def test_new_columns_are_matched_by_name():
    frame = pd.DataFrame(COLUMNS)
    encoder = as_design(frame, "X").encoder
    assert_array_equal(encoder.encode(frame[["x2", "x0", "x1"]], "X"), EXPANDED)
    with pytest.raises(ValueError, match=r"missing \['x1'\]"):
        encoder.encode(frame[["x2", "x0"]], "X")


def test_a_categorical_type_sets_the_baseline_and_makes_numbers_levels():
    cylinders = pd.Series(pd.Categorical([4, 8, 6], categories=[8, 12, 6, 4]), name="cyl")
    for data in (cylinders, cylinders.to_frame()):
        assert as_design(data, "X").encoder.names == ("cyl[6]", "cyl[4]")
    assert as_design(pa.table({"cyl": pa.array(cylinders)}), "X").values.shape == (3, 2)


def test_without_an_intercept_the_first_factor_keeps_every_level():
    design = as_design([["a", "u"], ["b", "v"]], "X", intercept=False)
    assert design.encoder.names == ("x0[a]", "x0[b]", "x1[v]")
    assert_array_equal(design.values, [[1, 0, 0], [0, 1, 1]])


def test_only_a_declared_ranking_is_an_order():
    labels, order = ["low", "high"], ("low", "mid", "high")
    ranked = pd.Categorical(labels, order, ordered=True)
    for column in (ranked, pl.Series(labels, dtype=pl.Enum(order)), pa.chunked_array([ranked])):
        assert as_factor(column, "y").order == order
    for column in (labels, pd.Categorical(labels), pl.Series(labels, dtype=pl.Categorical)):
        assert as_factor(column, "y").order is None


WORDS = [
    "",
    "a",
    "é",
    "twelve bytes",
    "thirteen byte",
    "a far longer label than a view holds",
    "axb",
    "ayb",
]
TEXT_COLUMNS = {
    "objects": lambda labels: np.array(labels, dtype=object),
    "pandas text": lambda labels: pd.Series(labels, dtype="string"),
    "pandas category": lambda labels: pd.Series(labels, dtype="category"),
    "polars": pl.Series,
    "polars categorical": lambda labels: pl.Series(labels, dtype=pl.Categorical),
    "polars chunks": lambda labels: pl.Series(labels[:50]).append(pl.Series(labels[50:])),
    "arrow chunks": lambda labels: pa.chunked_array([labels[:50], labels[50:]]),
    "arrow large": lambda labels: pa.chunked_array([labels], pa.large_string()),
    "arrow dictionaries": lambda labels: pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in (labels[:50], labels[50:])]
    ),
}


@pytest.mark.parametrize("form", TEXT_COLUMNS)
def test_labels_survive_every_layout_of_text(form):
    labels = np.random.default_rng(0).choice([*WORDS * 50, *map(str, range(600))], 2000).tolist()
    labels[2] = None
    column = TEXT_COLUMNS[form](labels)
    factor = as_factor(column[3:], "y")
    assert factor.levels == tuple(sorted(set(labels[3:])))
    assert [factor.levels[code] for code in factor.codes] == labels[3:]
    with pytest.raises(ValueError, match=r"missing value .* row 1"):
        as_factor(column[1:], "y")


def test_dummies_that_would_fill_the_memory_are_refused():
    column = pd.Series(pd.Categorical.from_codes(np.arange(1_100_000) % 2000, range(2000)))
    with pytest.raises(ValueError, match="1,999 dummies for 1,100,000 rows, but the limit"):
        as_design(column, "X")


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (np.array([[1.5, "a"], [2, "b"]]), TypeError, "'x0' of X holds numbers as text"),
        ([["a"], [1]], TypeError, "mixes labels of types int and str"),
        ([[1], ["a"]], TypeError, "'x0' of X must hold real numbers"),
        ([[np.inf, "a"]], ValueError, "'x0' of X has an infinite value"),
        ([[f"id{i}"] for i in range(MAX_LEVELS + 1)], ValueError, "2,001 levels"),
        (pd.DataFrame({"day": pd.to_datetime(["2020-01-01"])}), TypeError, "'day' of X .* dates"),
        (pd.DataFrame(COLUMNS).iloc[:0], ValueError, "no rows"),
        ([[1, "a"], [2]], ValueError, "not rectangular"),
    ],
)
def test_bad_tables_are_refused(data, error, message):
    with pytest.raises(error, match=message):
        as_design(data, "X")
