"""Choosing the degree of a polynomial and the order of a Fourier series."""

from __future__ import annotations

import math
from collections.abc import Iterable
from datetime import timedelta
from itertools import islice
from typing import Any

import numpy as np

from occamx._convert import as_vector, check_choice, check_int, check_number
from occamx._native import core
from occamx._runtime import ProgressBar, workers
from occamx._types import Data, FloatArray
from occamx.evidence.candidates import INFORMATION_CRITERIA, Candidate, information_criterion
from occamx.evidence.fits import EXACT_FIT, Sample
from occamx.evidence.labels import name_of
from occamx.families.curves.decay import fit_decaying
from occamx.families.curves.fits import Basis, CurveFit, Factor, FourierFit, PolynomialFit
from occamx.families.curves.result import CurveComparison
from occamx.families.curves.timeline import Timeline

_CRITERIA = ("evidence", *INFORMATION_CRITERIA, "loo")
_MAX_ORDER = 500
_MAX_LISTED = 5000
_MAX_DECAY = 20
_MAX_DECAYING_FITS = 500  # each keeps a covariance, of 8 MB at the highest order
_DEFAULT_DEGREE = 15
_DEFAULT_ORDER = 20
_POINTS_TO_DRAW = 2000
_UNDETERMINED = "too few distinct x values: the data cannot determine it and the noise"


def select_polynomial(
    x: Data,
    y: Data,
    *,
    degrees: Iterable[int] | None = None,
    by: str = "evidence",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> CurveComparison:
    """Choose the degree of a least-squares polynomial.

    Args:
        x: Numbers, dates or durations.
        degrees: The candidates, each at most 500. The default is 0 to 15, or to half the number of
            points if that is less. One that the data cannot determine is marked inapplicable.
        by: "evidence" (the Zellner-Siow prior, relative to the constant model), "bic", "aic",
            "aicc", or "loo", the exact mean squared leave-one-out error.

    The names are the degrees. Each model has `.rss`, `.coef` and `.predict`.

    >>> years = 2000 + np.arange(8)
    >>> c = ox.select_polynomial(years, [1, 3, 2, 5, 4, 7, 6, 9])
    >>> c.best, round(c[2].model.rss, 6)
    (1, 6.577381)
    """
    by = check_choice(by, "by", _CRITERIA)
    axes = (name_of(x, "x"), name_of(y, "y"))
    timeline, x, y = _read_points(x, y)
    top = min(_DEFAULT_DEGREE, len(x) // 2, len(x) - 2)
    names = list(range(top + 1)) if degrees is None else _read_orders(degrees, "degrees")
    with ProgressBar("polynomials", progress) as bar:
        threads = workers(n_jobs, bar)
        nodes, scales = core.curves.choose_nodes(x, min(max(names), len(x) - 2), threads)
        if len(nodes) == 0 and min(max(names), len(x) - 2) and x.min() < x.max():
            raise ValueError("the span of x is too large or too small for floats: rescale it")
        factor = _factorise(Basis(len(nodes) + 1, 0.0, nodes, scales), timeline, x, y, threads)
        if degrees is None:
            names = names[: factor.determined]
        open_ended = degrees is None and names[-1] == top and top + 4 <= len(x)
        return _select(PolynomialFit, factor, names, by, x, y, threads, open_ended, axes)


def select_fourier(
    x: Data,
    y: Data,
    *,
    orders: Iterable[int] | None = None,
    period: float | timedelta | np.timedelta64 | None = None,
    by: str = "evidence",
    decays: Iterable[float] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> CurveComparison:
    """Choose how many harmonics a Fourier series needs, or how fast they should fade.

    Args:
        x: Numbers, dates or durations.
        orders: The candidates, each at most 500. The default is 0 to 20, or to a quarter of the
            number of points if that is less. An aliased one is marked inapplicable.
        period: A timedelta, unless x holds numbers. The default is the span of x plus one average
            step, which makes a regular grid one whole cycle. If the dates and the period both come
            in months, every month counts as equally long.
        by: As for `select_polynomial`.
        decays: Exponents from 0 to 20, compared by evidence. The prior variance of harmonic k is in
            proportion to k^-decay. The names are then (order, decay), `orders` defaults to 20
            alone, and there may be more coefficients than points.

    The names are the orders. Each model has `.rss`, `.coef`, `.period` and `.predict`.

    >>> hours = np.arange(48)
    >>> y = np.cos(hours * np.pi / 6) + np.random.default_rng(0).normal(0, 0.1, 48)
    >>> ox.select_fourier(hours, y, period=24).best
    2
    """
    by = check_choice(by, "by", _CRITERIA)
    axes = (name_of(x, "x"), name_of(y, "y"))
    timeline, x, y = _read_points(x, y)
    timeline, x, period = timeline.for_cycles(x, period)
    period = period or _default_period(x)
    top = min(_DEFAULT_ORDER, len(x) // 4)
    names = list(range(top + 1)) if orders is None else _read_orders(orders, "orders")
    with ProgressBar("Fourier series", progress) as bar:
        threads = workers(n_jobs, bar)
        if decays is not None:
            names = [_DEFAULT_ORDER] if orders is None else names
            exponents = _read_decays(decays, by, len(names))
            basis = Basis.of_harmonics(2 * max(names) + 1, period, x)
            factor = _factorise(basis, timeline, x, y, threads)
            return _select_decay(factor, x, y, names, exponents, bar, axes)
        size = 2 * min(max(names), (len(x) - 2) // 2) + 1
        factor = _factorise(Basis.of_harmonics(size, period, x), timeline, x, y, threads)
        if orders is None:
            names = names[: factor.determined // 2 + 1]
        open_ended = orders is None and names[-1] == top and 2 * top + 5 <= len(x)
        return _select(FourierFit, factor, names, by, x, y, threads, open_ended, axes)


def _read_points(x: Data, y: Data) -> tuple[Timeline, FloatArray, FloatArray]:
    timeline, x = Timeline.of(x)
    y = as_vector(y, "y", length=len(x))
    if len(x) < 2:
        raise ValueError(f"x and y need at least 2 points, got {len(x)}")
    return timeline, x, y


def _read_list(given: Any, name: str) -> list[Any]:
    if not isinstance(given, Iterable):
        raise TypeError(f"{name} must list the candidates, such as range(6); got {given!r}")
    if not (values := list(islice(given, _MAX_LISTED + 1))):
        raise ValueError(f"{name} is empty")
    if len(values) > _MAX_LISTED:
        raise ValueError(f"{name} must list at most {_MAX_LISTED:,} values")
    return values


def _read_orders(given: Any, name: str) -> list[int]:
    values = _read_list(given, name)
    if set(map(type, values)) != {int} or min(values) < 0 or max(values) > _MAX_ORDER:
        values = [check_int(value, f"each of {name}", maximum=_MAX_ORDER) for value in values]
    return sorted(set(values))


def _read_decays(given: Any, by: str, n_orders: int) -> list[float]:
    if by != "evidence":
        raise ValueError(f"decays are priors, so only by='evidence' can compare them, not {by!r}")
    decays = {check_number(d, "each of decays", minimum=0) for d in _read_list(given, "decays")}
    if max(decays) > _MAX_DECAY:
        raise ValueError(f"each of decays must be at most {_MAX_DECAY}, got {max(decays):g}")
    if len(decays) * n_orders > _MAX_DECAYING_FITS:
        raise ValueError(
            f"orders and decays make {len(decays) * n_orders:,} pairs, but at most "
            f"{_MAX_DECAYING_FITS} can be compared"
        )
    return sorted(decays)


def _default_period(x: FloatArray) -> float:
    distinct = np.unique(x)
    if len(distinct) < 2:
        raise ValueError("x is constant, so it suggests no period")
    return float((distinct[-1] - distinct[0]) / (len(distinct) - 1) * len(distinct))


def _factorise(
    basis: Basis, timeline: Timeline, x: FloatArray, y: FloatArray, threads: core.Workers
) -> Factor:
    return Factor(basis, *core.curves.factorise(basis, x, y, threads), Sample.of(y), timeline)


def _select(
    family: type[CurveFit],
    factor: Factor,
    names: list[int],
    by: str,
    x: FloatArray,
    y: FloatArray,
    threads: core.Workers,
    open_ended: bool,
    axes: tuple[str, str],
) -> CurveComparison:
    """`names` rise. `open_ended`: the last is only a default, and the data allow higher ones."""
    # The highest harmonic that a grid can show has only one term: its sine vanishes there.
    terms, known = family._terms_per_step, factor.determined
    sizes = [min(terms * name + 1, known) for name in names if terms * (name - 1) + 1 < known]
    if not sizes:
        raise ValueError(f"no model can be chosen: {family._step} {names[0]} has {_UNDETERMINED}")
    rss = factor.rss.tolist()
    fits = factor.log_likelihoods([rss[size - 1] for size in sizes])
    if by == "evidence":
        criteria = log_weights = factor.log_bayes_factors(sizes)
    elif by == "loo":
        criteria, log_weights = _leave_one_out(factor, sizes, x, y, threads)
    else:
        pairs = zip(fits, sizes, strict=True)
        criteria = [information_criterion(by, fit, size + 1, len(x)) for fit, size in pairs]
        log_weights = [-criterion / 2 for criterion in criteria]

    models = [family(factor, size) for size in sizes]
    candidates = list(map(Candidate, names, criteria, fits, [size + 1 for size in sizes], models))
    flags = []
    if fits[-1] == math.inf:
        first = fits.index(math.inf)
        candidates[first:] = [exact._replace(flags=(EXACT_FIT,)) for exact in candidates[first:]]
    elif open_ended and log_weights[-1] == max(log_weights):
        flags = [f"the highest tried is best: pass higher {family._step}s to see if one is better"]
    elif known == 1 < len(x) - 1 and (x == x[0]).all():
        flags = ["x is constant: it can explain nothing"]
    for name in names[len(sizes) :]:
        candidates.append(Candidate(name, status="inapplicable", flags=(_UNDETERMINED,)))
        log_weights.append(-math.inf)
    return CurveComparison.from_candidates(
        candidates,
        by,
        log_weights=log_weights,
        flags=flags,
        _named_by=family._step,
        _points=_thin(x, y),
        _axes=axes,
    )


def _leave_one_out(
    factor: Factor, sizes: list[int], x: FloatArray, y: FloatArray, threads: core.Workers
) -> tuple[list[float], list[float]]:
    """Mean squared errors, and as log weights their Gaussian log-likelihoods."""
    basis, r, shift, unit, rss, *_ = factor
    basis = basis._replace(size=sizes[-1])
    errors = core.curves.leave_one_out(basis, r, shift, unit, x, y, threads)
    errors[(rss[: basis.size] == 0) & np.isfinite(errors)] = 0
    scaled = errors[np.subtract(sizes, 1)].tolist()
    log_weights = factor.log_likelihoods([len(x) * error for error in scaled])
    return [error * unit * unit for error in scaled], log_weights


def _select_decay(
    factor: Factor,
    x: FloatArray,
    y: FloatArray,
    orders: list[int],
    decays: list[float],
    bar: ProgressBar,
    axes: tuple[str, str],
) -> CurveComparison:
    if factor.rss[0] == 0:
        raise ValueError("y is constant, so no decay explains it better than another")
    candidates = []
    for order in orders:
        exact = factor.rss[2 * order] == 0 and 2 * order + 1 < len(x)
        for decay in decays:
            fit = fit_decaying(factor, order, decay)
            scores = (fit._evidence().log_z, fit.log_likelihood, fit.n_parameters)
            flags = ("exact fit: rounding limits its evidence",) if exact else ()
            candidates.append(Candidate((order, decay), *scores, fit, flags=flags))
            bar(len(candidates) / (len(orders) * len(decays)))
    return CurveComparison.from_candidates(
        candidates, "evidence", _named_by="order", _points=_thin(x, y), _axes=axes
    )


def _thin(x: FloatArray, y: FloatArray) -> FloatArray:
    if len(x) <= _POINTS_TO_DRAW:
        return np.array([x, y])
    # Steps of the golden ratio spread evenly, yet never fall in with a cycle in the data.
    rows = (np.arange(_POINTS_TO_DRAW) * 0.6180339887498949 % 1 * len(x)).astype(np.int64)
    return np.array([x[rows], y[rows]])
