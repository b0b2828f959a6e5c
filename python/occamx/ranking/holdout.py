"""`rank`: filter the candidates, score the rest on held-out rows, take the simplest good one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from occamx._convert import as_weights
from occamx._convert.tables import column_labels
from occamx._runtime import kernel_seed
from occamx._types import Data, RandomState
from occamx._warnings import warn
from occamx.ranking.contest import Contest, Outcomes, named_score
from occamx.ranking.estimators import name_models, seeded
from occamx.ranking.fitting import Dataset, Fit, describe_error
from occamx.ranking.folds import Folds, draw_splits, forward_splits, with_later_periods
from occamx.ranking.require import Requirement
from occamx.ranking.result import Candidate, Ranking
from occamx.ranking.rows import as_features, as_labels, count_rows, is_ordered
from occamx.ranking.rule import Rule
from occamx.ranking.scores import check_margin
from occamx.ranking.scoring import choose_scoring, resolution
from occamx.ranking.shift import measure_shift
from occamx.ranking.timeline import Timeline
from occamx.ranking.times import read_order
from occamx.ranking.weighting import scorer_takes_weights, weight_params


def rank(
    models: Mapping[Any, Any] | Iterable[Any],
    X: Data,
    y: Data = None,
    *,
    scoring: Any = None,
    cv: Any = None,
    complexity: str | Mapping[Any, float] | Callable[[Any], float] = "parameters",
    margin: float | None = None,
    require: Mapping[str, Requirement] | None = None,
    groups: Data = None,
    time: Data = None,
    deploy_on: Data = None,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool | None = None,
) -> Ranking:
    """Pick the simplest model that held-out scores cannot tell from the best, and refit it.

    A candidate is good enough when its gap to the best is at most the smaller of two standard
    errors: that of the paired gap, and that of the best's own score. Equal sizes are split by
    effective degrees of freedom, then by score. One that raises or scores NaN is reported as
    failed, and the rest go on.

    Args:
        models: {name: unfitted estimator}, or a list; at least two.
        X, y: whatever the estimators take. Without y, models are ranked by their own `score`.
        scoring: a scikit-learn scorer or its name. The default is squared error for regressors and
            the Brier score for classifiers, or accuracy if any gives no probabilities.
        cv: a number of shuffled folds (default 10, stratified for classes), a splitter, or splits.
        complexity: a measure of `ox.complexity`, {name: number}, or a function of a fitted model.
            It is averaged over the fold fits.
        margin: the gap to accept, in score units, in place of the standard errors.
        require: {label: f(fitted, X, y) -> bool}, asked of a fit on all rows; see `ox.require`.
        groups: a label for each row; a group is never divided between training and test rows.
        time: a time for each row, in any order. The folds are then `cv` forward splits, or those
            of a `TimeSeriesSplit` over the distinct times.
        deploy_on: rows like those that the model will meet. Scores are weighted towards them.
        sample_weight: weights for fitting and for scoring.
        n_jobs: how many fits joblib runs at once.
        random_state: seeds the folds, and every candidate that has no seed of its own.
        progress: whether to show a progress bar; by default, when the work proves slow.

    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> models = [DummyRegressor(), LinearRegression(), DecisionTreeRegressor()]
    >>> ranking = ox.rank(models, *load_diabetes(return_X_y=True))
    >>> ranking.best, ranking["DummyRegressor"].verdict
    ('LinearRegression', 'underfit')
    """
    seed, margin = kernel_seed(random_state) % 2**32, check_margin(margin)
    estimators = {name: seeded(model, seed) for name, model in name_models(models).items()}
    X = as_features(X)
    rows = count_rows(X)
    if any(isinstance(values, str) for values in (y, groups, time)):
        raise TypeError("y, groups and time take a value for each row, not the name of a column")
    given_y, y = y, None if y is None else as_labels(y, "y", rows)
    groups = None if groups is None else as_labels(groups, "groups", rows)
    if np.ndim(groups) > 1:
        raise ValueError(f"groups must hold one label a row, but has shape {np.shape(groups)}")
    times = None if time is None else read_order(time, "time", rows)
    classes = y if np.ndim(y) == 1 and all(map(is_classifier, estimators.values())) else None

    fit_weights = weights = as_weights(sample_weight, rows)
    shift = (
        None
        if deploy_on is None
        else measure_shift(X, deploy_on, "deploy_on", seed, n_jobs, progress)
    )
    if shift is not None:
        weights = shift.weights if weights is None else weights * shift.weights
    folds = _make_folds(cv, X, y, groups, times, weights, stratify=classes is not None, seed=seed)
    fit_params, unweighted = weight_params(estimators, fit_weights)
    targets = given_y if classes is not None and is_ordered(given_y) else y
    data = Dataset(X, targets, fit_params, {} if weights is None else {"sample_weight": weights})

    contest = Contest(estimators, data, complexity, seed, n_jobs, progress)
    if require is not None:
        _filter(contest, require)
    scored = [estimators[name] for name in contest.remaining or estimators]
    score = choose_scoring(scoring, scored, y)
    if weights is not None and not scorer_takes_weights(score.scorer):
        raise TypeError(f"scoring must take sample_weight, as the rows are weighted: {score.name}")
    outcomes = contest.cross_validate(folds.folds, score)
    scores = {
        name: folds.paired_scores([outcome.scores for outcome in outcomes[name]], weights)
        for name in contest.remaining
    }
    rule = Rule(margin, folds.repeats, resolution(score.name, y))
    hint = folds.why_undefined(classes)
    ranking = _decide_and_refit(contest, partial(contest.decide, outcomes, scores, rule, hint))

    flags = (*unweighted, *folds.flags(classes, groups))
    kind = "folds" if times is None else "forward splits"
    ranking = replace(
        named_score(ranking, score.name, f"{len(folds.folds)} {kind}"),
        columns=tuple(column_labels(X)),
        timeline=_timeline(contest, outcomes, folds, times, score.name),
        shift=shift,
        flags=(*ranking.flags, *flags, *(shift.flags if shift else ())),
    )
    warn(*ranking.flags)
    return ranking


def _make_folds(
    cv: Any, X: Data, y: Any, groups: Any, times: Any, weights: Any, *, stratify: bool, seed: int
) -> Folds:
    rows = count_rows(X)
    if times is None:
        splits = draw_splits(cv, X, y, groups, rows=rows, stratify=stratify, seed=seed)
    elif groups is None:
        splits = forward_splits(cv, times)
    else:
        raise ValueError("give time or groups, not both; a cv of your own can combine them")
    if weights is not None:
        tested = [(train, np.arange(rows)[test]) for train, test in splits]
        splits = [(train, test[weights[test] > 0]) for train, test in tested if weights[test].any()]
    folds = Folds.of(splits, rows, groups)
    if times is None:
        return folds
    if folds.blocks:
        raise ValueError("sample_weight is zero in all periods but one; time= needs two")
    return with_later_periods(folds)


def _filter(contest: Contest, require: Mapping[str, Requirement]) -> None:
    if not isinstance(require, Mapping) or not all(map(callable, require.values())):
        raise TypeError(f"require must map labels to functions f(fitted, X, y), got {require!r}")
    if not require:
        return
    outcomes = contest.inspect(contest.remaining, partial(_check, require), "requirements")
    for name, outcome in outcomes.items():
        if outcome.error:
            contest.fail(name, outcome.error)
        elif outcome.finding is not None:
            contest.dropped[name] = replace(outcome.finding, name=name)


def _check(require: Mapping[str, Requirement], fit: Fit) -> Candidate | None:
    """Why the fit is dropped, in a row that is yet to be named; None if it is not."""
    missed = []
    for label, requirement in require.items():
        try:
            if not requirement(fit.model, fit.X, fit.y):
                missed.append(str(label))
        except Exception as error:
            return Candidate(None, "failed", reason=f"{label}: {describe_error(error)}")
    return Candidate(None, "filtered", reason=", ".join(missed)) if missed else None


def _decide_and_refit(contest: Contest, decide: Callable[[], Ranking]) -> Ranking:
    while (ranking := decide()).best is not None:
        try:
            return replace(ranking, model=contest.refit(ranking.best))
        except Exception as error:
            contest.fail(ranking.best, f"{describe_error(error)} (when refitted on all rows)")
    return ranking


def _timeline(
    contest: Contest, outcomes: Outcomes, folds: Folds, times: Any, scoring: str
) -> Timeline | None:
    if times is None or not contest.remaining:
        return None
    aged = {
        name: [np.array(outcome.scores, dtype=np.float64) for outcome in outcomes[name]]
        for name in contest.remaining
    }
    spans = times[[fold.tests[0][[0, -1]] for fold in folds.folds]]
    return Timeline.of(aged, spans, scoring)
