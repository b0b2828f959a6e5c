"""From the kernels' sums, in their order and units, to a result in the user's."""

from __future__ import annotations

from typing import Any

import numpy as np

from occamx._types import FloatArray, IntArray
from occamx.subsets.average import SubsetAverage, Substitutes
from occamx.subsets.doubts import EXACT_FIT, SATURATED
from occamx.subsets.predictor import Pairs, Predictor
from occamx.subsets.problem import TARGET_ERROR, Problem
from occamx.subsets.reduction import triangle
from occamx.subsets.terms import Terms

_SUBSTITUTE_CORRELATION = -0.3
_LEAST_DOUBT = 0.05


def average_models(problem: Problem, n_jobs: int | None, progress: bool | None) -> SubsetAverage:
    sums, exact = problem.solve(n_jobs, progress)
    terms, mass = problem.terms, sums["mass"]
    later, earlier = np.divmod(sums["pair_keys"], len(sums["mean"]))
    together = Pairs(later, earlier, sums["together"] / mass)
    shares = together.diagonal(len(sums["mean"]))[terms.starts[:-1]].clip(0, 1)
    errors = (
        np.full(len(shares), _proven_error(problem, sums["skipped"])) if exact else sums["errors"]
    )
    predictor = Predictor.of(problem, sums, Pairs(later, earlier, sums["products"] / mass))
    coef, coef_sd, intercept = predictor.coefficients()
    return SubsetAverage(
        features=terms.features,
        inclusion=terms.by_feature(shares if exact else sums["inclusion"], kept=1),
        inclusion_error=terms.by_feature(errors, kept=0),
        coef_names=problem.encoder.names,
        coef=coef,
        coef_sd=coef_sd,
        intercept=intercept,
        size_distribution=np.concatenate([np.zeros(terms.kept_count), sums["by_count"] / mass]),
        substitutes=_substitutes(terms, shares, together),
        exact=exact,
        error=float(errors.max(initial=0)),
        converged=sums["converged"],
        n_models=int(sums["models"]),
        flags=(
            *problem.column_flags,
            *_flags(problem, sums, exact, errors),
            *_overdispersion(problem, predictor),
        ),
        _problem=problem,
        _predictor=predictor,
    )


def _proven_error(problem: Problem, skipped: float) -> float:
    """A bound below the rounding of the sums would promise too much."""
    rounding = 1e-14 * max(problem.reduction.rows, 100)
    return max(skipped, min(rounding, problem.tol)) if skipped else 0.0


def _substitutes(terms: Terms, shares: FloatArray, together: Pairs) -> tuple[Substitutes, ...]:
    doubtful = np.flatnonzero(np.minimum(shares, 1 - shares) >= _LEAST_DOUBT)
    chances = shares[doubtful]
    both = together.block(terms.starts[doubtful])
    spread = np.sqrt(chances * (1 - chances))
    correlation = (both - np.outer(chances, chances)) / np.outer(spread, spread)
    pairs = [
        Substitutes(
            features=(terms.label(doubtful[i]), terms.label(doubtful[j])),
            either=min(float(chances[i] + chances[j] - both[i, j]), 1.0),
            both=float(both[i, j]),
            correlation=float(correlation[i, j]),
        )
        for i, j in zip(*np.nonzero(np.triu(correlation < _SUBSTITUTE_CORRELATION)), strict=True)
    ]
    return tuple(sorted(pairs, key=lambda pair: pair.correlation))


def _flags(problem: Problem, sums: dict[str, Any], exact: bool, errors: FloatArray) -> list[str]:
    flags = []
    if not sums["converged"] and exact:
        flags.append(
            f"the budget ended with a proven error of {sums['skipped']:.2g}, above "
            f"tol={problem.tol:g}; raise budget or tol"
        )
    elif not sums["converged"]:
        flags.append(
            f"the budget ended before the chains converged: the largest Monte Carlo error is "
            f"{errors.max(initial=0):.2g} (the target is {TARGET_ERROR}); raise budget"
            + _advice_on_size(problem, sums)
        )
    if (separated := sums["separated"] / sums["mass"]) > 1e-6:
        flags.append(
            f"models with {100 * separated:.3g}% of the probability separate the outcomes, so "
            "some of their coefficients are infinite; for those, coef and coef_sd mean nothing"
        )
    top = sums["top"]
    best = top["columns"][: top["starts"][1]]
    if problem.family == "gaussian" and _is_exact(problem, best, exact):
        flags.append(EXACT_FIT)
    elif len(problem.terms.order) > problem.reduction.max_columns <= len(best):
        flags.append(SATURATED)
    return flags


def _advice_on_size(problem: Problem, sums: dict[str, Any]) -> str:
    """A prior that is even over sizes lets a wide table fill its models with noise."""
    terms = problem.terms
    if len(terms.order) <= problem.reduction.rows or not isinstance(terms.model_prior, str):
        return ""
    size = np.arange(len(sums["by_count"])) @ sums["by_count"] / sums["mass"]
    return (
        f". The models hold {size:.0f} terms on average; if few should matter, say how few, as "
        f"with model_prior=5/{len(terms.free)}"
    )


def _overdispersion(problem: Problem, predictor: Predictor) -> list[str]:
    if problem.family != "poisson" or problem.glm_rows is None or problem.reduction.rows < 30:
        return []
    x, y, weights = problem.glm_rows
    fitted = np.exp(np.clip(x @ predictor.mean[:-1] + predictor.mean[-1], -300, 300))
    # Half a count keeps one event at a tiny mean from deciding the matter.
    ratio = np.average(
        (y - fitted) ** 2 / (fitted + 0.5), weights=weights if weights.size else None
    )
    if ratio <= 2:
        return []
    return [
        f"the counts are overdispersed, with {ratio:.2g} times the Poisson variance, so the "
        "evidence for every predictor is overstated"
    ]


def _is_exact(problem: Problem, columns: IntArray, exact: bool) -> bool:
    unexplained = 2 * problem.least_unexplained(exact=exact)
    matrix = problem.reduction.columns(problem.terms.order[columns])
    return bool(triangle(matrix)[-1, -1] ** 2 <= unexplained)
