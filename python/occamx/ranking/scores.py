"""From scores and sizes to a ranking."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from math import nan
from textwrap import shorten
from typing import Any

import numpy as np

from occamx._convert import as_numbers, check_number
from occamx._convert.tables import as_cells, column_labels
from occamx._runtime import kernel_seed
from occamx._types import Data, FloatArray, RandomState
from occamx._warnings import warn
from occamx.ranking.result import Candidate, Ranking, Verdict
from occamx.ranking.rule import Rule

_NAMED_FAILURES = 3
_MAX_CANDIDATES = 100_000


def rank_scores(
    scores: Mapping[Any, Data],
    complexity: Mapping[Any, float],
    *,
    margin: float | None = None,
    repeats: float = 1,
    random_state: RandomState = 0,
) -> Ranking:
    """Pick the simplest candidate that held-out scores cannot tell from the best.

    A candidate is good enough when its gap to the best is at most the smaller of two standard
    errors: that of the paired gap, and that of the best's own score. Equal sizes go by score.

    Args:
        scores: {name: scores by fold or by row}, or a dataframe with a column a candidate. Higher
            is better, and all share the same folds. A NaN or infinite score fails its candidate.
        complexity: {name: number}; lower is simpler.
        margin: the gap to accept, in score units, in place of the standard errors.
        repeats: how many times the folds were repeated, which must not shrink the errors.
        random_state: seeds the resampling behind `stability`.

    >>> scores = {"line": [0.81, 0.78, 0.84, 0.80], "forest": [0.83, 0.76, 0.85, 0.81]}
    >>> ranking = ox.rank_scores(scores, {"line": 2, "forest": 5000})
    >>> ranking.best, ranking.top, ranking["forest"].verdict
    ('line', 'forest', 'overfit')
    """
    table = _score_table(scores)
    rule = Rule(check_margin(margin), check_number(repeats, "repeats", minimum=1))
    if margin is None and len(next(iter(table.values()))) < 2 * rule.repeats:
        raise ValueError("a standard error needs at least 2 scores a repeat; else give a margin")
    failed = [
        Candidate(name, "failed", reason=reason)
        for name, values in table.items()
        if (reason := describe_bad_score(values))
    ]
    for candidate in failed:
        del table[candidate.name]
    ranking = judge(table, given_sizes(complexity, table), rule, kernel_seed(random_state), failed)
    warn(*ranking.flags)
    return ranking


def judge(
    scores: Mapping[Hashable, FloatArray],
    sizes: Mapping[Hashable, float],
    rule: Rule,
    seed: int,
    dropped: Sequence[Candidate] = (),
    places: Mapping[Hashable, tuple[float, int]] | None = None,
) -> Ranking:
    """The ranking of finite `scores`, followed by the `dropped`. Its flags are not yet raised.

    `places` orders candidates of one size.
    """
    flags = _failure_flags(dropped)
    if not scores:
        if all(candidate.verdict == "failed" for candidate in dropped):
            wrong_type = all(candidate.reason.startswith("TypeError") for candidate in dropped)
            error = TypeError if wrong_type else ValueError
            raise error(f"every candidate failed: {_list_failures(dropped)}")
        return Ranking(tuple(dropped), flags=(*flags, "no candidate meets the requirements"))

    names, matrix, places = list(scores), np.array(list(scores.values())), places or {}
    gaps = rule.gaps(matrix)
    keys = [(sizes[name], *places.get(name, (0.0, 0))) for name in names]
    order = np.unique(keys, axis=0, return_inverse=True)[1].ravel().astype(np.float64)
    pick = rule.pick(matrix, order)
    shares = np.full(len(names), nan)
    if matrix.shape[1] > 1:
        picks = rule.resampled_picks(matrix, order, seed)
        shares = np.bincount(picks, minlength=len(names)) / len(picks)

    means, errors = matrix.mean(axis=1), rule.standard_error(matrix)
    rows = []
    for row in np.lexsort((gaps.gap, order)):
        name = names[row]
        verdict: Verdict = "underfit" if order[row] < order[pick] else "overfit"
        rows.append(
            Candidate(
                name,
                "chosen" if row == pick else verdict,
                score=float(means[row]),
                score_se=float(errors[row]),
                gap=float(gaps.gap[row]),
                gap_se=float(gaps.gap_se[row]),
                tolerance=float(gaps.tolerance[row]),
                complexity=sizes[name],
                stability=float(shares[row]),
            )
        )
    return Ranking(
        (*rows, *dropped), names[pick], names[gaps.top], float(shares[pick]), flags=flags
    )


def check_margin(margin: float | None) -> float | None:
    return None if margin is None else check_number(margin, "margin", minimum=0)


def check_names(names: Iterable[Hashable], argument: str) -> None:
    counts = Counter(iter(names))
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"{argument} has more than one candidate named {repeated[0]!r}")
    if None in counts:
        raise ValueError(f"no candidate in {argument} can be named None, which stands for no pick")
    check_count(len(counts), argument)
    if len(counts) < 2:
        raise ValueError(
            f"ranking is a comparison: {argument} needs at least 2 candidates, got {len(counts)}"
        )


def check_count(candidates: int, argument: str) -> None:
    if candidates > _MAX_CANDIDATES:
        raise ValueError(
            f"{argument} can have at most {_MAX_CANDIDATES:,} candidates, but has {candidates:,}"
        )


def given_sizes(complexity: Mapping[Any, Any], names: Iterable[Hashable]) -> dict[Hashable, float]:
    if not hasattr(complexity, "keys"):
        raise TypeError(f"complexity must map each name to a number, got {complexity!r}")
    if missing := [name for name in names if name not in complexity]:
        raise ValueError(f"complexity has no entry for {missing}")
    return {name: check_number(complexity[name], f"complexity of {name!r}") for name in names}


def describe_bad_score(scores: FloatArray) -> str:
    """Why these scores fail their candidate; empty if they do not."""
    bad = np.flatnonzero(~np.isfinite(scores))
    return f"scored {scores[bad[0]]} on fold {bad[0]}" if len(bad) else ""


def _score_table(scores: Mapping[Any, Data]) -> dict[Hashable, FloatArray]:
    if not isinstance(scores, Mapping):
        if not (labels := column_labels(scores)):
            raise TypeError(f"scores must map names to scores, got a {type(scores).__name__}")
        scores = dict(zip(labels, as_cells(scores, "scores").T, strict=True))
    check_names(scores, "scores")
    table: dict[Hashable, FloatArray] = {}
    for name, values in scores.items():
        vector = np.atleast_1d(as_numbers(values, f"scores[{name!r}]")).astype(np.float64)
        if vector.ndim != 1 or len(vector) == 0:
            raise ValueError(f"scores[{name!r}] must be a vector, but has shape {vector.shape}")
        table[name] = vector
        if len(vector) != len(table[first := next(iter(table))]):
            raise ValueError(
                f"scores must come from the same folds, but {first!r} has {len(table[first])}"
                f" and {name!r} has {len(vector)}"
            )
    return table


def _failure_flags(dropped: Sequence[Candidate]) -> tuple[str, ...]:
    failed = [candidate for candidate in dropped if candidate.verdict == "failed"]
    return (f"left out because they failed: {_list_failures(failed)}",) if failed else ()


def _list_failures(failed: Sequence[Candidate]) -> str:
    listed = "; ".join(
        f"{row.name!r} ({shorten(row.reason, 300)})" for row in failed[:_NAMED_FAILURES]
    )
    others = len(failed) - _NAMED_FAILURES
    return listed + f"; and {others} more" * (others > 0)
