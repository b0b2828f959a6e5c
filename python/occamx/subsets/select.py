"""Bayesian model averaging over the subsets of predictors."""

from __future__ import annotations

from typing import Any

import numpy as np

from occamx._convert import check_choice, check_int, check_positive, check_probability
from occamx._runtime import kernel_seed
from occamx._types import Data, FloatArray, IntArray, RandomState
from occamx._warnings import warn
from occamx.subsets.average import SubsetAverage
from occamx.subsets.doubts import check_columns
from occamx.subsets.problem import Problem, check_prior
from occamx.subsets.reduction import Reduction, Rows, read_rows, reduce_rows
from occamx.subsets.summary import average_models
from occamx.subsets.terms import resolve_terms


def select_subsets(
    X: Data,
    y: Data,
    *,
    family: str = "gaussian",
    prior: str | float = "zellner-siow",
    model_prior: Any = "beta-binomial",
    keep: Any = (),
    groups: Any = None,
    heredity: Any = None,
    max_size: int | None = None,
    method: str = "auto",
    tol: float = 1e-9,
    sample_weight: Data = None,
    budget: float | None = None,
    n_top: int = 100,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> SubsetAverage:
    """Which predictors matter: the average over all subsets, each weighted by its probability.

    Every model has an intercept. Columns go by name or by position.

    Args:
        X: Up to 20,000 columns. One that holds labels enters with all of its dummies at once.
        y: Numbers; two labels for the binomial family, of which the later is the success; counts
            for the Poisson.
        family: "gaussian", "binomial" or "poisson".
        prior: On the slopes: "zellner-siow", "hyper-g", "empirical-bayes", "unit-information"
            (g = n), "bric" (g = max(n, p^2)) or a number g; or the weights of "bic" or "aic".
        model_prior: "beta-binomial" (all sizes equally likely), "uniform" (all models), or the
            probability of inclusion: one number, one a column, or a mapping (0.5 for the rest).
        keep: Columns that are in every model.
        groups: Columns that enter together: lists, a mapping of lists, or a label a column.
        heredity: Maps a column to those that it needs. "strong" reads them from names like "a:b".
        max_size: The most terms in a model, kept ones included; a group is one term.
        method: "exact", "sample", or "auto": exact if that fits the budget.
        tol: The most posterior mass that an exact run may skip. 0 visits every model, up to 2^42.
        sample_weight: How many times each row counts.
        budget: The most work, in nominal seconds of one core; it is counted, not timed. By default
            16 for an exact run under "auto", 600 under "exact", and 30 for sampling.
        n_top: How many of the most probable models to list.
        random_state: Seeds the sampler.
        n_jobs: Threads; the result does not depend on it.
        progress: Whether to draw a bar; by default only for long work on a terminal.

    >>> rng = np.random.default_rng(1)
    >>> X = rng.normal(size=(200, 6))
    >>> s = ox.select_subsets(X, X[:, 0] - X[:, 3] + rng.normal(size=200))
    >>> s.median_model, s.exact
    (('x0', 'x3'), True)
    """
    family = check_choice(family, "family", ("gaussian", "binomial", "poisson"))
    settings: dict[str, Any] = {
        "prior": check_prior(prior, family),
        "method": check_choice(method, "method", ("auto", "exact", "sample")),
        "tol": check_probability(tol, "tol"),
        "budget": None if budget is None else check_positive(budget, "budget"),
        "n_top": check_int(n_top, "n_top", minimum=1, maximum=100_000),
        "seed": kernel_seed(random_state),
    }
    rows = read_rows(X, y, sample_weight, family)
    reduction = reduce_rows(rows, n_jobs)
    terms = resolve_terms(
        rows.encoder,
        reduction.constant,
        keep=keep,
        groups=groups,
        heredity=heredity,
        model_prior=model_prior,
        max_size=max_size,
    )
    terms, flags = check_columns(rows, reduction, terms)
    problem = Problem(
        family=family,
        terms=terms,
        encoder=rows.encoder,
        reduction=reduction,
        glm_rows=None if family == "gaussian" else _standardise(rows, reduction, terms.order),
        classes=rows.classes,
        column_flags=tuple(flags),
        **settings,
    )
    result = average_models(problem, n_jobs, progress)
    warn(*result.flags)
    return result


def _standardise(
    rows: Rows, reduction: Reduction, order: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    x, step = np.empty((len(rows.y), len(order)), order="F"), 1024  # short passes let Ctrl-C in
    for start in range(0, len(x), step):
        run = rows.x[start : start + step].take(order, axis=1)
        x[start : start + step] = (run - reduction.means[order]) / reduction.lengths[order]
    return x, rows.y.copy(), rows.weights.copy()
