"""Requests that would take absurd time or memory are refused at once."""

from itertools import repeat

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import LeaveOneOut, LeavePOut, RepeatedKFold

import occamx as ox

MODELS = [LinearRegression(), Ridge()]


@pytest.mark.parametrize(
    ("rows", "cv", "most"),
    [
        (20_001, LeaveOneOut(), "19,999"),
        (100_000, 5000, "4,000"),
        (200, LeavePOut(50), "100,000"),
        (20, RepeatedKFold(n_repeats=10**9), "100,000"),
        (20, repeat(([0, 1], [2])), "100,000"),
    ],
)
def test_folds(rows, cv, most):
    with pytest.raises(ValueError, match=f"cv can have at most {most} folds"):
        ox.rank(MODELS, np.arange(rows), np.arange(rows), cv=cv)


def test_periods():
    days = np.arange(2000)
    with pytest.raises(ValueError, match="periods of cv must be at most 1,000"):
        ox.rank(MODELS, days, days, time=days, cv=1001)


def test_candidates():
    X, y = np.eye(9), np.arange(9)
    with pytest.raises(ValueError, match="models can have at most 100,000 candidates"):
        ox.rank(MODELS * 50_001, X, y)
    with pytest.raises(ValueError, match="scores can have at most 100,000 candidates"):
        ox.rank_scores(dict.fromkeys(range(100_001), y), {})
    grid = dict.fromkeys(["alpha", "tol", "max_iter", "random_state"], range(10**6))
    with pytest.raises(ValueError, match="param_grid can have at most 100,000 candidates"):
        ox.OccamSearchCV(Ridge(), grid).fit(X, y)


def test_refits():
    X, y = np.eye(9), np.arange(9)
    with pytest.raises(ValueError, match="refits must be at most 10,000"):
        ox.complexity(Ridge().fit(X, y), X, y, measure="dof", refits=10**9)
