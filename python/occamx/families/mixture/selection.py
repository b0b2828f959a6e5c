"""Chooses the number of components and the covariance structure together."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from occamx._convert import as_table, check_choice, check_int
from occamx._types import Data, FloatArray, IntArray, RandomState
from occamx.evidence.candidates import Candidate, information_criterion
from occamx.evidence.comparison import Comparison
from occamx.families.mixture import fitting, structures
from occamx.families.mixture.doubts import doubts
from occamx.families.mixture.estimator import GaussianMixture
from occamx.families.mixture.fitting import Fit, Problem, Search

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_COMPONENTS = range(1, 10)
_LEAST_ROWS = 3  # a component, on average: with fewer, BIC rewards a component for each row
_CROWDED = f"too few rows: by default, there must be {_LEAST_ROWS} for each component"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MixtureComparison(Comparison):
    """Mixtures named (covariance, components). Each `.model` is a fitted `GaussianMixture`."""

    @property
    def component_probabilities(self) -> dict[int, float]:
        """The probability of each number of components, summed over the structures."""
        totals: dict[int, float] = {}
        for (_, count), candidate in zip(self, self.candidates, strict=True):
            totals[count] = totals.get(count, 0.0) + candidate.probability
        return totals

    def predict(self, X: Data) -> IntArray:  # type: ignore[override]
        """Each row's cluster under the best model: clusters of different models do not average."""
        best: GaussianMixture = self.model
        return best.predict(X)

    def predict_proba(self, X: Data) -> FloatArray:
        """Each row's probability of each cluster, under the best model."""
        best: GaussianMixture = self.model
        return best.predict_proba(X)

    def plot(self, ax: Axes | None = None, *, kind: str = "criterion") -> Axes:
        """Draw the "criterion" by components and structure, or a kind that `compare` offers.

        `.model.plot(X)` draws the clusters.
        """
        if check_choice(kind, "kind", ("criterion", "probabilities", "occam")) != "criterion":
            return super().plot(ax, kind=kind)
        from occamx._report.plots import mixture

        values = {name: c.criterion for name, c in zip(self, self.candidates, strict=True)}
        return mixture.criteria(values, self.best, self.by.upper(), ax)

    def _notes(self) -> list[str]:
        covariance, count = self.best
        dims = self.model.n_features_in_
        form = structures.describe(structures.letters(covariance, dims), count, dims)
        likely = [f"{k} ({p:.0%})" for k, p in self.component_probabilities.items() if p >= 0.01]
        notes = [f"The best has {form}.", f"Components, over all structures: {', '.join(likely)}."]
        if collapsed := sum(candidate.status == "degenerate" for candidate in self.candidates):
            notes.append(f"{collapsed} of {len(self)} models collapsed and cannot win.")
        return notes


def select_mixture(
    X: Data,
    *,
    components: int | Iterable[int] = _DEFAULT_COMPONENTS,
    covariances: str | Iterable[str] | None = None,
    by: str = "bic",
    sample_weight: Data = None,
    max_iter: int = fitting.MAX_ITER,
    tol: float = fitting.TOL,
    n_init: int = fitting.N_INIT,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> MixtureComparison:
    """Fit a Gaussian mixture for each structure and number of components, and compare them.

    `X` is a table, or a vector for one column. `covariances` takes the names, and has the limits,
    of `GaussianMixture`; the default is all 14 structures, or E and V for one column. `by` is
    "bic", or "icl" to favour clusters that do not overlap. Weights are frequencies. `max_iter`,
    `tol` and `n_init` apply in full to the models that could win; those far behind stop earlier.
    A model whose every fit collapses is marked degenerate and cannot win. Of the default
    `components`, those above a third of the number of rows are marked inapplicable.

    >>> X = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0], [8]], 100, axis=0)
    >>> c = ox.select_mixture(X)
    >>> c.best, c.model.means_.round() + 0
    (('EII', 2), array([[0., 0.],
           [8., 8.]]))
    """
    check_choice(by, "by", ("bic", "icl"))
    problem = Problem.of(as_table(X, "X"), sample_weight)
    _check_comparable(problem)
    counts = _counts(components)
    default_limit = _default_limit(problem) if components is _DEFAULT_COMPONENTS else None
    counts, too_many = counts[:default_limit], counts[default_limit or len(counts) :]
    letters = _letters(covariances, problem.dims)
    forms = {
        (name, count): structures.simplest_form(structure, count)
        for count in counts
        for name, structure in letters.items()
    }
    first_names = {form: name for name, form in reversed(forms.items())}
    distinct = list(dict.fromkeys(forms.values()))
    search = Search(max_iter, tol, n_init, random_state, n_jobs, progress)
    fits = dict(zip(distinct, search.run(problem, distinct, icl=by == "icl"), strict=True))

    candidates = []
    for name, form in forms.items():
        candidate = _candidate(name, form, fits[form], problem, search, by)
        if first_names[form] != name:
            candidate = candidate._replace(flags=(*candidate.flags, f"same as {first_names[form]}"))
        candidates.append(candidate)
    flags = list(doubts(candidates, problem, default_limit))
    candidates += [
        Candidate((name, count), status="inapplicable", flags=(_CROWDED,))
        for count in too_many
        for name in letters
    ]
    counted = set(first_names.values())  # a model that goes by several names counts once
    return MixtureComparison.from_candidates(
        candidates,
        by,
        prior={c.name: float(c.name in counted) for c in candidates},
        flags=flags,
    )


def _default_limit(problem: Problem) -> int:
    observations = max(problem.sample.rows, problem.sample.size)
    return max(1, min(_DEFAULT_COMPONENTS[-1], int(observations // _LEAST_ROWS)))


def _check_comparable(problem: Problem) -> None:
    if problem.constant_columns:
        raise ValueError(
            f"column {problem.constant_columns[0]!r} of X is constant and has no density: drop it"
        )
    problem.sample.check_frequencies()


def _several(values: Any) -> Iterable[Any]:
    return values if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _counts(components: int | Iterable[int]) -> list[int]:
    limit = fitting.MAX_COMPONENTS
    counts = {check_int(k, "components", minimum=1, maximum=limit) for k in _several(components)}
    if not counts:
        raise ValueError("components is empty")
    return sorted(counts)


def _letters(covariances: str | Iterable[str] | None, dims: int) -> dict[str, str]:
    if covariances is None:
        covariances = structures.UNIVARIATE if dims == 1 else structures.MULTIVARIATE
    letters = {
        str(name): structures.letters(name, dims, "covariances") for name in _several(covariances)
    }
    if not letters:
        raise ValueError("covariances is empty")
    return letters


def _candidate(
    name: tuple[str, int],
    form: tuple[str, int],
    fit: Fit | None,
    problem: Problem,
    search: Search,
    by: str,
) -> Candidate:
    parameters = problem.count_parameters(form)
    if fit is None:
        return Candidate(
            name, n_parameters=parameters, status="degenerate", flags=(fitting.COLLAPSED,)
        )
    covariance, count = name
    model = GaussianMixture(count, covariance, **vars(search))._adopt(fit, problem, form)
    score = fit.log_likelihood - (fit.ambiguity if by == "icl" else 0)
    criterion = information_criterion("bic", score, parameters, problem.sample.size)
    return Candidate(name, criterion, fit.log_likelihood, parameters, model, flags=model.flags_)
