"""Choosing a distribution for counts."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from occamx._convert import as_counts, as_numbers, as_weights, check_choice
from occamx._convert.arrays import refuse_where
from occamx._native import core
from occamx._runtime import ProgressBar, workers
from occamx._types import Data, FloatArray
from occamx.evidence.candidates import INFORMATION_CRITERIA, Candidate, information_criterion
from occamx.evidence.comparison import Comparison
from occamx.evidence.fits import Likelihood, Sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In the order of the kernel's Distribution, with the names of its parameters. None is held fixed.
_PARAMETERS: dict[str, tuple[str | None, ...]] = {
    "poisson": ("mu",),
    "geometric": ("mu",),
    "negative_binomial": ("mu", "theta"),
    "zero_inflated_poisson": ("mu", None, "pi"),
    "zero_inflated_negative_binomial": ("mu", "theta", "pi"),
    "normal": ("location", "scale"),
    "extreme_value": ("location", "scale", "shape"),
    "self_affirmation": ("p0", "kappa"),
}
_CODES = {name: code for code, name in enumerate(_PARAMETERS)}
_BOUNDARIES = {
    "mu": (0,),
    "theta": (math.inf,),
    "pi": (0,),
    "shape": (core.counts.MIN_SHAPE, core.counts.MAX_SHAPE),
    "p0": (0, 1),
    "kappa": (0,),
}
_MAX_COUNT = 1e15  # beyond this, a float cannot hold the half-way points between counts
_CLEAR_GAP = 2  # in a criterion
_MODELS_TO_DRAW = 3
_POINTS_TO_DRAW = 60


@dataclass(frozen=True, eq=False, repr=False)
class CountFit:
    """A distribution on 0, 1, 2, ... at its maximum likelihood."""

    name: str
    _values: tuple[float, float, float]
    _fit: Likelihood

    @property
    def parameters(self) -> dict[str, float]:
        named = _name_parameters(self.name, self._values)
        return {"p": 1 / (1 + named["mu"])} if self.name == "geometric" else named

    @property
    def log_likelihood(self) -> float:
        return self._fit.value

    @property
    def n_parameters(self) -> int:
        return self._fit.n_parameters

    def logpmf(self, counts: Data) -> Any:
        """The log probability of a count, or of each in an array."""
        given = as_numbers(counts, "counts")
        flat = as_counts(given.ravel(), "counts")
        logs = core.counts.log_probabilities(_CODES[self.name], *self._values, flat, workers(None))
        return logs.reshape(given.shape)[()]

    def pmf(self, counts: Data) -> Any:
        """The probability of a count, or of each in an array."""
        return np.exp(self.logpmf(counts))

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value:.6g}" for name, value in self.parameters.items())
        return f"{self.name}({listed})"

    def _likelihood(self) -> Likelihood:
        return self._fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CountComparison(Comparison):
    """Count distributions, with the table of `values` and `frequencies` they were fitted to."""

    values: FloatArray
    frequencies: FloatArray

    def pmf(self, counts: Data) -> Any:
        """The probability of a count, or of each in an array, averaged over the models."""
        return sum(c.probability * c.model.pmf(counts) for c in self.candidates if c.probability)

    def plot(
        self, ax: Axes | None = None, *, kind: str = "fit", names: Iterable[str] | None = None
    ) -> Axes:
        """Draw observed against expected counts ("fit"), "probabilities" or "occam" factors.

        `names` are the distributions whose fit to draw; by default the best three.
        """
        if check_choice(kind, "kind", ("fit", "probabilities", "occam")) != "fit":
            return super().plot(ax, kind=kind)
        from occamx._report.plots import counts

        if names is None:
            names = [c.name for c in self._ranked() if c.status == "ok"][:_MODELS_TO_DRAW]
        first, last = max(self.values[0] - 1, 0), self.values[-1] + 1
        width = math.ceil((last - first + 1) / _POINTS_TO_DRAW)
        starts = np.arange(first, last + 1, width)
        bins = ((self.values - first) // width).astype(np.int64)
        observed = np.bincount(bins, self.frequencies, len(starts)).astype(np.float64)
        expected = {name: self._expected(name, starts, width) for name in names}
        return counts.fit(starts + (width - 1) / 2, width, observed, expected, ax)

    def _expected(self, name: str, starts: FloatArray, width: int) -> FloatArray:
        """In each bin. Over a wide one the trapezoid rule sums a sample of its counts."""
        if (model := self[name].model) is None:
            raise ValueError(f"{name} has no fit to draw: {self[name].flags[0]}")
        early = np.arange(min(width, 64))  # a heavy tail is steep where it begins
        offsets = np.union1d(early, np.geomspace(1, width, 512).round() - 1)
        chances = model.pmf(starts[:, np.newaxis] + offsets)
        sums = np.trapezoid(chances, offsets) + (chances[:, 0] + chances[:, -1]) / 2
        return np.asarray(sums * self.frequencies.sum())

    def _notes(self) -> list[str]:
        return [f"Best fit: {self.model!r}."]


def select_counts(
    y: Data,
    *,
    sample_weight: Data = None,
    by: str = "bic",
    distributions: Iterable[str] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> CountComparison:
    """Choose a distribution for independent counts, each fitted as probabilities on the integers.

    Args:
        y: Whole numbers from 0 to 1e15.
        sample_weight: How often each was seen, so a table of frequencies can stand for the data.
        by: "bic", "aic" or "aicc".
        distributions: Some of poisson, geometric, negative_binomial, zero_inflated_poisson,
            zero_inflated_negative_binomial, normal, extreme_value and self_affirmation (which is
            inapplicable to counts above 90). All by default.

    Each model has `.parameters`, `.pmf` and `.logpmf`. A fit on a boundary has `c[name].flags`.

    >>> c = ox.select_counts([0, 1, 2, 3, 4], sample_weight=[144, 91, 32, 11, 2])
    >>> c.model
    poisson(mu=0.7)
    """
    by = check_choice(by, "by", INFORMATION_CRITERIA)
    names = _read_names(distributions)
    y = as_counts(y, "y")
    if len(y) == 0:
        raise ValueError("y is empty")
    weights = as_weights(sample_weight, len(y))
    values, frequencies = _tabulate(y, weights)
    sample = Sample.of(y, weights)
    sample.check_frequencies()

    steps = core.counts.SELF_AFFIRMATION_STEPS
    fitted = [name for name in names if name != "self_affirmation" or values[-1] <= steps]
    codes = np.array([_CODES[name] for name in fitted], dtype=np.int64)
    with ProgressBar("count distributions", progress) as bar:
        fits = core.counts.fit(codes, values, frequencies, workers(n_jobs, bar))
    candidates = [
        _candidate(name, *fit, values[-1] - values[0], sample, by)
        for name, fit in zip(fitted, fits, strict=True)
    ]
    if len(fitted) < len(names):
        flags = (f"counts above {steps}: it allows at most one a step",)
        candidates.append(Candidate("self_affirmation", status="inapplicable", flags=flags))
    return CountComparison.from_candidates(
        candidates, by, flags=_doubts(candidates), values=values, frequencies=frequencies
    )


def _doubts(candidates: list[Candidate]) -> list[str]:
    def lowest(status: str) -> float:
        return min((c.criterion for c in candidates if c.status == status), default=math.inf)

    if lowest("degenerate") + _CLEAR_GAP < lowest("ok"):
        return ["y varies too little: only a collapsed fit is as narrow, so the best is too wide"]
    return []


def _read_names(distributions: Iterable[str] | None) -> list[str]:
    if distributions is None:
        return list(_PARAMETERS)
    given = [distributions] if isinstance(distributions, str) else distributions
    chosen = {check_choice(name, "each of distributions", _PARAMETERS) for name in given}
    if not chosen:
        raise ValueError("distributions is empty")
    return [name for name in _PARAMETERS if name in chosen]


def _tabulate(y: FloatArray, weights: FloatArray | None) -> tuple[FloatArray, FloatArray]:
    """The distinct counts that have weight, in rising order, and their frequencies."""
    if (largest := y.max()) <= 2 * len(y):
        values, codes = np.arange(largest + 1), y.astype(np.int64)
    else:
        refuse_where(y > _MAX_COUNT, y, f"y must be at most {_MAX_COUNT:g}")
        values, codes = np.unique(y, return_inverse=True)
    frequencies = np.bincount(codes, weights).astype(np.float64)
    return values[frequencies > 0], frequencies[frequencies > 0]


def _name_parameters(name: str, values: tuple[float, ...]) -> dict[str, float]:
    return {label: value for label, value in zip(_PARAMETERS[name], values, strict=False) if label}


def _candidate(
    name: str,
    values: tuple[float, float, float],
    log_likelihood: float,
    converged: bool,
    span: float,
    sample: Sample,
    by: str,
) -> Candidate:
    if not math.isfinite(log_likelihood):
        return Candidate(name, status="failed", flags=("no parameters make every count possible",))
    named = _name_parameters(name, values)
    edges = [
        f"{label} = {value:g}"
        for label, value in named.items()
        if value in _BOUNDARIES.get(label, ())
    ]
    # With p0 = 1 the first goals are certain, which is how self-affirmation loses its spread.
    collapsed = bool(span <= 1) and ("scale" in named or named.get("p0") == 1)
    flags: tuple[str, ...] = ()
    if collapsed:
        flags = ("collapsed: it shrinks onto one or two neighbouring counts",)
    elif edges:
        flags = (f"on a boundary, {' and '.join(edges)}: its maximum is at the edge of its range",)
    elif not converged:
        flags = ("did not converge: its likelihood may be too low",)
    fit = Likelihood(log_likelihood, len(named), sample, True, degenerate=collapsed, flags=flags)
    return Candidate(
        name,
        information_criterion(by, log_likelihood, len(named), sample.size),
        log_likelihood,
        len(named),
        CountFit(name, values, fit),
        "degenerate" if collapsed else "ok",
        flags,
    )
