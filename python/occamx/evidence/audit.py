"""Checks whether another library's linear fit is the best for its design."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from occamx._types import FloatArray
from occamx.evidence.designs import EPSILON

NEGLIGIBLE_SHORTFALL = 0.01


def short_of_maximum(shortfall: float) -> str:
    """The flag of a fit that is scored as it stands, below what its model could reach."""
    gap = f"about {shortfall:.2g}" if math.isfinite(shortfall) else "far"
    return (
        f"not at its maximum: its solver left the log-likelihood {gap} too low; refit it with "
        "standardised columns or a tighter tolerance"
    )


@dataclass(frozen=True)
class Residuals:
    """What the residuals of a supposed least-squares fit reveal."""

    exact: bool
    """The best fit leaves only rounding."""
    shortfall: float
    """The log-likelihood that the best fit would gain; 0 if rounding explains it."""

    @classmethod
    def audit(
        cls,
        whitened: FloatArray,
        residuals: FloatArray,
        magnitudes: FloatArray,
        weights: FloatArray,
        epsilon: float = EPSILON,
    ) -> Residuals:
        """`magnitudes` are, row by row, the total size of the terms that sum to the residual."""
        removable = (weights * residuals) @ whitened
        least = float(weights @ np.square(residuals - whitened @ removable))
        size = math.sqrt(weights @ np.square(magnitudes))
        exact = math.sqrt(least) <= 4 * epsilon * size
        # A solver's own error grows with the condition of the design.
        if np.linalg.norm(removable) <= (math.sqrt(epsilon) if exact else 16 * epsilon) * size:
            return cls(exact, 0.0)
        if exact:
            return cls(False, math.inf)
        return cls(False, float(weights.sum()) / 2 * math.log1p(removable @ removable / least))
