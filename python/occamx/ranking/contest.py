"""Runs the candidates through joblib and applies the rule: what `rank` and the search share."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress, pairwise
from typing import Any

import joblib
import numpy as np
from joblib.parallel import get_active_backend
from sklearn.base import clone
from sklearn.utils import parallel as sklearn_parallel

from occamx._cluster import share
from occamx._convert import check_choice, check_number
from occamx._runtime import ProgressBar
from occamx._types import FloatArray
from occamx.ranking.fitting import Dataset, Fit, Job, Outcome, run_task
from occamx.ranking.folds import Fold
from occamx.ranking.measures import MEASURES
from occamx.ranking.measures.counts import size_of
from occamx.ranking.measures.dof import dof_draws, uses_targets
from occamx.ranking.plain import frame_cells, sees_only_numbers
from occamx.ranking.prefixes import Entry, group_by_prefix
from occamx.ranking.result import Candidate, Ranking
from occamx.ranking.rows import as_labels, count_rows
from occamx.ranking.rule import Rule
from occamx.ranking.scores import describe_bad_score, given_sizes, judge
from occamx.ranking.scoring import Scoring
from occamx.ranking.ties import Draws, Places, order_ties

_DOF_REFITS = 4
_MEASURE_NAMES = {"dof": "effective degrees of freedom"}

Outcomes = dict[Hashable, list[Outcome]]


@dataclass
class Contest:
    """Seeded candidates and their data. `dropped` collects those that are filtered or fail."""

    estimators: Mapping[Hashable, Any]
    data: Dataset
    complexity: Any
    seed: int
    n_jobs: int | None = None
    progress: bool | None = None
    parallel_options: Mapping[str, Any] = field(default_factory=dict)
    dropped: dict[Hashable, Candidate] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if isinstance(self.complexity, str):
            check_choice(self.complexity, "complexity", MEASURES)
        elif not callable(self.complexity):
            self.complexity = given_sizes(self.complexity, self.estimators)

    @property
    def remaining(self) -> list[Hashable]:
        return [name for name in self.estimators if name not in self.dropped]

    def fail(self, name: Hashable, reason: str) -> None:
        self.dropped[name] = Candidate(name, "failed", reason=reason)

    def inspect(
        self,
        names: Sequence[Hashable],
        inspect: Callable[[Fit], Any],
        label: str,
        *,
        ours: bool = False,
    ) -> dict[Hashable, Outcome]:
        """Fit on all rows, and look at each fit. An `inspect` that is `ours` needs no dataframe."""
        everything = Fold(np.arange(count_rows(self.data.X)))
        outcomes = self._run(names, [everything], Job(inspect=inspect), label, ours)
        return {name: outcome for name, (outcome,) in outcomes.items()}

    def cross_validate(
        self, folds: Sequence[Fold], scoring: Scoring, *, raise_errors: bool = False
    ) -> Outcomes:
        """Score and measure what remains. A candidate that raises on any fold has failed."""
        given = isinstance(self.complexity, dict)
        measure = None if given else partial(_measure, self.complexity, self.seed)
        job = Job(scoring, measure, keeps_rows=self.complexity == "dof", raise_errors=raise_errors)
        ours = scoring.only_predicts and not callable(self.complexity)
        outcomes = self._run(self.remaining, folds, job, "scoring", ours)
        for name, by_fold in outcomes.items():
            if errors := [outcome.error for outcome in by_fold if outcome.error]:
                self.fail(name, errors[0])
        return outcomes

    def decide(
        self, outcomes: Outcomes, scores: Mapping[Hashable, FloatArray], rule: Rule, hint: str = ""
    ) -> Ranking:
        """Apply the rule to what remains. `hint` says why a score might be NaN."""
        for name in self.remaining:
            if reason := describe_bad_score(scores[name]):
                self.fail(name, reason + hint)
        scores = {name: scores[name] for name in self.remaining}
        if isinstance(self.complexity, dict):
            sizes = self.complexity
        else:
            sizes = {
                name: float(np.mean([outcome.finding for outcome in outcomes[name]]))
                for name in scores
            }
        places, dof = self._order_ties(scores, sizes, rule)
        ranking = judge(scores, sizes, rule, self.seed, list(self.dropped.values()), places)
        rows = (
            replace(row, dof=float(dof[row.name].mean())) if row.name in dof else row
            for row in ranking.candidates
        )
        ordered = dof or len(set(places.values())) > 1
        measure = self.complexity if isinstance(self.complexity, str) else ranking.measure
        return replace(
            ranking,
            candidates=tuple(rows),
            measure=_MEASURE_NAMES.get(measure, measure),
            notes=("Equal sizes are ordered by degrees of freedom.",) if ordered else (),
        )

    def refit(self, name: Hashable) -> Any:
        model, everything = clone(self.estimators[name]), np.arange(count_rows(self.data.X))
        inputs = (self.data.X,) if self.data.y is None else (self.data.X, self.data.y)
        # A copy, as the estimator may overwrite its input or keep a view of it.
        model.fit(
            *deepcopy(inputs), **self.data.cut(self.data.fit_params.get(name, {}), everything)
        )
        return model

    def _order_ties(
        self, scores: Mapping[Hashable, FloatArray], sizes: Mapping[Hashable, float], rule: Rule
    ) -> tuple[Places, Draws]:
        """Of the candidates that have the pick's size."""
        if not scores or self.complexity == "dof":
            return {}, {}
        good = set(compress(scores, rule.gaps(np.array(list(scores.values()))).good_enough))
        least = min(sizes[name] for name in good)
        tied = {name: self.estimators[name] for name in scores if sizes[name] == least}
        return order_ties(tied, scores, good, self._measure_dof)

    def _measure_dof(self, tied: list[Hashable]) -> Draws:
        if not tied:
            return {}
        # Leading steps that all of them share cannot set them apart, and are not refitted.
        same_head = len({entry.prefix for group in self._groups(tied) for entry in group}) == 1
        outcomes = self.inspect(
            tied, partial(_dof_if_defined, self.seed, same_head), "ties", ours=True
        )
        found = {name: outcome.finding for name, outcome in outcomes.items()}
        return {name: draws for name, draws in found.items() if draws is not None}

    def _run(
        self, names: Sequence[Hashable], folds: Sequence[Fold], job: Job, label: str, ours: bool
    ) -> Outcomes:
        """`ours` says that no function of the user's sees the fits or their data."""
        plain = {name for name in names if ours and sees_only_numbers(self.estimators[name])}
        groups = self._groups(names)
        tasks = [(fold, group) for fold in folds for group in groups]
        workers = joblib.effective_n_jobs(self.n_jobs)
        tasks = _fill_idle_workers(tasks, workers)
        # scikit-learn's wrappers carry its settings to workers, but reset the warning filters.
        jobs = joblib if workers == 1 else sklearn_parallel
        streams = get_active_backend()[0].supports_return_generator
        parallel = jobs.Parallel(
            self.n_jobs, return_as="generator" if streams else "list", **self.parallel_options
        )
        outcomes: Outcomes = defaultdict(list)
        with ProgressBar(label, self.progress) as bar:
            data = {
                name: self._shared_cells if name in plain else self._shared_data for name in names
            }
            results = parallel(
                jobs.delayed(run_task)(data[group[0].name], job, fold, group)
                for fold, group in tasks
            )
            for done, (result, (_, group)) in enumerate(zip(results, tasks, strict=True), 1):
                for entry, outcome in zip(group, result, strict=True):
                    outcomes[entry.name].append(outcome)
                bar(done / len(tasks))
        return {name: outcomes[name] for name in names}

    def _groups(self, names: Sequence[Hashable]) -> list[list[Entry]]:
        estimators = {name: self.estimators[name] for name in names}
        return group_by_prefix(estimators, self.data.fit_params)

    @cached_property
    def _shared_data(self) -> Any:
        return share(self.data)

    @cached_property
    def _shared_cells(self) -> Any:
        if (cells := frame_cells(self.data.X)) is None:
            return self._shared_data
        return share(replace(self.data, X=cells))


def named_score(ranking: Ranking, scoring: str, folds: str) -> Ranking:
    note = f"Score: {scoring} on {folds}. Complexity: {ranking.measure}."
    return replace(ranking, scoring=scoring, notes=(note, *ranking.notes))


def _fill_idle_workers(
    tasks: list[tuple[Fold, list[Entry]]], workers: int
) -> list[tuple[Fold, list[Entry]]]:
    """Split the groups of the last round among workers that would otherwise wait."""
    whole = len(tasks) - len(tasks) % workers
    filled = tasks[:whole]
    for fold, group in tasks[whole:]:
        pieces = min(len(group), workers // (len(tasks) - whole))
        cuts = [len(group) * piece // pieces for piece in range(pieces + 1)]
        filled += [(fold, group[start:stop]) for start, stop in pairwise(cuts)]
    return filled


def _measure(complexity: Any, seed: int, fit: Fit) -> float:
    if callable(complexity):
        return check_number(complexity(fit.model), "the result of complexity(fitted)")
    if complexity == "dof":
        return float(_dof(seed, not any(map(uses_targets, fit.head)), fit).mean())
    size = size_of(fit.model)
    return size.numbers if complexity == "parameters" else size.bits


def _dof(seed: int, skip_head: bool, fit: Fit) -> FloatArray:
    if fit.y is None:
        raise ValueError('complexity="dof" needs y')
    model, X = (fit.tail, fit.tail_X) if skip_head else (fit.model, fit.X)
    return dof_draws(model, X, as_labels(fit.y, "y", count_rows(X)), _DOF_REFITS, seed)


def _dof_if_defined(seed: int, skip_head: bool, fit: Fit) -> FloatArray | None:
    try:
        draws = _dof(seed, skip_head, fit)
    except Exception:  # a model that takes no perturbed targets is left to its score
        return None
    return draws if np.isfinite(draws).all() else None
