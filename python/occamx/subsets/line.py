"""A fitted linear function of the user's table."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from occamx._native import core
from occamx._types import Data, FloatArray

Encode: TypeAlias = Callable[[Data, str], FloatArray]
"""From a table and its name to a design, as `Encoder.encode`."""


class Line(NamedTuple):
    """level + (x - centre) @ slopes: centring first keeps large offsets from costing digits."""

    centre: FloatArray
    slopes: FloatArray
    level: float
    has_dummies: bool

    def predict(self, X: Data, encode: Encode) -> FloatArray:
        """An array of finite numbers needs no encoding, nor a pass of its own to check it."""
        centre, slopes, level, has_dummies = self
        found = None if has_dummies else core.linear.predict(X, centre, slopes, level, None)
        if found is None:
            x = encode(X, "X")
            found = core.linear.predict(x, centre, slopes, level, None)
        return np.asarray(level + (x - centre) @ slopes) if found is None else found
