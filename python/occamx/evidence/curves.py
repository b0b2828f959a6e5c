"""Which of several curves do the data favour?"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from occamx._convert import as_vector, check_choice, check_positive
from occamx._convert.arrays import refuse_where
from occamx._report import Column
from occamx._runtime import ProgressBar, kernel_seed
from occamx._types import Data, FloatArray, RandomState
from occamx.evidence.calls import LogDensity
from occamx.evidence.candidates import Candidate
from occamx.evidence.comparison import Comparison
from occamx.evidence.fits import Sample
from occamx.evidence.fitted_curve import Curve, FittedCurve, as_predictors
from occamx.evidence.integration import Settings, sample
from occamx.evidence.labels import name_of
from occamx.evidence.posterior import Posterior
from occamx.evidence.priors import Prior
from occamx.evidence.result import Evidence
from occamx.evidence.sensitivity import Stretched

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVES_DRAWN = 4
_MAX_WIDTHS = 100  # each repeats every integral, and keeps its draws


def compare_curves(
    models: Mapping[Any, tuple[Callable[..., Any], Mapping[str, Any]]],
    x: Data,
    y: Data,
    *,
    sigma: Any,
    prior: Mapping[Any, float] | None = None,
    widths: Sequence[float] = (0.25, 4.0),
    tol: float = 0.02,
    max_calls: int = 2_000_000,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> CurveComparison:
    """Compare curves by their evidence, for data with independent normal errors.

    models: {name: (f, {parameter: prior})}, with f(x, *parameters) as for scipy's curve_fit.
        Priors are matched to f's arguments by name if the names agree, and otherwise in order.
    sigma: the errors' standard deviation: one number, one for each point, or a prior.
    prior: {name: weight} over the models; by default equal.
    widths: the comparison is repeated with the curves' priors stretched by each of these factors
        about their posterior medians, without crossing zero. Give () to skip that.
    tol, max_calls, n_jobs: as for `evidence.integrate`, for each model.

    >>> from scipy import stats
    >>> wide = stats.norm(0, 10)
    >>> line = (lambda x, a, b: a + b * x, {"a": wide, "b": wide})
    >>> bend = (lambda x, a, b, c: a + b * x + c * x**2, {"a": wide, "b": wide, "c": wide})
    >>> y = [1, 3, 2, 5, 4, 7, 6, 9]
    >>> ox.compare_curves({"line": line, "bend": bend}, range(8), y, sigma=1).best
    'line'
    """
    if not isinstance(models, Mapping) or not models:
        raise ValueError("models must map at least one name to (function, prior)")
    if not isinstance(widths, range) and np.ndim(widths) != 1:
        raise TypeError(f"widths must be a sequence of factors, such as (0.25, 4), got {widths!r}")
    if len(widths) > _MAX_WIDTHS:
        raise ValueError(f"widths must list at most {_MAX_WIDTHS} factors, not {len(widths):,}")
    factors = sorted({check_positive(width, "widths") for width in widths} - {1.0})
    data = _Observations.of(x, y, sigma)
    problems = [_Problem.of(name, model, data) for name, model in models.items()]
    settings = Settings.of(tol, max_calls, None, random_state, n_jobs)
    # Each model has its own random stream, so that their errors are independent.
    seeds = np.random.default_rng(settings.seed)
    candidates, reruns = [], []
    with ProgressBar("compare_curves", progress) as bar:
        done, total = 0, len(problems) * (1 + len(factors))

        def integrate(problem: _Problem) -> Evidence:
            nonlocal done
            own = replace(settings, seed=kernel_seed(seeds))
            evidence = problem.integrate(own, lambda part: bar((done + part) / total))
            done += 1
            return evidence

        for problem in problems:
            evidence = integrate(problem)
            candidates.append(Candidate.of_evidence(problem.name, evidence, problem.fit(evidence)))
        for factor in factors:
            pairs = zip(problems, candidates, strict=True)
            reruns.append({p.name: integrate(p.stretched(c.model, factor)) for p, c in pairs})
    return CurveComparison.from_candidates(
        candidates,
        "evidence",
        prior=prior,
        _reruns=tuple(zip(factors, reruns, strict=True)),
        _x=data.x if isinstance(data.x, np.ndarray) and data.x.ndim == 1 else None,
        _y=data.y,
        _axes=(name_of(x, "x"), name_of(y, "y")),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CurveComparison(Comparison):
    """A comparison whose models are `FittedCurve`s, with its sensitivity to their priors."""

    _reruns: tuple[tuple[float, dict[Any, Evidence]], ...]
    _x: FloatArray | None
    _y: FloatArray
    _axes: tuple[str, str]

    @property
    def sensitivity(self) -> dict[float, dict[Any, Evidence]]:
        """For each factor in `widths`, each model's evidence with its priors so stretched."""
        return {factor: dict(evidences) for factor, evidences in self._reruns}

    @property
    def robust(self) -> bool:
        """Whether the best model stays the best at every width."""
        return all(next(iter(self._chances(rerun))) == self.best for _, rerun in self._reruns)

    def plot(self, ax: Axes | None = None, *, kind: str | None = None) -> Axes:
        """Draw the best "curves" with 95% bands, the "probabilities", or for "occam" each fit
        against its Occam factor. The default is the curves, if x is one column.
        """
        from occamx._report.plots import evidence, literal

        kind = kind or ("probabilities" if self._x is None else "curves")
        if check_choice(kind, "kind", ("curves", "probabilities", "occam")) != "curves":
            return super().plot(ax, kind=kind)
        if self._x is None:
            raise ValueError("curves can be drawn only against an x of one column")
        grid = np.linspace(self._x.min(), self._x.max(), 200)
        curves = [
            (c.name, c.probability, c.model.predict(grid), c.model.band(grid))
            for c in self._ranked()[:_CURVES_DRAWN]
        ]
        ax = evidence.curves_with_bands(self._x, self._y, grid, curves, ax)
        ax.set(xlabel=literal(self._axes[0]), ylabel=literal(self._axes[1]))
        return ax

    def _chances(self, evidences: dict[Any, Evidence]) -> dict[Any, float]:
        """The models' probabilities under other evidences, best first."""
        changes = [evidences[c.name].log_z - c.criterion for c in self.candidates]
        scores = np.add(self._contest.scores, np.nan_to_num(changes))
        chances = np.exp(scores - np.logaddexp.reduce(scores)).tolist()
        return dict(sorted(zip(self, chances, strict=True), key=lambda item: -item[1]))

    def _columns(self, ranked: Sequence[Candidate]) -> list[Column]:
        stretched = [
            Column(f"p(priors x{factor:g})", [self._chances(rerun)[c.name] for c in ranked], ".3g")
            for factor, rerun in self._reruns
        ]
        return super()._columns(ranked) + stretched

    def _notes(self) -> list[str]:
        notes = []
        for factor, rerun in self._reruns:
            setting = f"With priors {factor:g} times as wide"
            if (winner := next(iter(self._chances(rerun)))) != self.best:
                notes.append(f"{setting}, {winner!r} wins instead.")
            notes += [f"{setting}, {n!r} did not converge." for n in self if not rerun[n].converged]
        if self._reruns and len(self) > 1 and self.robust:
            tried = " or ".join(f"{factor:g}" for factor, _ in self._reruns)
            notes.insert(0, f"{self.best!r} also wins with priors {tried} times as wide.")
        return notes


@dataclass(frozen=True)
class _Observations:
    x: Any
    y: FloatArray
    sigmas: FloatArray
    """Ones, if there is a prior."""
    sigma_prior: dict[str, Any]

    @classmethod
    def of(cls, x: Data, y: Data, sigma: Any) -> _Observations:
        x, y = as_predictors(x), as_vector(y, "y").copy()
        if len(y) not in x.shape:
            raise ValueError(f"y has {len(y)} values, but x has shape {x.shape}")
        if hasattr(sigma, "support"):
            if Prior({"sigma": sigma}).lower[0] < 0:
                raise ValueError("the prior of sigma must not allow negative values")
            return cls(x, y, np.ones(len(y)), {"sigma": sigma})
        if np.ndim(sigma) == 0:
            sigma = np.full(len(y), check_positive(np.asarray(sigma).item(), "sigma"))
        sigmas = as_vector(sigma, "sigma", length=len(y))
        refuse_where(sigmas <= 0, sigmas, "sigma must be positive")
        return cls(x, y, sigmas, {})


@dataclass(frozen=True)
class _Problem:
    """One curve and the data. Calling it gives the log-likelihood of rows of parameters."""

    name: Hashable
    curve: Curve
    priors: dict[str, Any]
    data: _Observations
    is_stretched: bool = False
    """Where stretched priors reach values at which the curve is NaN, it cannot fit."""

    @classmethod
    def of(cls, name: Hashable, model: Any, data: _Observations) -> _Problem:
        match model:
            case (function, Mapping() as priors) if callable(function):
                priors, curve = _in_argument_order(function, priors, name), Curve(function)
            case _:
                raise TypeError(f"models[{name!r}] must be (function, {{parameter: prior}})")
        if priors.keys() & data.sigma_prior.keys():
            raise ValueError(f"model {name!r} has a parameter named 'sigma', which is the noise's")
        if priors:
            z = np.random.default_rng(0).normal(size=(11, len(priors)))
            curve = curve.probe(data.x, Prior(priors, f"model {name!r}: prior").place(z)[0])
        return cls(name, curve, priors, data)

    def __call__(self, rows: FloatArray) -> FloatArray:
        y, sigmas = self.data.y, self.data.sigmas
        blocks = self.curve.blocks(self.data.x, rows[:, : len(self.priors)], len(y))
        squares = np.concatenate([np.vecdot(r := (values - y) / sigmas, r) for values in blocks])
        scale = rows[:, -1] if self.data.sigma_prior else 1.0
        logs: FloatArray = -0.5 * squares / scale / scale - len(y) * np.log(scale)
        logs -= np.log(math.sqrt(2 * math.pi) * sigmas).sum()
        return np.where(np.isnan(logs), -np.inf, logs) if self.is_stretched else logs

    def integrate(self, settings: Settings, report: Callable[[float], None]) -> Evidence:
        priors = self.priors | self.data.sigma_prior
        label = f"model {self.name!r}"
        likelihood = LogDensity(self, label, tuple(priors), True, settings.n_jobs)
        if priors:
            evidence = sample(Posterior(likelihood, Prior(priors)), settings, report)
        else:
            log_z = float(likelihood(np.empty((1, 0)))[0])
            evidence = Evidence(log_z, method="exact", log_occam_factor=0.0, names=())
        return replace(evidence, sample=Sample.of(self.data.y))

    def fit(self, evidence: Evidence) -> FittedCurve:
        draws = np.empty((1, 0)) if evidence.draws is None else evidence.draws
        mode = [] if evidence.mode is None else evidence.mode.tolist()
        noise = draws[:, -1] if self.data.sigma_prior else self.data.sigmas
        return FittedCurve(
            evidence,
            dict(zip(evidence.names or (), mode, strict=True)),
            self.curve,
            draws[:, : len(self.priors)],
            float(np.mean(noise**2)),
            0 if len(self.data.x) == len(self.data.y) else 1,
        )

    def stretched(self, fit: FittedCurve, factor: float) -> _Problem:
        centres = np.median(fit._draws, axis=0)
        priors = {
            name: Stretched(distribution, centre, factor)
            for (name, distribution), centre in zip(self.priors.items(), centres, strict=True)
        }
        return replace(self, priors=priors, is_stretched=True)


def _in_argument_order(
    function: Callable[..., Any], priors: Mapping[str, Any], name: Hashable
) -> dict[str, Any]:
    try:
        signature = inspect.signature(function)
    except ValueError:  # a built-in that does not tell
        return dict(priors)
    try:
        arguments = list(signature.bind(None, *priors).arguments)[1:]
    except TypeError as error:
        raise TypeError(
            f"model {name!r} has priors for {list(priors)}, but its function takes {signature}"
        ) from error
    return {key: priors[key] for key in (arguments if set(arguments) == set(priors) else priors)}
