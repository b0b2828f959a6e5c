"""Checks the data and the limits, and runs the native search."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from occamx._convert import Table, as_weights, check_int, check_number
from occamx._native import core
from occamx._runtime import ProgressBar, kernel_seed, workers
from occamx._types import Data, FloatArray, IntArray, RandomState
from occamx.evidence.fits import Sample

MAX_ITER = 1000
TOL = 1e-7
N_INIT = 6
MAX_COMPONENTS = 1000
MAX_CELLS = 10**8

COLLAPSED = (
    "collapsed: from every start, a component shrank onto tied values or onto too few rows, or the "
    "columns are collinear"
)

# How the kernels are told that an optional array is absent.
NO_VALUES: FloatArray = np.empty(0)
NO_LABELS: IntArray = np.empty(0, np.int64)

_MAX_CORRELATED_COLUMNS = 500
_MOST_STEPS = 10**7
_MOST_STARTS = 10_000
_WIDEST_RANGE = 1e100


class Fit(NamedTuple):
    weights: FloatArray
    means: FloatArray
    covariances: FloatArray
    """Components by columns by columns; only the variances if the structure is diagonal."""
    log_likelihood: float
    ambiguity: float
    """Minus the sum of the logs of each row's largest posterior: half of what ICL adds to BIC."""
    iterations: int
    converged: bool

    def sorted(self) -> Fit:
        """With the components in the order of their first coordinate."""
        order = self.means[:, 0].argsort(kind="stable")
        return Fit(self.weights[order], self.means[order], self.covariances[order], *self[3:])


@dataclass(frozen=True)
class Problem:
    """A table that is fit for fitting."""

    table: Table
    weights: FloatArray | None
    sample: Sample
    constant_columns: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, sample_weight: Data) -> Self:
        values = table.values
        weights = as_weights(sample_weight, len(values))
        rows = len(values) if weights is None else np.count_nonzero(weights)
        if rows == 1:
            raise ValueError("X has only 1 sample with any weight, and a variance needs two")
        if values.shape[1] == 0:
            raise ValueError("X has no columns")
        ranges = core.mixture.ranges(values, NO_VALUES if weights is None else weights, workers(1))
        extreme = (ranges > _WIDEST_RANGE) | ((ranges > 0) & (ranges < 1 / _WIDEST_RANGE))
        if extreme.any():
            raise ValueError(
                f"column {table.names[extreme.argmax()]!r} of X spans {ranges[extreme][0]:.3g}, "
                "too extreme for its variance to be held in a float: rescale it"
            )
        constant = tuple(table.names[column] for column in np.flatnonzero(ranges == 0))
        return cls(table, weights, Sample.of(values, weights), constant)

    @property
    def dims(self) -> int:
        return len(self.table.names)

    def count_parameters(self, candidate: tuple[str, int]) -> int:
        return core.mixture.count_parameters(candidate, self.dims)


@dataclass(frozen=True)
class Search:
    """The settings that the estimator and the sweep share."""

    max_iter: int
    tol: float
    n_init: int
    random_state: RandomState
    n_jobs: int | None
    progress: bool | None

    def run(
        self,
        problem: Problem,
        candidates: Sequence[tuple[str, int]],
        *,
        icl: bool = False,
        ridge: bool = False,
        labels: IntArray | None = None,
    ) -> list[Fit | None]:
        """A fit for each (three letters, components); None where every start collapsed."""
        _check_size(candidates, problem.dims)
        with ProgressBar("mixtures", self.progress) as bar:
            fits = core.mixture.search(
                problem.table.values,
                NO_VALUES if problem.weights is None else problem.weights,
                list(candidates),
                NO_LABELS if labels is None else labels,
                check_int(self.max_iter, "max_iter", minimum=1, maximum=_MOST_STEPS),
                check_number(self.tol, "tol", minimum=0),
                check_int(self.n_init, "n_init", minimum=1, maximum=_MOST_STARTS),
                kernel_seed(self.random_state),
                icl,
                ridge,
                workers(self.n_jobs, bar),
            )
        fitted = [fit and Fit(*fit) for fit in fits]
        return [fit and fit.sorted() for fit in fitted] if labels is None else fitted


def _check_size(candidates: Sequence[tuple[str, int]], dims: int) -> None:
    widths = [1 if structure[2] == "I" else dims for structure, _ in candidates]
    if max(widths) > _MAX_CORRELATED_COLUMNS:
        raise ValueError(
            f"X has {dims:,} columns, but covariances with correlations allow "
            f"{_MAX_CORRELATED_COLUMNS}: use a diagonal structure such as 'VVI'"
        )
    cells = sum(count * dims * width for (_, count), width in zip(candidates, widths, strict=True))
    if cells > MAX_CELLS:
        raise ValueError(
            f"the covariances would hold {cells:,} numbers, and the limit is {MAX_CELLS:,}: "
            "use fewer components, structures or columns"
        )
