import numba
import numpy as np
import pandas as pd

import occamx as ox
from bench.harness import OURS, race


@numba.njit
def numba_diff(x, out):
    balance = 0
    for i in range(len(x)):
        balance += 2 * x[i] - 1
        out[i] = abs(balance)
    return out


@numba.njit(error_model="numpy")
def numba_ratio(x, out):
    ones = 0
    for i in range(len(x)):
        ones += x[i]
        out[i] = ones / (i + 1 - ones)
    return out


# numpy allocates the outputs: it asks for huge pages, which makes large loops four times faster.
LOOPS = {
    "running_diff": lambda x: numba_diff(x, np.empty(len(x), np.int64)),
    "running_ratio": lambda x: numba_ratio(x, np.empty(len(x))),
}


def tosses(shape):
    return np.random.default_rng(0).integers(0, 2, shape, dtype=bool)


def running(name, size):
    x, ours = tosses(size), getattr(ox.streams, name)
    return {
        OURS: lambda: ours(x),
        "numba loop": lambda: LOOPS[name](x),
        "`np.full` of the output": lambda: np.full(size, 1.5),
    }


test_running = race(
    "`{name}`, {size:,} bools",
    {"numba loop": 2},
    cases=[{"name": name, "size": size} for name in LOOPS for size in (20_000, 130_000, 10**6)],
)(running)

test_running_large = race(
    "`{name}`, {size:,} bools",
    {"numba loop": 2, "`np.full` of the output": 1},
    cases=[{"name": name, "size": 5 * 10**7} for name in LOOPS],
)(running)

FORMS = {
    "1,500 bools": (lambda: tosses(1500), 0),
    "3e6 int64": (lambda: tosses(3 * 10**6).astype(np.int64), 0),
    "3e6 float32": (lambda: tosses(3 * 10**6).astype(np.float32), 0),
    "3e6 bools, strided": (lambda: tosses(6 * 10**6)[::2], 0),
    "a pandas Series of 3e6": (lambda: pd.Series(tosses(3 * 10**6)), 0),
    "1e6 x 3, axis 0": (lambda: tosses((10**6, 3)), 0),
    "1e6 x 3, axis 1": (lambda: tosses((10**6, 3)), 1),
    "2,000 x 1,500, axis 0": (lambda: tosses((2000, 1500)), 0),
    "2,000 x 1,500, Fortran, axis 0": (lambda: np.asfortranarray(tosses((2000, 1500))), 0),
}


@race("`running_diff`, {form}", {"numpy cumsum": None}, cases=[{"form": form} for form in FORMS])
def test_forms(form):
    make, axis = FORMS[form]
    x = make()

    def with_numpy():
        balance = np.cumsum(2 * np.asarray(x, np.int8) - 1, axis=axis, dtype=np.int64)
        return np.abs(balance, out=balance)

    return {OURS: lambda: ox.streams.running_diff(x, axis=axis), "numpy cumsum": with_numpy}


@race(
    "`simulate`, {repeats:,} x {trials:,}, p = {p}",
    {"numpy cumsum": 10},
    cases=[{"repeats": 50, "trials": 50_000, "p": 0.5}, {"repeats": 7000, "trials": 900, "p": 0.3}],
)
def test_simulate(repeats, trials, p):
    rng = np.random.default_rng(0)

    def with_numpy():
        shape = repeats, trials
        x = rng.integers(0, 2, shape, dtype=bool) if p == 0.5 else rng.random(shape, "f4") < p
        ones = np.cumsum(x, axis=1, dtype=np.int32)
        zeros = np.arange(1, trials + 1, dtype=np.int32) - ones
        diff, finite = np.abs(ones - zeros), zeros > 0
        ratio = np.divide(ones, zeros, out=np.zeros(shape), where=finite)
        return diff.mean(0), diff.std(0), ratio.mean(0, where=finite), ratio.std(0, where=finite)

    return {OURS: lambda: ox.streams.simulate(trials, repeats, p=p), "numpy cumsum": with_numpy}
