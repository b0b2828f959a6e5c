import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
from faiss_imputer import FaissImputer
from sklearn.impute import KNNImputer

import occamx as ox
from bench.harness import OURS, race

IMPUTERS = {
    OURS: lambda: ox.impute.KNNImputer(n_neighbors=5),
    "scikit-learn": lambda: KNNImputer(n_neighbors=5),
    "faiss-imputer": lambda: FaissImputer(n_neighbors=5, donor_policy="available"),
}
PEERS = list(IMPUTERS)[1:]
TITLE = "`KNNImputer`, {rows:,} x {columns}, {rate:.0%} missing"


def gappy(rows, columns, rate):
    rng = np.random.default_rng(0)
    return np.where(rng.random((rows, columns)) < rate, np.nan, rng.normal(size=(rows, columns)))


def shapes(*sizes):
    return [dict(zip(("rows", "columns", "rate"), size, strict=True)) for size in sizes]


def fit_transform(X):
    return {name: lambda make=make: make().fit_transform(X) for name, make in IMPUTERS.items()}


def on_noise(**shape):
    return fit_transform(gappy(**shape))


test_headline = race(
    TITLE, {"scikit-learn": 15, "faiss-imputer": 5}, cases=shapes((10_000, 20, 0.1)), once=PEERS
)(on_noise)
test_small = race(TITLE, dict.fromkeys(PEERS, 3), cases=shapes((500, 10, 0.1)))(on_noise)
test_large = race(
    TITLE,
    dict.fromkeys(PEERS, 3),
    cases=shapes((2000, 500, 0.1), (50_000, 10, 0.01)),
    once=PEERS,
)(on_noise)
# The goal is set against the faster peer. scikit-learn takes minutes here, four times as long.
test_gappy = race(
    TITLE, {"faiss-imputer": 3}, cases=shapes((50_000, 10, 0.4)), once=[OURS, "faiss-imputer"]
)(on_noise)


@race(
    "`KNNImputer.transform`, one row against {rows:,} x {columns}",
    dict.fromkeys(PEERS, 3),
    cases=shapes((500, 10, 0.1), (10_000, 20, 0.1)),
)
def test_one_row(**shape):
    X = gappy(**shape)
    row = X[np.isnan(X).sum(axis=1) == 2][:1]
    fitted = {name: make().fit(X) for name, make in IMPUTERS.items()}
    return {name: lambda each=each: each.transform(row) for name, each in fitted.items()}


FORMS = {
    "array": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": lambda X: pl.DataFrame(X, nan_to_null=True),
    "sorted timestamps in one column": lambda X: np.c_[1.7e9 + 60 * np.arange(len(X)), X[:, 1:]],
    "zeros and ones": lambda X: np.heaviside(X, 0),
}


@race(
    "`KNNImputer`, 3,000 x 13, 20% missing, {form}",
    dict.fromkeys(PEERS),
    cases=[{"form": form} for form in FORMS],
    once=PEERS,
)
def test_forms(form):
    return fit_transform(FORMS[form](gappy(3000, 13, 0.2)))


@race(
    "`choose`, {rows:,} x {columns}, {rate:.0%} missing",
    {},
    cases=shapes((1000, 10, 0.1), (30_000, 10, 0.1)),
)
def test_choose(**shape):
    X = gappy(**shape)
    return {OURS: lambda: ox.impute.choose(X)}


MEMORY_JOB = """
import time, numpy as np, occamx as ox
rng = np.random.default_rng(0)
X = rng.normal(size=(200_000, 20))
X[rng.random(X.shape, dtype=np.float32) < 0.1] = np.nan
imputer, start = ox.impute.KNNImputer(), time.perf_counter()
assert not np.isnan(imputer.fit_transform(X)).any()
print(time.perf_counter() - start, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def test_memory(figure):
    output = subprocess.check_output([sys.executable, "-c", MEMORY_JOB], text=True)
    seconds, kilobytes = map(float, output.split())
    megabytes = kilobytes * 1024 / 1e6
    figure(
        "`KNNImputer`, 200,000 x 20, 10% missing: peak memory of the whole process",
        f"{megabytes:.0f} MB, in {seconds:.0f} s",
        goal="under 300 MB",
        met=megabytes < 300,
    )
