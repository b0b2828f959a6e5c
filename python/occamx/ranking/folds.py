"""The folds that every candidate shares, drawn once."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    check_cv,
)

from occamx._convert import check_int
from occamx._types import Data, FloatArray, IntArray
from occamx.ranking.estimators import is_unseeded_splitter

_DEFAULT_FOLDS = 10
_JACKKNIFE_BLOCKS = 10
_MAX_FOLDS, _MAX_FOLD_ROWS, _FOLDS_AT_ANY_SIZE = 100_000, 400_000_000, 100
_MAX_PERIODS = 1000  # each fit is scored on every later one


@dataclass(frozen=True)
class Fold:
    """Rows to fit on, and sets of rows to score that fit on. The first set is the fold's own."""

    train: IntArray
    tests: tuple[IntArray, ...] = ()


@dataclass(frozen=True)
class Folds:
    """`repeats` is how often a tested row is tested.

    A single split has no spread to take an error from. It is then also scored without each of
    `blocks` parts of its test rows in turn, and the jackknife gives the spread.
    """

    folds: Sequence[Fold]
    repeats: float = 1.0
    blocks: int = 0

    @classmethod
    def of(cls, splits: Iterable[tuple[Any, Any]], rows: int, groups: Any = None) -> "Folds":
        everything = np.arange(rows)
        pairs = [(everything[train], everything[test]) for train, test in splits]
        if not pairs or not all(len(train) and len(test) for train, test in pairs):
            raise ValueError("cv must give at least one split, each with training and test rows")
        tested = np.bincount(np.concatenate([test for _, test in pairs]))
        repeats = float(tested.sum() / np.count_nonzero(tested))
        if len(pairs) >= 2 * repeats:
            return cls([Fold(train, (test,)) for train, test in pairs], repeats)

        units = everything if groups is None else np.asarray(groups)
        codes = [np.unique(units[test], return_inverse=True)[1] for _, test in pairs]
        blocks = min(_JACKKNIFE_BLOCKS, *(int(code.max()) + 1 for code in codes))
        if blocks < 2:
            raise ValueError("cv tests a single row or group, which gives no standard error")
        folds = [
            Fold(train, (test, *(test[code % blocks != block] for block in range(blocks))))
            for (train, test), code in zip(pairs, codes, strict=True)
        ]
        return cls(folds, repeats, blocks)

    def paired_scores(
        self, scores: Sequence[Sequence[float]], weights: FloatArray | None = None
    ) -> FloatArray:
        """Values with the mean and the standard error of a candidate's scores, by fold and set."""
        own = np.array([by_set[0] for by_set in scores], dtype=np.float64)
        if not np.isfinite(own).all():
            return own
        if weights is not None:
            # A fold of heavy rows counts for more; this is the weighted mean, linearised.
            heft = np.array([weights[fold.tests[0]].mean() for fold in self.folds])
            mean = np.average(own, weights=heft)
            own = mean + (own - mean) * heft / heft.mean()
        if not self.blocks:
            return own
        without = np.array([by_set[1 : self.blocks + 1] for by_set in scores])
        spread = (self.blocks - 1) * (without.mean(axis=1, keepdims=True) - without)
        return np.asarray((own[:, np.newaxis] + spread).ravel())

    def why_undefined(self, labels: Any = None) -> str:
        """A likely reason for a NaN score, to append to the report of one."""
        tests = [fold.tests[0] for fold in self.folds]
        if min(map(len, tests)) == 1:
            return "; a fold has one test row, too few for scores such as r2"
        if labels is not None and (absent := _absent_classes(labels, tests)):
            return f"; a fold has no test row of class {absent[0]!r}, so try fewer folds"
        return ""

    def flags(self, labels: Any, groups: Any) -> Iterator[str]:
        trains = [fold.train for fold in self.folds]
        if labels is not None and (absent := _absent_classes(labels, trains)):
            yield f"a fold has no training row of class {absent[0]!r}, so it cannot be learned"
        if groups is not None:
            codes = np.unique(groups, return_inverse=True)[1]
            if any(np.isin(codes[fold.tests[0]], codes[fold.train]).any() for fold in self.folds):
                yield "cv divides a group between training and test rows, which flatters the scores"


def draw_splits(
    cv: Any, X: Data, y: Any, groups: Any, *, rows: int, stratify: bool, seed: int
) -> list[tuple[Any, Any]]:
    """None or a number gives shuffled folds that keep groups whole and classes balanced."""
    if cv is None or isinstance(cv, Real):
        most = rows if groups is None else len(np.unique(groups))
        if stratify:
            most = min(most, np.unique(y, return_counts=True)[1].max())
        units = "groups" if groups is not None else "rows in a class" if stratify else "rows"
        kinds = [[KFold, StratifiedKFold], [GroupKFold, StratifiedGroupKFold]]
        kind = kinds[groups is not None][stratify]
        cv = kind(_fold_count(cv, most, units), shuffle=True, random_state=seed)
    elif is_unseeded_splitter(cv):
        cv = copy(cv)
        cv.random_state = seed
    if not hasattr(cv, "split") and isinstance(cv, Iterable) and not isinstance(cv, str):
        return _within_limit(cv, rows)
    splitter = check_cv(cv)
    if hasattr(splitter, "get_n_splits"):
        _check_fold_count(splitter.get_n_splits(X, y, groups), rows)
    return _within_limit(splitter.split(X, y, groups), rows)


def forward_splits(cv: Any, times: NDArray[Any]) -> list[tuple[IntArray, IntArray]]:
    """Each period is tested on a fit to all before it. Rows of one timestamp stay together."""
    order = np.argsort(times, kind="stable")
    starts = np.append(np.unique(times[order], return_index=True)[1], len(times))
    if cv is None or isinstance(cv, Real):
        cv = TimeSeriesSplit(_fold_count(cv, len(starts) - 2, "distinct times after the first"))
    elif not isinstance(cv, TimeSeriesSplit):
        raise ValueError(
            f"with time=, cv must be a number of periods or a TimeSeriesSplit, got {cv!r}"
        )

    check_int(cv.n_splits, "with time=, the periods of cv", maximum=_MAX_PERIODS)
    _check_fold_count(cv.n_splits, len(times))

    def rows(stamps: IntArray) -> IntArray:
        return order[starts[stamps[0]] : starts[stamps[-1] + 1]]

    return [(rows(train), rows(test)) for train, test in cv.split(starts[:-1])]


def with_later_periods(folds: Folds) -> Folds:
    """Each fit is also scored on the periods after its own."""
    periods = tuple(fold.tests[0] for fold in folds.folds)
    return Folds([Fold(fold.train, periods[index:]) for index, fold in enumerate(folds.folds)])


def _absent_classes(labels: Any, subsets: Sequence[IntArray]) -> list[Any]:
    classes, codes = np.unique(labels, return_inverse=True)
    fewest = np.min([np.bincount(codes[rows], minlength=len(classes)) for rows in subsets], axis=0)
    return list(classes[fewest == 0].tolist())


def _within_limit(splits: Iterable[tuple[Any, Any]], rows: int) -> list[tuple[Any, Any]]:
    kept = []
    for split in splits:
        kept.append(split)
        _check_fold_count(len(kept), rows)
    return kept


def _check_fold_count(count: int, rows: int) -> None:
    """Every fold keeps the numbers of its rows, so leave-one-out is quadratic in them."""
    most = min(_MAX_FOLDS, max(_FOLDS_AT_ANY_SIZE, _MAX_FOLD_ROWS // max(rows, 1)))
    if count > most:
        raise ValueError(f"cv can have at most {most:,} folds of {rows:,} rows, but has {count:,}")


def _fold_count(cv: Any, most: int, units: str) -> int:
    count = max(2, min(_DEFAULT_FOLDS, most)) if cv is None else check_int(cv, "cv", minimum=2)
    if count > most:
        raise ValueError(f"{count} folds need as many {units}, but there are only {most}")
    return int(count)
