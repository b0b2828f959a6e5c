"""Priors made wider or narrower, to see how much a verdict owes to them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from occamx._types import FloatArray
from occamx.evidence.priors import quantile_function


class Stretched:
    """A distribution scaled by `factor` about `centre`. One that had a single sign keeps it."""

    def __init__(self, distribution: Any, centre: float, factor: float) -> None:
        self._distribution, self._centre, self._factor = distribution, centre, factor
        lower, upper = map(float, distribution.support())
        self._support = (
            max(self._stretch(lower), 0 if lower >= 0 else -math.inf),
            min(self._stretch(upper), 0 if upper <= 0 else math.inf),
        )
        self._start, end = distribution.cdf(self._unstretch(np.array(self._support)))
        self._mass = end - self._start

    def support(self) -> tuple[float, float]:
        return self._support

    def ppf(self, shares: FloatArray) -> Any:
        original = quantile_function(self._distribution)(self._start + self._mass * shares)
        return self._stretch(original)

    def logpdf(self, values: FloatArray) -> Any:
        logs = self._distribution.logpdf(self._unstretch(values))
        inside = (values >= self._support[0]) & (values <= self._support[1])
        return np.where(inside, logs - math.log(self._factor * self._mass), -np.inf)

    def _stretch(self, values: Any) -> Any:
        return self._centre + self._factor * (values - self._centre)

    def _unstretch(self, values: Any) -> Any:
        return self._centre + (values - self._centre) / self._factor
