"""The rule as a `refit=` callable, for searches that are not our own."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamx._convert import as_vector, check_number
from occamx._types import FloatArray
from occamx.ranking.rule import Rule
from occamx.ranking.scores import check_margin

_Complexity = str | Callable[[dict[str, Any]], float] | Sequence[float]


def simplest(
    complexity: _Complexity,
    *,
    margin: float | None = None,
    metric: str = "score",
    repeats: float = 1,
) -> Callable[[Mapping[str, Any]], int]:
    """A `refit=` for any scikit-learn search: the simplest candidate that is good enough.

    A search keeps no fitted models, so the complexity comes from the settings.

    Args:
        complexity: the name of a parameter that grows with complexity (None counts as unlimited),
            a function of a candidate's parameters, or a number for each candidate.
        margin: the gap to accept, in score units, in place of the standard errors.
        metric: the score to choose by, in a search with several.
        repeats: `n_repeats` of a repeated splitter, which a search's results do not record.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree, grid = DecisionTreeClassifier(random_state=0), {"max_depth": [None, 3, 1]}
    >>> search = GridSearchCV(tree, grid, refit=ox.simplest("max_depth"))
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'max_depth': 3}
    """
    rule = Rule(check_margin(margin), check_number(repeats, "repeats", minimum=1))
    return _Simplest(complexity, rule, metric)


@dataclass(frozen=True)
class _Simplest:
    """A class rather than a closure, so that the search still pickles."""

    complexity: _Complexity
    rule: Rule
    metric: str

    def __call__(self, results: Mapping[str, Any]) -> int:
        pattern = re.compile(rf"split\d+_test_{re.escape(self.metric)}")
        scores = np.array([results[key] for key in results if pattern.fullmatch(key)]).T
        if scores.size == 0:
            known = [key.removeprefix("mean_test_") for key in results if "mean_test_" in key]
            raise ValueError(f"metric must be one of {known}, got {self.metric!r}")
        if self.rule.margin is None and scores.shape[1] < 2 * self.rule.repeats:
            raise ValueError(
                "a standard error needs at least 2 splits a repeat; else give a margin"
            )
        usable = np.isfinite(scores).all(axis=1)
        if "iter" in results:  # successive halving: only the last round saw the same data
            usable &= results["iter"] == np.max(results["iter"])
        if not usable.any():
            raise ValueError("every candidate failed on at least one split")
        sizes = self._sizes(results["params"])
        return int(np.flatnonzero(usable)[self.rule.pick(scores[usable], sizes[usable])])

    def _sizes(self, candidates: Sequence[dict[str, Any]]) -> FloatArray:
        if callable(self.complexity):
            sizes = [self.complexity(settings) for settings in candidates]
        elif not isinstance(self.complexity, str):
            return as_vector(self.complexity, "complexity", length=len(candidates))
        elif lacking := [settings for settings in candidates if self.complexity not in settings]:
            raise ValueError(
                f"complexity must name a parameter of every candidate, but {self.complexity!r} is"
                f" not in {lacking[0]}. To measure the fitted models, use OccamSearchCV"
            )
        else:
            sizes = [settings[self.complexity] for settings in candidates]
        return np.array(
            [
                math.inf if size in (None, math.inf) else check_number(size, "complexity")
                for size in sizes
            ]
        )
