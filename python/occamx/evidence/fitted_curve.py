"""A user's curve, evaluated for many sets of parameters, and its posterior."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from occamx._convert import as_frame, as_numbers, as_table, as_vector, check_probability
from occamx._types import Data, FloatArray
from occamx.evidence.averaging import overflowed
from occamx.evidence.calls import portable
from occamx.evidence.result import Evidence

_CELLS_PER_BLOCK = 1 << 16
_MAX_BAND_POINTS = 20_000  # it holds every draw at every point


@dataclass(frozen=True)
class Curve:
    """f(x, *parameters), as for scipy.optimize.curve_fit."""

    function: Callable[..., Any]
    broadcasts: bool = False
    """Whether it may be given columns of parameters, which saves a call for each row."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Curve, (portable(self.function), self.broadcasts)

    def probe(self, x: Data, rows: FloatArray) -> Self:
        """The same curve, set to broadcast if that gives the same values on these rows."""
        fast = replace(self, broadcasts=True)
        try:
            with np.errstate(all="ignore"):
                expected, found = self(x, rows), fast(x, rows)
                same = np.allclose(expected, found, rtol=1e-12, atol=0, equal_nan=True)
        except Exception:  # any fault of the function's own comes up again, with its point
            return self
        return fast if same and found.shape == expected.shape else self

    def __call__(self, x: Data, rows: FloatArray) -> FloatArray:
        """A row of values for each row of parameters; a constant curve may give one column."""
        if self.broadcasts:
            values = np.asarray(self.function(x, *rows.T[:, :, np.newaxis]))
        else:
            values = np.array([self.function(x, *row) for row in rows])
        if values.dtype.kind not in "fiub":
            raise TypeError(f"the curve must return real numbers, but returned {values.dtype}")
        return values.reshape(len(rows), -1)

    def blocks(self, x: Data, rows: FloatArray, width: int) -> Iterator[FloatArray]:
        """The values for a few rows at a time, each of `width` columns."""
        step = max(1, _CELLS_PER_BLOCK // width)
        for start in range(0, len(rows), step):
            values = self(x, rows[start : start + step])
            if values.shape[1] not in (1, width):
                raise ValueError(f"the curve gave {values.shape[1]} values for {width} points")
            yield np.broadcast_to(values, (len(values), width))


@dataclass(frozen=True, eq=False)
class FittedCurve:
    """One model of `compare_curves`."""

    evidence: Evidence
    parameters: dict[str, float]
    """At the posterior mode; with `sigma`, if that had a prior."""
    _curve: Curve
    _draws: FloatArray
    _noise_variance: float
    _axis: int

    def __repr__(self) -> str:
        return f"FittedCurve({', '.join(f'{k}={v:.6g}' for k, v in self.parameters.items())})"

    def predict(self, x: Data) -> FloatArray:
        """The posterior mean of the curve."""
        return self._predictive(x)[0]

    def band(self, x: Data, level: float = 0.95) -> tuple[FloatArray, FloatArray]:
        """The ends of the curve's central posterior interval at each x, without the noise."""
        level = check_probability(level, "level", strict=True)
        x, shares = as_predictors([x] if np.isscalar(x) else x), [0.5 - level / 2, 0.5 + level / 2]
        if self._width(x) > _MAX_BAND_POINTS:
            raise ValueError(f"x must have at most {_MAX_BAND_POINTS:,} points for a band")
        values = np.concatenate([block.T for block in self._blocks(x)], axis=1)
        # Interpolation would turn an overflow into NaN. Parts of the table keep Ctrl-C quick.
        parts = np.array_split(values, 1 + values.size // (16 * _CELLS_PER_BLOCK))
        lower, upper = np.hstack([np.quantile(p, shares, axis=1, method="nearest") for p in parts])
        return lower, upper

    def _predictive(self, x: Data) -> tuple[FloatArray, FloatArray]:
        origin = total = squares = np.zeros(())
        with np.errstate(over="ignore", invalid="ignore"):
            for values in self._blocks(x):
                if not origin.ndim:  # so that an offset costs no digits
                    origin = np.where(np.isfinite(values[0]), values[0], 0)
                total = total + (values - origin).sum(axis=0)
                squares = squares + ((values - origin) ** 2).sum(axis=0)
            shift = total / len(self._draws)
            variance = squares / len(self._draws) - shift**2 + self._noise_variance
        return origin + shift, overflowed(variance, shift)

    def _blocks(self, x: Data) -> Iterator[FloatArray]:
        x = as_predictors([x] if np.isscalar(x) else x)
        return self._curve.blocks(x, self._draws, self._width(x))

    def _width(self, x: Any) -> int:
        return len(x) if len(x.shape) == 1 else int(x.shape[self._axis])


def as_predictors(x: Data) -> Any:
    """A read-only copy in float64. A dataframe of several columns stays one, for use by name."""
    values = as_numbers(x, "x") if as_frame(x) is None else as_table(x, "x").values
    if values.ndim == 2 and values.shape[1] > 1:
        if as_frame(x) is not None:
            return x
        values = as_table(values, "x").values.copy()
    elif not len(values := as_vector(values, "x").copy()):
        raise ValueError("x has no rows")
    values.flags.writeable = False
    return values
