from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from arch.bootstrap import MCS, SPA
from scipy.signal import lfilter

import occamx as ox
from bench.harness import OURS, race

RUNS = 1000


def graded_losses(rows, models):
    return np.random.default_rng(0).normal(size=(rows, models)) + np.linspace(0, 0.25, models)


def arch_set(losses, block_size, seed=0):
    peer = MCS(losses, 0.1, reps=1000, block_size=block_size, method="r", seed=seed)
    peer.compute()
    return peer


def confidence_sets(rows, models, block_size, form):
    losses = graded_losses(rows, models)
    losses = pd.DataFrame(losses).add_prefix("m") if form == "dataframe" else losses
    return {
        OURS: lambda: ox.confidence_set(losses, block_size=block_size),
        "arch MCS": lambda: arch_set(losses, block_size),
    }


SET = "`confidence_set`, {rows:,} x {models} {form}, blocks of {block_size}"
GOAL = {"rows": 2000, "models": 100, "block_size": 1, "form": "array"}
test_confidence_set = race(
    SET,
    {"arch MCS": 20},
    cases=[GOAL, GOAL | {"block_size": 10}, GOAL | {"form": "dataframe"}],
    once=["arch MCS"],
)(confidence_sets)
test_other_sets = race(
    SET,
    {"arch MCS": None},
    cases=[GOAL | {"rows": 250, "models": 7}, GOAL | {"rows": 30_000, "models": 13}],
    once=["arch MCS"],
)(confidence_sets)


@race(
    "`luck`, {rows:,} x {models:,}, blocks of {block_size}",
    {"arch SPA": None},
    cases=[GOAL, {"rows": 250, "models": 3000, "block_size": 10}],
    once=["arch SPA"],
)
def test_luck(rows, models, block_size, **_):
    losses, baseline = graded_losses(rows, models), np.zeros(rows)
    return {
        OURS: lambda: ox.luck(losses, baseline, block_size=block_size),
        "arch SPA": lambda: SPA(baseline, losses, block_size, reps=1000, seed=0).compute(),
    }


@race("`luck`, 10,000 x 10,000 (800 MB of losses)", {}, once=[OURS])
def test_huge_luck():
    losses = np.random.default_rng(0).random((10_000, 10_000))
    return {OURS: lambda: ox.luck(losses, 0.5)}


@pytest.mark.parametrize("block_size", [1, 10])
def test_same_set_as_arch(figure, block_size):
    losses = graded_losses(2000, 100)
    ours = [ox.confidence_set(losses, block_size=block_size, random_state=s) for s in range(4)]
    peers = [set(arch_set(losses, block_size, seed).included) for seed in range(4)]
    between = np.mean([len(set(our.included) ^ peer) for our in ours for peer in peers])
    within = np.mean([len(first ^ second) for first, second in combinations(peers, 2)])
    figure(
        f"`confidence_set`, 2,000 x 100, blocks of {block_size}: disagreements with arch",
        f"{between:.1f} on average; {within:.1f} between arch's own seeds",
        goal="at most 2 more",
        met=between <= within + 2,
    )


def serial(rng):
    return lfilter([1], [1, -0.5], rng.normal(size=(1050, 11)), axis=0)[50:]


def skewed(rng, rows, models):
    """Centred lognormal losses of unequal spread, so that their differences are skewed too."""
    centred = rng.lognormal(size=(rows, models + 1)) - np.exp(0.5)
    return centred * np.geomspace(0.1, 1, models + 1)


NULLS = {
    "500 x 30 normal": (lambda rng: rng.normal(size=(500, 31)), 1),
    "500 x 30 squared errors": (lambda rng: rng.normal(size=(500, 31)) ** 2, 1),
    "500 x 30 zeros and ones": (lambda rng: 1.0 * (rng.random((500, 31)) < 0.15), 1),
    "20 x 10 normal": (lambda rng: rng.normal(size=(20, 11)), 1),
    "30 x 60 normal": (lambda rng: rng.normal(size=(30, 61)), 1),
    "30 x 60 skewed": (lambda rng: skewed(rng, 30, 60), 1),
    "100 x 10 skewed": (lambda rng: skewed(rng, 100, 10), 1),
    "1,000 x 10 AR(0.5), blocks of 32": (serial, 32),
}


def lucky(losses, **options):
    return ox.luck(losses[:, 1:], losses[:, 0], **options).p_value


def any_dropped(losses, **options):
    return ox.confidence_set(losses[:, 1:], **options).p_values.min()


TESTS = {
    "`luck`": (lucky, 0.05, {}),
    "`confidence_set`": (any_dropped, 0.1, {}),
    "The published set, `correct_blocks=False`": (any_dropped, 0.1, {"correct_blocks": False}),
}


@pytest.mark.filterwarnings("ignore::occamx.OccamWarning")
@pytest.mark.parametrize(
    ("name", "null"),
    [(name, null) for name in TESTS for null in NULLS if NULLS[null][1] > 1 or not TESTS[name][2]],
)
def test_level(figure, name, null):
    (p_value, level, options), (draw, block_size) = TESTS[name], NULLS[null]
    rng = np.random.default_rng(0)
    options = options | {"block_size": block_size, "random_state": rng}
    rate = np.mean([p_value(draw(rng), **options) <= level for _ in range(RUNS)])
    allowed = 2.58 * np.sqrt(level * (1 - level) / RUNS)
    goal = {"goal": f"at most {level:.0%} + {allowed:.1%}", "met": rate <= level + allowed}
    what = f"{name}: false alarms in {RUNS:,} runs, {null}"
    figure(what, f"{rate:.1%}", **({} if "correct_blocks" in options else goal))
