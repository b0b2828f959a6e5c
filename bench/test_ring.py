import numba
import numpy as np
import pandas as pd
import polars as pl

import occamx as ox
from bench.harness import OURS, race


@numba.njit
def ring_loop(x, out):
    """One pass; each gap is filled from its two ends."""
    n, left = len(x), -1
    while np.isnan(x[left]):
        left -= 1
    i = 0
    while i < n:
        if not np.isnan(x[i]):
            out[i] = x[i]
            left = i
            i += 1
            continue
        right = i + 1
        while np.isnan(x[right if right < n else right - n]):
            right += 1
        earlier, later = x[left], x[right if right < n else right - n]
        for j in range(i, min(right, n)):
            out[j] = earlier if j - left <= right - j else later
        i = right
    return out


def numba_ring(x):
    return ring_loop(x, np.empty(len(x), x.dtype))  # numpy's allocation gets huge pages


def gappy(shape, rate):
    rng = np.random.default_rng(0)
    return np.where(rng.random(shape) < rate, np.nan, rng.random(shape))


def vector(size, rate):
    x = gappy(size, rate)
    assert np.array_equal(numba_ring(x), ox.impute.ring(x))
    in_polars, in_pandas = pl.Series(x, nan_to_null=True), pd.Series(x)
    return {
        OURS: lambda: ox.impute.ring(x),
        "numba loop": lambda: numba_ring(x),
        "polars": lambda: in_polars.interpolate("nearest"),
        "pandas": lambda: in_pandas.interpolate("nearest"),
    }


test_few_missing, test_many_missing = (
    race(
        "`ring`, {size:,} values, {rate:.0%} missing",
        {"numba loop": goal, "polars": None, "pandas": None},
        cases=[{"size": size, "rate": rate} for size in (10**5, 10**7)],
    )(vector)
    for rate, goal in ((0.01, 2), (0.3, 3))
)

FORMS = {
    "700,000 values, 80% missing": (lambda: gappy(700_000, 0.8), {}),
    "700,000 float32, 10% missing": (lambda: gappy(700_000, 0.1).astype("f4"), {}),
    "700,000 values, 10% missing, k = 4": (lambda: gappy(700_000, 0.1), {"k": 4}),
    "60,000 x 12, 10% missing": (lambda: gappy((60_000, 12), 0.1), {}),
    "the same, Fortran order": (lambda: np.asfortranarray(gappy((60_000, 12), 0.1)), {}),
    "the same, pandas": (lambda: pd.DataFrame(gappy((60_000, 12), 0.1)), {}),
    "the same, polars": (lambda: pl.DataFrame(gappy((60_000, 12), 0.1), nan_to_null=True), {}),
    "600 x 1,200, 10% missing": (lambda: gappy((600, 1200), 0.1), {}),
}


@race("`ring`, {form}", {"numba loop, k = 1": None}, cases=[{"form": form} for form in FORMS])
def test_forms(form):
    make, options = FORMS[form]
    x = make()
    return {
        OURS: lambda: ox.impute.ring(x, **options),
        "numba loop, k = 1": lambda: [numba_ring(each) for each in np.atleast_2d(np.asarray(x).T)],
    }
