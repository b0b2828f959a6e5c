"""Choose an imputer by hiding observed cells and scoring how well each gets them back."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

import numpy as np

from occamx._convert import as_table, check_int
from occamx._runtime import ProgressBar, kernel_seed, workers
from occamx._types import BoolArray, Data, FloatArray, RandomState
from occamx._warnings import warn
from occamx.impute.columnwise import MeanImputer, RingImputer
from occamx.impute.donors import Donors, column_spreads
from occamx.impute.filler import Filler
from occamx.impute.hiding import Hider
from occamx.impute.knn import KNNImputer
from occamx.ranking import Ranking, rank_scores
from occamx.ranking.scores import check_margin

_FOLDS = 10
_MOST_KS = 100
_LARGEST_K = 10_000


@dataclass(frozen=True)
class _Imputers:
    """The candidates: the column mean, then the ring and the nearest rows at each of their k."""

    ring_ks: list[int]
    row_ks: list[int]
    n_jobs: int | None

    def sizes(self, rows: int, columns: int) -> dict[str, float]:
        """A mean of k donors has 1 / k of their freedom. Nearest rows must also be kept."""
        return {
            "mean": 1,
            **{f"ring(k={k})": rows / k for k in self.ring_ks},
            **{f"knn(k={k})": rows + rows * columns / k for k in self.row_ks},
        }

    def estimators(self) -> list[Any]:
        return [
            MeanImputer(),
            *(RingImputer(k) for k in self.ring_ks),
            *(KNNImputer(k, scale=True, n_jobs=self.n_jobs) for k in self.row_ks),
        ]

    def fills(self, shown: FloatArray, wanted: BoolArray, means: FloatArray) -> FloatArray:
        """Candidates x wanted cells, of a table in standard units. One search serves every k."""
        cells = np.flatnonzero(wanted)
        means = means[cells % len(means)]
        fills = [means, *(ring.fill(shown, 0, "X").take(cells) for ring in self._rings)]
        if self.row_ks:
            donors = Donors(shown, scale=False)
            values = donors.nearest(shown, wanted, max(self.row_ks), workers(self.n_jobs)).values
            found, last = values == values, [k - 1 for k in self.row_ks]
            totals = np.where(found, values, 0).cumsum(axis=0)[last]
            fills += list(np.where(found[0], totals / found.cumsum(axis=0)[last].clip(1), means))
        return np.array(fills)

    @cached_property
    def _rings(self) -> list[Filler]:
        return [Filler(k, None, self.n_jobs, ends_join=True) for k in self.ring_ks]


def choose(
    X: Data,
    *,
    n_neighbors: Iterable[int] = (1, 3, 5, 10, 20),
    ring_k: Iterable[int] = (1, 2, 4),
    margin: float | None = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Ranking:
    """Pick the simplest imputer that is good enough: the mean, the ring, or the nearest rows.

    The gaps of `X` are copied onto other rows, which hides observed cells in the same columns, runs
    and combinations. The score is minus the squared error on those, in units of column variance.

    Args:
        X: Rows x columns, with or without gaps.
        n_neighbors: The k to try for the nearest rows, which are found on scaled columns. Up to
            100 values, none above 10,000.
        ring_k: The k to try for `ring`, within the same limits.
        margin: The gap in score to accept, in place of the standard errors.
        random_state: Seeds the choice of cells to hide.
        n_jobs: Threads; every core by default. The result does not depend on it.
        progress: Whether to show a bar; by default only for slow work on a terminal.

    Returns:
        A ranking whose `model` is the pick, fitted on `X`: `model.transform(X)` fills the gaps.

    >>> wave = np.sin(np.linspace(0, 2 * np.pi, 200))
    >>> wave[::7] = np.nan
    >>> ox.impute.choose(wave).best.startswith("ring")
    True
    """
    table = as_table(X, "X", allow_missing=True)
    empty = np.isnan(table.values).all(axis=0)
    if empty.any():
        raise ValueError(f"column {table.names[empty.argmax()]!r} of X has no observed value")
    rows, columns = table.values.shape
    imputers = _Imputers(
        _usable_ks(ring_k, "ring_k", rows),
        _usable_ks(n_neighbors, "n_neighbors", rows if columns > 1 else 0),
        n_jobs,
    )
    sizes = imputers.sizes(rows, columns)
    if len(sizes) < 2:
        raise ValueError(f"no k in n_neighbors or ring_k suits X of shape {(rows, columns)}")
    check_margin(margin)
    seed = kernel_seed(random_state)

    with ProgressBar("choosing an imputer", progress) as bar:
        scores = _fold_scores(table.values, imputers, np.random.default_rng(seed), bar)
    if len(scores) < 2:
        raise ValueError("X has too few observed values to hide any and compare imputers")
    by_name = dict(zip(sizes, np.transpose(scores), strict=True))
    ranking = rank_scores(by_name, sizes, margin=margin, random_state=seed)

    model = dict(zip(sizes, imputers.estimators(), strict=True))[str(ranking.best)]
    flags = (f"only {len(scores)} folds had cells to hide",) * (len(scores) < _FOLDS // 2)
    warn(*flags)
    return replace(
        ranking,
        model=model.fit(X),
        scoring="neg_scaled_squared_error",
        measure="effective size",
        flags=(*ranking.flags, *flags),
    )


def _usable_ks(values: Iterable[int], name: str, rows: int) -> list[int]:
    listed = list(islice(values, _MOST_KS + 1)) if isinstance(values, Iterable) else [values]
    if len(listed) > _MOST_KS:
        raise ValueError(f"{name} may hold at most {_MOST_KS} values")
    ks = sorted(k for k in {check_int(value, name, minimum=1) for value in listed} if k < rows)
    return [check_int(k, name, maximum=_LARGEST_K) for k in ks]


def _fold_scores(
    values: FloatArray, imputers: _Imputers, rng: np.random.Generator, bar: ProgressBar
) -> list[FloatArray]:
    """Each candidate's score, for each stretch of rows in which cells could be hidden."""
    # Standard units change no fill, and keep large offsets out of the errors.
    values = np.ascontiguousarray((values - np.fmin.reduce(values)) / column_spreads(values))
    missing = np.isnan(values)
    hider, scores = Hider(missing, rng), []
    totals, counts = np.nansum(values, axis=0), len(values) - np.count_nonzero(missing, axis=0)
    edges = np.unique(np.linspace(0, len(values), _FOLDS + 1).astype(int))
    for start, stop in pairwise(edges):
        bar(start / len(values))
        errors, weights = [], []
        for hidden, scored, weight in hider.trials(range(start, stop)):
            shown, own = values.copy(), hidden[start:stop]
            shown[start:stop][own] = np.nan
            gone = values[start:stop].sum(axis=0, where=own)
            means = (totals - gone) / (counts - own.sum(axis=0))
            errors.append(imputers.fills(shown, scored, means) - values[scored])
            weights.append(weight)
        if errors:
            scores.append(-np.average(np.hstack(errors) ** 2, axis=1, weights=np.hstack(weights)))
    return scores
