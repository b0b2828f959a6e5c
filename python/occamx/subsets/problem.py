"""One question about subsets, ready for the kernels, and the choice of a method to answer it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamx._convert import check_choice, check_positive
from occamx._convert.design import Encoder
from occamx._native import core
from occamx._runtime import ProgressBar, workers
from occamx._types import FloatArray
from occamx.subsets.reduction import GRAM_PRECISION, Reduction, gram_matrix
from occamx.subsets.terms import Terms

PRIORS = (
    "zellner-siow",
    "hyper-g",
    "empirical-bayes",
    "unit-information",
    "bric",
    "bic",
    "aic",
)
TARGET_ERROR = 0.0015
_MOST_VISITED = 2**42
_MOST_TREE_COLUMNS = 100
_BUDGETS = {"auto": 16.0, "exact": 600.0, "sample": 30.0}
_LONGEST_ENUMERATION = 50_000.0  # about what the tree takes for the most models
_WORK_PER_SECOND = 1e9
_MODELS_FOR_PREDICTION = 4096
_EMPTY = np.empty(0)


def check_prior(prior: Any, family: str) -> str | float:
    if not isinstance(prior, str):
        return check_positive(prior, "prior")
    if prior == "laplace" and family != "gaussian":
        return "unit-information"
    return check_choice(prior, "prior", PRIORS)


@dataclass(frozen=True)
class Problem:
    """All that is needed to answer again under another prior. It shares nothing with the input."""

    family: str
    prior: str | float
    terms: Terms
    encoder: Encoder
    reduction: Reduction
    glm_rows: tuple[FloatArray, FloatArray, FloatArray] | None
    """The standardised columns in the kernels' order, the target and the weights."""
    classes: tuple[object, ...] | None
    method: str
    tol: float
    budget: float | None
    n_top: int
    seed: int
    column_flags: tuple[str, ...]

    @property
    def uses_tree(self) -> bool:
        return self.family == "gaussian" and len(self.terms.order) <= _MOST_TREE_COLUMNS

    def least_unexplained(self, *, exact: bool) -> float:
        return self.reduction.least_unexplained if exact and self.uses_tree else GRAM_PRECISION

    def slope_prior(self) -> tuple[str, float]:
        """The kernels' name for the prior, and g if that is fixed."""
        if not isinstance(self.prior, str):
            return "fixed", self.prior
        rows = self.reduction.rows
        fixed = {"unit-information": rows, "bric": max(rows, len(self.terms.order) ** 2)}
        return ("fixed", fixed[self.prior]) if self.prior in fixed else (self.prior, 0.0)

    def solve(self, n_jobs: int | None, progress: bool | None) -> tuple[dict[str, Any], bool]:
        """The kernel's sums, and whether they are exact rather than sampled."""
        space = self.terms.space(self.reduction.max_columns)
        if self.method == "exact":
            self._refuse_if_hopeless(space)
        reduced = self.reduction.columns(self.terms.order)
        gram = gram_matrix(reduced)
        if self.method != "sample":
            with ProgressBar("summing models", progress) as bar:
                regression = self._regression(reduced, gram, exact=True)
                if sums := self._sum(regression, space, workers(n_jobs, bar)):
                    return sums, True
            if self.method == "exact":
                raise self._hopeless(space, "would prove nothing useful within its budget")
        with ProgressBar("sampling models", progress) as bar:
            regression = self._regression(reduced, gram, exact=False)
            sums = core.subsets.sample(
                regression,
                space,
                self._leaders,
                self._work("sample"),
                TARGET_ERROR,
                self.seed,
                workers(n_jobs, bar),
            )
        return sums, False

    @property
    def _leaders(self) -> int:
        return self.n_top if self.glm_rows is None else max(self.n_top, _MODELS_FOR_PREDICTION)

    def _work(self, method: str) -> float:
        return _WORK_PER_SECOND * (_BUDGETS[method] if self.budget is None else self.budget)

    def _regression(
        self, reduced: FloatArray, gram: FloatArray, *, exact: bool
    ) -> core.subsets.Regression:
        prior, g = self.slope_prior()
        x, y, weights = self.glm_rows or (reduced, _EMPTY, _EMPTY)
        floor = self.least_unexplained(exact=exact)
        return core.subsets.Regression(
            self.family, prior, self.reduction.rows, g, gram, floor, x, y, weights
        )

    def _sum(
        self, regression: core.subsets.Regression, space: core.subsets.Space, handle: core.Workers
    ) -> dict[str, Any] | None:
        unlimited = self.method == "exact" and self.tol == 0
        work = math.inf if unlimited else self._work(self.method)
        if self.uses_tree:
            return core.subsets.search(
                regression, space, self._leaders, work, self.tol, self.method == "auto", handle
            )
        if space.count() > _MOST_VISITED:
            return None
        work = _WORK_PER_SECOND * _LONGEST_ENUMERATION if unlimited else work
        return core.subsets.enumerate(regression, space, self._leaders, work, handle)

    def _refuse_if_hopeless(self, space: core.subsets.Space) -> None:
        if space.count() > _MOST_VISITED and (self.tol == 0 or not self.uses_tree):
            raise self._hopeless(space, "can visit at most 2^42 = 4.4e+12 models")

    def _hopeless(self, space: core.subsets.Space, reason: str) -> ValueError:
        count, terms = space.count(), len(self.terms.free)
        size = f"{count:.3g}" if math.isfinite(count) else "over 1e+308"
        if math.isclose(math.log2(count), terms):
            size = f"2^{terms} = {size}"
        others = "a smaller max_size" + ", or a larger tol" * self.uses_tree
        return ValueError(
            f"there are {size} models, and method='exact' {reason}: "
            f"use method='sample', or else {others}"
        )
