import numpy as np

import occamx as ox
from bench.harness import OURS, race

TITLE = "`simulate_survival`, {n:,} x {rounds}, KIND errors, {trials:,} trials"


def summary(alive):
    return alive.mean(axis=0), alive.std(axis=0), (alive > 0).mean(axis=0)


@race(
    TITLE.replace("KIND", "equal"),
    {"numpy chain of binomials": 10},
    cases=[
        {"n": 3141, "rounds": 27, "trials": 10**5},
        {"n": 50_000, "rounds": 40, "trials": 30_000},
    ],
)
def test_equal(n, rounds, trials):
    rng = np.random.default_rng(0)

    def with_numpy():
        alive, rows = np.full(trials, n), []
        for _ in range(rounds):
            alive = rng.binomial(alive, 0.75)
            rows.append(summary(alive))
        return rows

    return {
        OURS: lambda: ox.pac.simulate_survival(n, rounds, 0.25, trials=trials),
        "numpy chain of binomials": with_numpy,
    }


@race(
    TITLE.replace("KIND", "unequal"),
    {"numpy float32 lifetimes": 10},
    cases=[{"n": 3141, "rounds": 27, "trials": 2000}, {"n": 20_000, "rounds": 60, "trials": 500}],
)
def test_unequal(n, rounds, trials):
    rng = np.random.default_rng(0)
    errors = rng.uniform(0.15, 0.35, n)

    def with_numpy():
        life = rng.standard_exponential((trials, n), np.float32)
        life *= (-1 / np.log1p(-errors)).astype(np.float32)
        last = np.minimum(life, rounds, out=life).astype(np.int64)
        last += np.arange(trials)[:, None] * (rounds + 1)
        ending = np.bincount(last.ravel(), minlength=trials * (rounds + 1)).reshape(trials, -1)
        return summary(ending[:, ::-1].cumsum(axis=1))

    return {
        OURS: lambda: ox.pac.simulate_survival(n, rounds, errors, trials=trials),
        "numpy float32 lifetimes": with_numpy,
    }
