"""What a fitted model tells `compare`.

Our own models take part through up to three methods:

`_likelihood() -> Likelihood`
    Required. Call `Sample.of` or `Sample.of_classes` while fitting, and keep its result.
`_evidence() -> Evidence | None`
    Optional. It is called only when the evidence may be used, so it can do real work.
`_predictive(X) -> (mean, variance)`
    Optional, for averaging: one value a row, for a new observation. The variance holds both the
    noise and the uncertainty of the parameters. Classifiers have `classes_` and `predict_proba`
    instead. A model whose `_needs_offset` is true is also passed `offset=`.
"""

from __future__ import annotations

import math
import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamx._native import core
from occamx._types import FloatArray

EXACT_FIT = "exact fit: its residuals are rounding errors, so the simplest such model wins"
PENALISED = "it is penalised, so it has no AIC or BIC: use ox.rank, or refit with no penalty"


@dataclass(frozen=True, slots=True)
class Sample:
    """A fingerprint of what a likelihood is the probability of."""

    rows: int
    size: float
    """The n of BIC and AICc: weights are frequencies, so it is their sum."""
    target: int
    weights: int | None
    dropped: int | None = None
    """Which rows were left out for missing values, where the fit says that some were."""
    labelled: int | None = None
    """The target by row label, in any order, where the fit kept labels."""

    @classmethod
    def of(cls, target: NDArray[Any], weights: FloatArray | None = None) -> Sample:
        """For numbers: a regression's y, or the whole table of a density model.

        Pass the rows as the user gave them: unscaled, and with those of zero weight still there.
        """
        return cls._weighted(len(target), _checksum(target), weights)

    @classmethod
    def of_classes(cls, codes: NDArray[np.integer], weights: FloatArray | None = None) -> Sample:
        """For classes coded from 0 up. Which class has which code makes no difference."""
        n_codes = int(codes.max()) + 1
        head = codes[:1024]
        if len(np.unique(head)) < n_codes:
            head = codes
        first_row = np.full(n_codes, len(head))
        first_row[head[::-1]] = np.arange(len(head))[::-1]
        ranks = (
            first_row.argsort().argsort().astype(np.min_scalar_type((first_row < len(head)).sum()))
        )
        return cls._weighted(len(codes), zlib.crc32(ranks.take(codes).data), weights)

    @classmethod
    def of_tally(cls, counts: FloatArray, total: int) -> Sample:
        """Neither the order of the categories nor an empty one changes the data."""
        return cls(total, total, core.evidence.checksum(counts[:, np.newaxis], False), None)

    @classmethod
    def _weighted(cls, rows: int, target: int, weights: FloatArray | None) -> Sample:
        if weights is None or (weights == 1).all():
            return cls(rows, rows, target, None)
        return cls(rows, float(weights.sum()), target, _checksum(weights))

    def has_target_of(self, other: Sample) -> bool:
        return self.target == other.target or (
            self.labelled is not None and self.labelled == other.labelled
        )

    def check_frequencies(self) -> None:
        """Refuse weights that were normalised, and so no longer say how much data there is."""
        if self.weights is not None and self.size < 1.001:
            raise ValueError(
                f"sample_weight sums to {self.size:.3g}, but weights are frequencies: scale them "
                "to sum to the number of observations"
            )


@dataclass(frozen=True, slots=True)
class Likelihood:
    """A fit's log-likelihood, with every constant, and what is needed to score it."""

    value: float
    """+inf for an exact fit."""
    n_parameters: int
    """Every estimated parameter, a variance too; collinear columns count once."""
    sample: Sample
    discrete: bool
    """Whether it is a probability, as of classes or counts, rather than a density."""
    penalised: bool = False
    """A penalised fit is not at the maximum, so it has no AIC or BIC."""
    degenerate: bool = False
    """A degenerate fit, such as a collapsed mixture, cannot win."""
    flags: tuple[str, ...] = ()

    def flagged(self, flag: str) -> Likelihood:
        return replace(self, flags=(*self.flags, flag))


def gaussian_log_likelihood(rss: float, size: float) -> float:
    """At the best variance, for a residual sum of squares above zero."""
    return -size / 2 * (math.log(2 * math.pi * rss / size) + 1)


def _checksum(values: NDArray[Any]) -> int:
    table = np.asarray(values, np.float64).reshape(len(values), math.prod(values.shape[1:]))
    return core.evidence.checksum(table, True)
