"""The mode and curvature of a function that is known only by its values."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from occamx._types import FloatArray

Objective = Callable[[FloatArray], FloatArray]
"""From rows of points to their values, which may be -inf."""

_MAX_STEPS = 200
_MAX_RETREATS = 12
_STEP_LENGTHS = np.array([*4.0 ** np.arange(-9, 0), 0.5, 1, 2, *4.0 ** np.arange(1, 8)])
_STRIDES = np.array([0.03, 0.15, 0.4, 0.7, 1])


@dataclass(frozen=True)
class Peak:
    point: FloatArray
    height: float
    axes: FloatArray
    """Columns along which the function falls like a standard normal's log, if it is `round`."""
    round: bool
    """Whether the search ended where the function curves down in every direction."""

    @property
    def log_mass(self) -> float:
        """Laplace's approximation to the log of the integral of exp(function)."""
        log_volume = np.linalg.slogdet(self.axes * math.sqrt(2 * math.pi)).logabsdet
        return self.height + float(log_volume)

    @cached_property
    def whitener(self) -> FloatArray:
        """Rows times this are in units of the peak's width."""
        return np.linalg.pinv(self.axes, rcond=0).T.astype(np.float64)

    def squared_lengths(self, steps: FloatArray) -> FloatArray:
        """Of rows, in units of the peak's width."""
        white = steps @ self.whitener
        squares: FloatArray = np.vecdot(white, white)
        return squares


def climb(
    objective: Objective,
    point: FloatArray,
    axes: FloatArray,
    *,
    units: FloatArray | float = 1.0,
    max_calls: float = math.inf,
) -> Peak:
    """Newton's method by central differences, with two batches of calls a step.

    Differences are taken along axes that each step fits to the curvature, so neither scales nor
    correlations matter. `axes` is a first guess; none grows much beyond ten `units`.
    """
    height, retreats = float(objective(point[np.newaxis])[0]), 0
    stencil = _stencil(len(point))
    steps = min(_MAX_STEPS, (max_calls - 1) / (len(stencil) + len(_STEP_LENGTHS)))
    for _ in range(int(steps)):
        spacing = max(0.01, 1e-5 * math.sqrt(abs(height)))  # wide enough to rise above rounding
        rises = objective(point + spacing * stencil @ axes.T) - height
        if not (np.abs(rises) < 1e200).all():
            if (retreats := retreats + 1) > _MAX_RETREATS:
                break
            axes = axes / 10
            continue
        slope, curvature = _derivatives(rises, len(point), spacing)
        bends, directions = np.linalg.eigh(curvature)
        turn = _whitener(bends, directions, (axes.T / units).T)
        trials = point + np.outer(_STEP_LENGTHS, axes @ turn @ (slope @ turn))
        heights = objective(trials)
        gain = heights.max() - height
        if gain > 0:
            point, height = trials[heights.argmax()], float(heights.max())
        lengths = np.linalg.svd(turn, compute_uv=False)
        if gain < 1e-9 + 1e-14 * abs(height) and 0.5 < lengths.min() <= lengths.max() < 2:
            if bends.min() > 1e-3:
                return Peak(point, height, axes @ directions / np.sqrt(bends), round=True)
            break
        axes = axes @ turn
    return Peak(point, height, axes, round=False)


def step_uphill(
    objective: Objective, points: FloatArray, heights: FloatArray, strides: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Moves each row up its gradient by at most its stride, and returns the same three anew.

    It costs about a call for each parameter, where a step of `climb` costs their square.
    """
    count, size = points.shape
    nudged = points[:, np.newaxis] + 1e-4 * strides[:, np.newaxis, np.newaxis] * np.eye(size)
    rises = objective(nudged.reshape(-1, size)).reshape(count, size) - heights[:, np.newaxis]
    uphill = unit_rows(np.where(np.abs(rises) < 1e100, rises, 0))
    lengths = np.outer(strides, _STRIDES)
    trials = points[:, np.newaxis] + lengths[..., np.newaxis] * uphill[:, np.newaxis]
    reached = objective(trials.reshape(-1, size)).reshape(count, -1)
    best = np.arange(count), reached.argmax(axis=1)
    moved = np.where((reached[best] > heights)[:, np.newaxis], trials[best], points)
    return moved, np.maximum(reached[best], heights), 2 * lengths[best]


def unit_rows(rows: FloatArray) -> FloatArray:
    """Rows of zeros stay so."""
    units: FloatArray = rows / (np.abs(rows).max(axis=1, keepdims=True) + 1e-300)
    units /= np.sqrt(np.vecdot(units, units))[:, np.newaxis] + 1e-300
    return units


@cache
def _stencil(size: int) -> FloatArray:
    """Each axis and each sum of two axes, forwards and then backwards."""
    axes = np.eye(size)
    first, second = np.triu_indices(size, 1)
    forwards = np.concatenate([axes, axes[first] + axes[second]])
    return np.concatenate([forwards, -forwards])


def _derivatives(rises: FloatArray, size: int, spacing: float) -> tuple[FloatArray, FloatArray]:
    """The gradient, and minus the Hessian."""
    forwards, backwards = rises.reshape(2, -1)
    bends = -(forwards + backwards) / spacing**2
    curvature = np.diag(bends[:size])
    first, second = np.triu_indices(size, 1)
    mixed = (bends[size:] - bends[first] - bends[second]) / 2
    curvature[first, second] = curvature[second, first] = mixed
    return (forwards - backwards)[:size] / (2 * spacing), curvature


def _whitener(bends: FloatArray, directions: FloatArray, axes: FloatArray) -> FloatArray:
    """New axes in terms of the old. An upward bend counts as a downward one, to leave saddles."""
    stiffness = (directions * np.abs(bends)) @ directions.T + 0.01 * axes.T @ axes
    bends, directions = np.linalg.eigh(stiffness)
    turn: FloatArray = directions / np.sqrt(np.maximum(bends, 1e-4))
    return turn
