"""What a ranking returns."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from math import nan
from textwrap import shorten
from typing import TYPE_CHECKING, Any, Literal

from occamx._report import Column, Report, Result
from occamx._types import Data
from occamx.ranking.rows import as_features

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from occamx.ranking.shift.result import Shift
    from occamx.ranking.timeline import Timeline

Verdict = Literal["chosen", "underfit", "overfit", "filtered", "failed"]


@dataclass(frozen=True)
class Candidate:
    """One row of a ranking. The numbers are NaN for a candidate that was filtered or failed."""

    name: Hashable
    verdict: Verdict
    score: float = nan
    """The mean held-out score; higher is better."""
    score_se: float = nan
    gap: float = nan
    """How far the score is below the best one."""
    gap_se: float = nan
    """The standard error of the gap, paired by fold."""
    tolerance: float = nan
    """The largest gap that counts as good enough."""
    complexity: float = nan
    dof: float = nan
    """Effective degrees of freedom, where they were measured to split equal sizes."""
    stability: float = nan
    """The share of resamples of the scores in which this candidate is the pick."""
    reason: str = ""
    """The requirements that it missed, or the error that it raised."""


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """The pick and the case for it. `ranking[name]` is a `Candidate`; iterating gives the names."""

    candidates: tuple[Candidate, ...]
    """Simplest first, then those that were filtered or failed."""
    best: Hashable | None = None
    """The name of the pick; None if the requirements left no candidate."""
    top: Hashable | None = None
    """The name of the candidate with the highest score."""
    stability: float = nan
    """How often the pick survives resampling the scores."""
    scoring: str = "score"
    measure: str = "complexity"
    """What the scores and the complexities are."""
    model: Any = None
    """The pick, refitted on all rows."""
    columns: tuple[Hashable, ...] = ()
    """The column names that the model was fitted on, if it had any."""
    timeline: Timeline | None = None
    """With `time=`: the winner in each period, and how scores decay with age."""
    shift: Shift | None = None
    """With `deploy_on=`: how those rows differ, and the weights that the scores were given."""
    notes: tuple[str, ...] = ()

    def __getitem__(self, name: Hashable) -> Candidate:
        for candidate in self.candidates:
            if candidate.name == name:
                return candidate
        raise KeyError(f"no candidate is named {name!r}; the names are {list(self)}")

    def __iter__(self) -> Iterator[Hashable]:
        return (candidate.name for candidate in self.candidates)

    def __len__(self) -> int:
        return len(self.candidates)

    def predict(self, X: Data) -> Any:
        """Predictions of the pick. A dataframe's columns are matched by name."""
        return self._fitted().predict(as_features(X, columns=self.columns))

    def predict_proba(self, X: Data) -> Any:
        """Class probabilities of the pick, in the order of `model.classes_`."""
        return self._fitted().predict_proba(as_features(X, columns=self.columns))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Score against complexity, with the band of good-enough scores and the pick."""
        from occamx._report.plots.ranking import Point, plot_ranking

        scored = [
            Point(row.name, row.verdict, row.complexity, row.score, row.tolerance)
            for row in self.candidates
            if row.verdict not in ("filtered", "failed")
        ]
        return plot_ranking(ax, scored, self.measure, self.scoring)

    def _fitted(self) -> Any:
        if self.best is None:
            raise ValueError("there is no model to predict with: none meets the requirements")
        if self.model is None:
            raise ValueError("this ranking was made from scores alone, and holds no model")
        return self.model

    def _report(self) -> Report:
        def column(field: str, format: str = ".4g") -> Column:
            return Column(field, [getattr(row, field) for row in self.candidates], format)

        plain = {type(name) for name in self} in ({str}, {int}, {float})
        columns = [
            Column("model", [name if plain else str(name) for name in self]),
            column("verdict"),
            column("score", ".5g"),
            *(column(field) for field in ("gap", "gap_se", "tolerance")),
            column("complexity", ",.7g"),
        ]
        if any(row.dof >= 0 for row in self.candidates):
            columns.append(column("dof"))
        if any(row.reason for row in self.candidates):
            columns.append(Column("reason", [shorten(row.reason, 70) for row in self.candidates]))
        notes = [
            *self.notes,
            *(self.timeline.summary(self.best) if self.timeline else ()),
            *([self.shift.summary()] if self.shift else ()),
        ]
        return Report(self._verdict(), columns, notes, max_rows=40)

    def _verdict(self) -> str:
        if self.best is None:
            return "No model is chosen: none meets the requirements."
        pick = self[self.best]
        if sum(row.gap >= 0 for row in self.candidates) == 1:
            return f"Choose {self.best}: it is the only candidate left."
        if self.best == self.top == self.candidates[0].name:
            why = "it has the best score, and nothing is simpler."
        elif self.best == self.top:
            why = "it has the best score, and nothing simpler comes close enough."
        else:
            why = (
                f"it is the simplest model that is good enough, {pick.gap:.4g} behind {self.top}"
                f" where {pick.tolerance:.4g} is allowed."
            )
        sure = f"It stays the pick in {self.stability:.0%} of resamples of the scores."
        return f"Choose {self.best}: {why}" + f"\n{sure}" * (self.stability >= 0)
