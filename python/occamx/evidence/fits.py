"""What a fitted model tells `compare`.

Our own models take part through up to three methods:

`_likelihood() -> Likelihood`
    Required. Call `Sample.of` or `Sample.of_classes` while fitting, and keep its result.
`_evidence() -> Evidence | None`
    Optional. It is called only when the evidence may be used, so it can do real work.
`_predictive(X) -> (mean, variance)`
    Optional, for averaging: one value a row, for a new observation. The variance holds both the
    noise and the uncertainty of the parameters. Classifiers have `classes_` and `predict_proba`
    instead.
"""

from __future__ import annotations

import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamx._types import FloatArray

EXACT_FIT = "exact fit: its residuals are rounding errors, so the simplest such model wins"
PENALISED = "it is penalised, so it has no AIC or BIC: use ox.rank, or refit with no penalty"

_CELLS_PER_BLOCK = 1 << 16


@dataclass(frozen=True, slots=True)
class Sample:
    """A fingerprint of what a likelihood is the probability of."""

    rows: int
    size: float
    """The n of BIC and AICc: weights are frequencies, so it is their sum."""
    target: int
    weights: int | None

    @classmethod
    def of(cls, target: NDArray[Any], weights: FloatArray | None = None) -> Sample:
        """For numbers: a regression's y, or the whole table of a density model.

        Pass the rows as the user gave them: unscaled, and with those of zero weight still there.
        """
        rows = len(target)
        if weights is None or (weights == 1).all():
            return cls(rows, rows, _checksum(target), None)
        return cls(rows, float(weights.sum()), _checksum(target), _checksum(weights))

    @classmethod
    def of_classes(cls, codes: NDArray[np.integer], weights: FloatArray | None = None) -> Sample:
        """For classes coded from 0 up. Which class has which code makes no difference."""
        first_row = np.empty(int(codes.max()) + 1)
        first_row[codes[::-1]] = np.arange(len(codes))[::-1]
        return cls.of(first_row[codes], weights)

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


def gaussian_log_likelihood(rss: float, size: float) -> float:
    """At the best variance, for a residual sum of squares above zero."""
    return -size / 2 * (math.log(2 * math.pi * rss / size) + 1)


def _checksum(values: NDArray[Any], checksum: int = 0) -> int:
    if values.size <= _CELLS_PER_BLOCK or len(values) == 1:
        # Adding zero gives -0.0 the bits of 0.0.
        return zlib.crc32(np.add(values, 0.0, dtype=np.float64, order="C").data, checksum)
    half = len(values) // 2
    return _checksum(values[half:], _checksum(values[:half], checksum))
