"""The rule inside scikit-learn's searches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import nan
from numbers import Real
from time import perf_counter
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import process_routing

from occamx._convert.tables import column_labels
from occamx._runtime import kernel_seed
from occamx._types import Data, FloatArray, RandomState
from occamx._warnings import warn
from occamx.ranking.contest import Contest, Outcomes, named_score
from occamx.ranking.estimators import seeded
from occamx.ranking.fitting import Dataset, Outcome
from occamx.ranking.folds import Fold, Folds, draw_splits
from occamx.ranking.plain import sees_only_numbers
from occamx.ranking.rows import as_rows, count_rows
from occamx.ranking.rule import Rule
from occamx.ranking.scores import check_count, check_margin
from occamx.ranking.scoring import Scoring, only_predicts, own_score, resolution, scoring_name
from occamx.ranking.weighting import scorer_takes_weights


class OccamSearchCV(GridSearchCV):
    """GridSearchCV that keeps the simplest good-enough candidate, by the rule of `ox.rank`.

    GridSearchCV's arguments, defaults and attributes keep their meaning; `best_*` describe the
    pick. Pipelines that start with the same steps fit those once in each fold. A candidate that
    fails on any fold is never picked, whatever `error_score` fills in.

    Args:
        complexity: a measure of `ox.complexity`, or a function of a fitted model.
        margin: the gap to accept, in score units, in place of the standard errors.
        random_state: seeds a splitter or a candidate that has no seed of its own.
        progress: whether to show a progress bar; by default, when the work proves slow.

    Attributes:
        ranking_: the `Ranking`, with the candidates in it named by their settings.
        cv_results_: also has "complexity" and "verdict".

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> search = ox.OccamSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 3, None]})
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'max_depth': 3}
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = nan,
        return_train_score: bool = False,
        complexity: str | Callable[[Any], float] = "parameters",
        margin: float | None = None,
        random_state: RandomState = 0,
        progress: bool | None = None,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.complexity = complexity
        self.margin = margin
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Data, y: Data = None, **params: Any) -> Self:
        """Score the grid and refit the pick. `params` go where GridSearchCV sends them."""
        margin = check_margin(self.margin)
        if not (self.error_score == "raise" or isinstance(self.error_score, Real)):
            raise ValueError(f"error_score must be 'raise' or a number, got {self.error_score!r}")
        settings = ParameterGrid(self.param_grid)
        check_count(settings.__len__(), "param_grid")  # `len` overflows beyond 2^63
        grid = list(settings)
        scorer = check_scoring(self.estimator, self.scoring)
        contest, folds = self._prepare(grid, scorer, X, y, params)
        scoring = Scoring(
            "score", own_score if self.scoring is None else scorer, only_predicts(self.scoring)
        )
        scored = [self._with_train_rows(fold) for fold in folds.folds]
        outcomes = contest.cross_validate(scored, scoring, raise_errors=self.error_score == "raise")

        metrics = self._find_metrics(outcomes)
        self.n_splits_ = len(folds.folds)
        self.cv_results_ = _parameter_columns(grid) | dict(self._score_columns(outcomes, metrics))
        self.scorer_ = self._scorers(scorer)
        if self.multimetric_ and not self.refit:
            return self  # as in GridSearchCV, no metric has been named to choose by
        metric = self.refit if self.multimetric_ and isinstance(self.refit, str) else metrics[0]
        self._choose(contest, outcomes, folds, metric, margin)
        warn(*self.ranking_.flags)
        return self

    def _prepare(
        self, grid: list[dict[str, Any]], scorer: Any, X: Data, y: Data, params: dict[str, Any]
    ) -> tuple[Contest, Folds]:
        if y is None and get_tags(self).target_tags.required:
            raise ValueError("the estimator requires y to be passed, but the target y is None")
        if not grid:
            raise ValueError("param_grid has no candidates")
        seed = kernel_seed(self.random_state) % 2**32
        X, y = indexable(as_rows(X, "X"), None if y is None else as_rows(y, "y"))
        fit_params, score_params, split_params = self._route(params, scorer)
        estimators = {
            name: seeded(clone(self.estimator).set_params(**clone(settings, safe=False)), seed)
            for name, settings in zip(_names(grid), grid, strict=True)
        }
        own_scorer = not isinstance(self.scoring, str | None)  # which may read the index of y
        if np.ndim(y) == 1 and not own_scorer and all(map(sees_only_numbers, estimators.values())):
            y = cells if (cells := np.asarray(y)).dtype.kind in "biuf" else y
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        groups, rows = split_params.get("groups"), count_rows(X)
        splits = draw_splits(cv, X, y, groups, rows=rows, stratify=False, seed=seed)
        data = Dataset(X, y, dict.fromkeys(estimators, fit_params), score_params)
        options = {"verbose": self.verbose, "pre_dispatch": self.pre_dispatch}
        contest = Contest(
            estimators, data, self.complexity, seed, self.n_jobs, self.progress, options
        )
        return contest, Folds.of(splits, rows, groups)

    def _route(self, params: dict[str, Any], scorer: Any) -> tuple[Any, Any, Any]:
        """The arguments for the estimator, the scorer and the splitter."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            return dict(routed.estimator.fit), dict(routed.scorer.score), routed.splitter.split
        fit_params = {key: value for key, value in params.items() if key != "groups"}
        weights = params.get("sample_weight")
        weighted = weights is not None and scorer_takes_weights(scorer)
        if weights is not None and not weighted:
            warn("scoring takes no sample_weight, so only the fits are weighted")
        return fit_params, {"sample_weight": weights} if weighted else {}, params

    def _with_train_rows(self, fold: Fold) -> Fold:
        return Fold(fold.train, (*fold.tests, fold.train)) if self.return_train_score else fold

    def _find_metrics(self, outcomes: Outcomes) -> list[str]:
        # Only a call shows whether a user's scorer returns several.
        scores = (outcome.scores for by_fold in outcomes.values() for outcome in by_fold)
        first: Any = next(filter(None, scores), [nan])[0]
        self.multimetric_ = isinstance(first, dict)
        if not self.multimetric_:
            return ["score"]
        if not (self.refit is False or callable(self.refit) or self.refit in first):
            raise ValueError(
                f"with several metrics, refit must name the one to choose by, of {list(first)};"
                f" got {self.refit!r}"
            )
        return list(first)

    def _scorers(self, scorer: Any) -> Any:
        if not self.multimetric_ or callable(self.scoring):
            return scorer
        named = self.scoring if isinstance(self.scoring, dict) else {s: s for s in self.scoring}
        return {name: check_scoring(self.estimator, one) for name, one in named.items()}

    def _read(self, outcome: Outcome, metric: str) -> list[float]:
        if outcome.error:
            return [float(self.error_score)]
        return [score[metric] if self.multimetric_ else score for score in outcome.scores]

    def _score_columns(self, outcomes: Outcomes, metrics: list[str]) -> Iterator[tuple[str, Any]]:
        table = list(outcomes.values())
        yield from _summary("fit_time", np.array([[o.fit_time for o in row] for row in table]))
        yield from _summary("score_time", np.array([[o.score_time for o in row] for row in table]))
        parts = {"test": 0, "train": -1} if self.return_train_score else {"test": 0}
        for metric in metrics:
            for part, position in parts.items():
                key = f"{part}_{metric}"
                scores = np.array([[self._read(o, metric)[position] for o in row] for row in table])
                yield from ((f"split{i}_{key}", column) for i, column in enumerate(scores.T))
                yield from _summary(key, scores)
                if part == "test":
                    losses = np.nan_to_num(-scores.mean(axis=1), nan=np.inf)
                    yield f"rank_{key}", rankdata(losses, method="min").astype(np.int32)

    def _choose(
        self, contest: Contest, outcomes: Outcomes, folds: Folds, metric: str, margin: float | None
    ) -> None:
        scores = {
            name: folds.paired_scores([self._read(outcome, metric) for outcome in outcomes[name]])
            for name in contest.remaining
        }
        label = metric if self.multimetric_ else scoring_name(self.scoring)
        rule = Rule(margin, folds.repeats, resolution(label, contest.data.y))
        ranking = contest.decide(outcomes, scores, rule, folds.why_undefined())
        ranking = named_score(ranking, label, f"{len(folds.folds)} folds")
        names, results = list(contest.estimators), self.cv_results_
        rows = {row.name: row for row in ranking.candidates}
        results["complexity"] = np.array([rows[name].complexity for name in names])
        results["verdict"] = np.array([rows[name].verdict for name in names])

        self.best_index_ = (
            self.refit(results) if callable(self.refit) else names.index(ranking.best)
        )
        self.best_params_ = results["params"][self.best_index_]
        self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
        if self.refit:
            start = perf_counter()
            self.best_estimator_ = contest.refit(names[self.best_index_])
            self.refit_time_ = perf_counter() - start
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
            if names[self.best_index_] == ranking.best:
                columns = tuple(column_labels(contest.data.X))
                ranking = replace(ranking, model=self.best_estimator_, columns=columns)
        self.ranking_ = ranking

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.target_tags = inner.target_tags
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        return tags


def _names(grid: list[dict[str, Any]]) -> list[Any]:
    """The settings as text, numbered if two read the same."""
    names = [
        " ".join(", ".join(f"{key}={value}" for key, value in settings.items()).split())
        or "defaults"
        for settings in grid
    ]
    if len(set(names)) == len(names):
        return names
    return [f"#{index} {name}" for index, name in enumerate(names)]


def _parameter_columns(grid: list[dict[str, Any]]) -> dict[str, Any]:
    """A masked array for each parameter; masked where a candidate does not set it."""
    columns: dict[str, Any] = {}
    for key in dict.fromkeys(key for settings in grid for key in settings):
        values = {row: settings[key] for row, settings in enumerate(grid) if key in settings}
        numeric = all(isinstance(value, Real) for value in values.values())
        dtype = np.array([*values.values()]).dtype if numeric else np.dtype(object)
        column = np.ma.MaskedArray(np.empty(len(grid), dtype), mask=True)
        for row, value in values.items():
            column[row] = value
        columns[f"param_{key}"] = column
    return columns | {"params": grid}


def _summary(key: str, values: FloatArray) -> Iterator[tuple[str, FloatArray]]:
    with np.errstate(invalid="ignore"):
        mean, spread = values.mean(axis=1), values.std(axis=1)
    yield f"mean_{key}", mean
    yield f"std_{key}", spread
