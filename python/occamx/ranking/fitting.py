"""One task: fit a group of candidates on one fold and score them. This runs on the workers."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from occamx._types import Data, IntArray
from occamx.ranking.folds import Fold
from occamx.ranking.prefixes import Entry
from occamx.ranking.rows import count_rows, take_rows
from occamx.ranking.scoring import Scoring


@dataclass(frozen=True)
class Dataset:
    """What every task reads. Parameters with a value for each row are cut along with X."""

    X: Data
    y: Data
    fit_params: Mapping[Hashable, Mapping[str, Any]] = field(default_factory=dict)
    score_params: Mapping[str, Any] = field(default_factory=dict)

    def cut(self, params: Mapping[str, Any], rows: IntArray) -> dict[str, Any]:
        return {
            key: take_rows(value, rows) if self._is_by_row(value) else value
            for key, value in params.items()
        }

    def _is_by_row(self, value: Any) -> bool:
        sized = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
        return sized and count_rows(value) == count_rows(self.X)


@dataclass(frozen=True)
class Fit:
    """A fitted model and its data; `tail` is what follows its shared `head`, fitted on `tail_X`."""

    model: Any
    X: Data
    y: Data
    head: Sequence[Any]
    tail: Any
    tail_X: Data


@dataclass(frozen=True)
class Job:
    """What to do with each fit. An error in `inspect` is never the candidate's, and is raised.

    `keeps_rows` says that `inspect` reads X, which the fit must then not overwrite.
    """

    scoring: Scoring | None = None
    inspect: Callable[[Fit], Any] | None = None
    keeps_rows: bool = True
    raise_errors: bool = False


@dataclass(frozen=True)
class Outcome:
    """A score for each of the fold's test sets and what `inspect` found, or else an error."""

    scores: Sequence[Any] = ()
    finding: Any = None
    fit_time: float = 0.0
    score_time: float = 0.0
    error: str = ""


@dataclass(frozen=True)
class _Stage:
    """The fold's rows after some shared steps, and the time that fitting those took."""

    prefix: tuple[int, ...]
    steps: tuple[Any, ...]
    train: Data
    tests: list[Data]
    seconds: float = 0.0


def run_task(data: Dataset, job: Job, fold: Fold, entries: Sequence[Entry]) -> list[Outcome]:
    task = _Task(data, job, fold, entries)
    return [task.evaluate(entry) for entry in entries]


def describe_error(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


class _Task:
    """Holds the stages on the way to the current candidate, and no others."""

    def __init__(self, data: Dataset, job: Job, fold: Fold, entries: Sequence[Entry]) -> None:
        self._data, self._job, self._fold = data, job, fold
        self._y = take_rows(data.y, fold.train)
        parts = [take_rows(data.X, rows) for rows in (fold.train, *fold.tests)]
        if get_tags(entries[0].estimator).input_tags.pairwise:
            parts = [_training_columns(part, fold.train, count_rows(data.X)) for part in parts]
        self._stages = [_Stage((), (), parts[0], parts[1:])]
        # An estimator may overwrite its input (copy=False), which a later reader must not see.
        self._lend: Callable[[Data], Data] = deepcopy if entries[0].prefix else lambda rows: rows

    def evaluate(self, entry: Entry) -> Outcome:
        try:
            stage = self._reach(entry)
            start = perf_counter()
            fit = self._fit(entry, stage)
            fitted_at = perf_counter()
            scores = self._score(fit, stage)
        except Exception as error:
            if self._job.raise_errors:
                raise
            return Outcome(error=describe_error(error))
        times = stage.seconds + fitted_at - start, perf_counter() - fitted_at
        return Outcome(scores, self._job.inspect and self._job.inspect(fit), *times)

    def _reach(self, entry: Entry) -> _Stage:
        stages = self._stages
        while stages[-1].prefix != entry.prefix[: len(stages) - 1]:
            stages.pop()
        for depth in range(len(stages), len(entry.prefix) + 1):
            step = entry.estimator.steps[depth - 1][1]
            stages.append(self._advance(stages[-1], step, entry.prefix[:depth]))
        return stages[-1]

    def _advance(self, stage: _Stage, step: Any, prefix: tuple[int, ...]) -> _Stage:
        if step is None or step == "passthrough":
            return _Stage(prefix, (*stage.steps, step), stage.train, stage.tests, stage.seconds)
        start = perf_counter()
        alone = Pipeline([("step", clone(step)), ("end", "passthrough")])
        train = alone.fit_transform(self._lend(stage.train), self._y)
        seconds = stage.seconds + perf_counter() - start
        tests = [alone[0].transform(self._lend(test)) for test in stage.tests]
        return _Stage(prefix, (*stage.steps, alone[0]), train, tests, seconds)

    def _fit(self, entry: Entry, stage: _Stage) -> Fit:
        depth = len(stage.steps)
        model = tail = clone(entry.estimator[depth:] if depth else entry.estimator)
        params = self._data.cut(self._data.fit_params.get(entry.name, {}), self._fold.train)
        targets = () if self._y is None else (self._y,)
        lend = deepcopy if self._job.keeps_rows else self._lend
        tail.fit(lend(stage.train), *targets, **params)
        if depth:
            names = (name for name, _ in entry.estimator.steps)
            model = Pipeline([*zip(names, stage.steps, strict=False), *tail.steps])
        return Fit(model, self._stages[0].train, self._y, stage.steps, tail, stage.train)

    def _score(self, fit: Fit, stage: _Stage) -> list[Any]:
        if (scoring := self._job.scoring) is None:
            return []
        model, stage = (fit.tail, stage) if scoring.only_predicts else (fit.model, self._stages[0])
        data = self._data
        return [
            scoring.scorer(
                model, self._lend(X), take_rows(data.y, rows), **data.cut(data.score_params, rows)
            )
            for X, rows in zip(stage.tests, self._fold.tests, strict=True)
        ]


def _training_columns(part: Data, train: IntArray, rows: int) -> Data:
    if part.shape[1:] != (rows,):
        raise ValueError("X must be a square matrix for a precomputed kernel or metric")
    return (part.iloc if hasattr(part, "iloc") else part)[:, train]
