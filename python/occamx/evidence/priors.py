"""Independent priors, and the map that makes them a standard normal.

Samplers and optimisers work on `z`, where bounds, units and heavy tails have all gone.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special, stats

from occamx._types import FloatArray
from occamx.evidence.bounds import open_interval

_MAX_PARAMETERS = 200
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_EDGE = 6.0  # beyond this z, quantile functions run out of digits
_REACH = 12.5  # beyond this z lies 4e-36 of a prior, at values that would overflow a likelihood


class Prior:
    """A mapping of names to continuous scipy.stats distributions, checked and made fast.

    A call to scipy costs 100 microseconds, so uniform and normal priors bypass it, and parameters
    that share a distribution share a call.
    """

    def __init__(self, prior: Any, name: str = "prior") -> None:
        if not isinstance(prior, Mapping):
            raise TypeError(
                f"{name} must map each parameter's name to a scipy.stats distribution, "
                f"got {prior!r}"
            )
        if not 0 < len(prior) <= _MAX_PARAMETERS:
            raise ValueError(
                f"{name} must have 1 to {_MAX_PARAMETERS} parameters, not {len(prior)}"
            )
        self.names = tuple(map(str, prior))
        self._groups = _group(prior, name)
        self.lower, self.upper = np.empty((2, len(prior)))
        self._reach = np.empty(len(prior))
        for columns, marginal in self._groups:
            self.lower[columns], self.upper[columns] = marginal.support
            self._reach[columns] = math.inf if isinstance(marginal, _Normal) else _REACH
        self._inside = open_interval(self.lower, self.upper)

    def place(self, z: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The parameters for rows of `z`, and the log of their prior density in z over a normal's.

        That log is 0 but in the farthest tails, and -inf for rows that are out of reach.
        """
        points, corrections = np.empty_like(z), np.zeros(len(z))
        with np.errstate(all="ignore"):
            for columns, marginal in self._groups:
                points[:, columns] = marginal.place(z[:, columns], corrections)
        if np.abs(z).max() > _REACH:
            corrections[(np.abs(z) > self._reach).any(axis=1)] = -np.inf
        return points.clip(*self._inside, out=points), corrections

    def log_densities(self, points: FloatArray) -> FloatArray:
        """One for each row and parameter."""
        logs = np.empty_like(points)
        with np.errstate(all="ignore"):
            for columns, marginal in self._groups:
                logs[:, columns] = marginal.log_density(points[:, columns])
        return np.where((points > self.lower) & (points < self.upper), logs, -np.inf)

    def slopes(self, z: FloatArray) -> FloatArray:
        """Of each parameter against its z, at one point."""
        log_densities = self.log_densities(self.place(z[np.newaxis])[0])[0]
        slopes: FloatArray = np.exp(np.minimum(log_normal_density(z) - log_densities, 300))
        return slopes

    def doubts(self, z: FloatArray) -> list[str]:
        """A flag for each parameter whose posterior draws press against the end of the map."""
        pressed = np.abs(z).max(axis=0) > self._reach - 0.3
        return [
            f"prior too far off: the posterior of {self.names[column]!r} reaches the last 1e-34 "
            "of its prior, which is as far as can be followed"
            for column in np.flatnonzero(pressed)
        ]


def log_normal_density(z: Any) -> Any:
    return -0.5 * z * z - _LOG_ROOT_TWO_PI


def quantile_function(distribution: Any) -> Any:
    """scipy's newer distributions renamed it."""
    return distribution.icdf if hasattr(distribution, "icdf") else distribution.ppf


class _Normal:
    support = (-math.inf, math.inf)

    def __init__(self, loc: FloatArray, scale: FloatArray) -> None:
        self._loc, self._scale = loc, scale

    def place(self, z: FloatArray, corrections: FloatArray) -> FloatArray:
        return self._loc + self._scale * z

    def log_density(self, points: FloatArray) -> Any:
        return log_normal_density((points - self._loc) / self._scale) - np.log(self._scale)


class _Uniform:
    def __init__(self, loc: FloatArray, scale: FloatArray) -> None:
        self.support, self._width = (loc, loc + scale), scale

    def place(self, z: FloatArray, corrections: FloatArray) -> FloatArray:
        # Measured from the nearest of the middle and the two ends, to keep every digit.
        lower, upper = self.support
        points: FloatArray = (lower + upper) / 2 + self._width / 2 * special.erf(z / math.sqrt(2))
        rows, columns = np.nonzero(np.abs(z) > 3)
        far = z[rows, columns]
        gap = self._width[columns] * special.ndtr(-np.abs(far))
        points[rows, columns] = np.where(far < 0, lower[columns] + gap, upper[columns] - gap)
        return points

    def log_density(self, points: FloatArray) -> Any:
        return -np.log(self._width)


class _General:
    """Any distribution, through its quantiles.

    Past the edges the map goes on as a smooth curve, and the density corrects for the difference.
    """

    def __init__(self, distribution: Any, name: str) -> None:
        self._quantile, self.log_density = quantile_function(distribution), distribution.logpdf
        try:
            with np.errstate(all="ignore"):
                self.support = distribution.support()
                if np.ndim(self.support[0]):
                    raise TypeError("it describes several parameters")
                probes = self._quantile(special.ndtr([-_EDGE, _EDGE, -0.5, 0.1, 0.6]))
                logs = self.log_density(probes)
                self._slopes = np.exp(log_normal_density(_EDGE) - logs[:2]) / _EDGE
        except (TypeError, ValueError, RuntimeError, ArithmeticError) as error:
            raise ValueError(
                f"{name} is not a proper distribution of one number: {error}"
            ) from error
        if np.isposinf(logs).all():
            raise _discrete(name)
        if np.isnan(probes).any() or not np.isfinite(logs).any():
            raise _improper(name)
        self._edges = probes[:2]

    def place(self, z: FloatArray, corrections: FloatArray) -> FloatArray:
        points: FloatArray = self._quantile(special.ndtr(z.clip(-_EDGE, _EDGE)))
        for side, sign in enumerate((-1, 1)):
            rows, columns = np.nonzero(sign * z > _EDGE)
            room = abs(self.support[side] - self._edges[side])
            if len(rows) and room > 0 and 0 < self._slopes[side] < math.inf:
                depth = np.minimum(sign * z[rows, columns], _REACH)
                points[rows, columns], logs = self._extend(depth, side, room)
                np.add.at(corrections, rows, logs)
        return points

    def _extend(self, depth: FloatArray, side: int, room: float) -> tuple[FloatArray, FloatArray]:
        """Moves exponentially away from the edge, or towards a bound that is `room` beyond it."""
        sign, slope, excess = 2 * side - 1, self._slopes[side], (depth**2 - _EDGE**2) / 2
        if room == math.inf:
            growth = excess
            points = self._edges[side] + sign * slope * np.expm1(growth)
        else:
            growth = -excess * slope / room
            points = self.support[side] - sign * room * np.exp(growth)
        logs = self.log_density(points) + np.log(slope * depth) + growth - log_normal_density(depth)
        return points, np.where(logs < np.inf, logs, -np.inf)


_Marginal = _Normal | _Uniform | _General
_FAST = {type(stats.norm): _Normal, type(stats.uniform): _Uniform}


def _group(prior: Mapping[Any, Any], name: str) -> list[tuple[Any, _Marginal]]:
    """Each marginal, with the columns that it serves."""
    members: dict[Any, list[tuple[int, str, Any]]] = {}
    for column, (parameter, distribution) in enumerate(prior.items()):
        label = f"{name}[{parameter!r}]"
        _check_continuous(distribution, label)
        key = _FAST.get(type(getattr(distribution, "dist", None)), id(distribution))
        members.setdefault(key, []).append((column, label, distribution))
    groups = []
    for key, entries in members.items():
        columns, labels, distributions = zip(*entries, strict=True)
        if isinstance(key, int):
            marginal: _Marginal = _General(distributions[0], labels[0])
        else:
            marginal = key(*np.transpose(list(map(_loc_and_scale, distributions, labels))))
        groups.append((slice(None) if len(members) == 1 else list(columns), marginal))
    return groups


def _check_continuous(distribution: Any, name: str) -> None:
    if hasattr(distribution, "logpmf") and not hasattr(distribution, "logpdf"):
        raise _discrete(name)
    has_quantiles = hasattr(distribution, "ppf") or hasattr(distribution, "icdf")
    if not (has_quantiles and hasattr(distribution, "logpdf") and hasattr(distribution, "support")):
        raise TypeError(
            f"{name} must be a scipy.stats distribution of one number, such as "
            f"scipy.stats.uniform(start, width), got {distribution!r}"
        )


def _loc_and_scale(distribution: Any, name: str) -> tuple[float, float]:
    given = dict(zip(("loc", "scale"), distribution.args, strict=False)) | distribution.kwds
    loc, scale = given.get("loc", 0.0), given.get("scale", 1.0)
    if np.ndim(loc) or np.ndim(scale):
        raise ValueError(f"{name} describes several parameters: give each its own entry")
    if not (scale > 0 and math.isfinite(loc + scale)):
        raise _improper(name)
    return float(loc), float(scale)


def _discrete(name: str) -> ValueError:
    return ValueError(f"{name} is discrete: sum over its values in the likelihood instead")


def _improper(name: str) -> ValueError:
    return ValueError(
        f"{name} is improper or has invalid parameters: evidence needs a prior that integrates to 1"
    )
