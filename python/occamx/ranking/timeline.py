"""What forward splits show: who wins in each period, and how scores decay as a fit ages."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from occamx._report import Column, Report, Result
from occamx._types import FloatArray
from occamx.ranking.times import in_fixed_units

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Timeline(Result):
    """Scores through time. The rows of `scores` and `decay` follow `names`."""

    names: tuple[Hashable, ...]
    start: NDArray[Any]
    end: NDArray[Any]
    """The first and last time of each period."""
    scores: FloatArray
    """By period, for a fit on everything before that period."""
    decay: FloatArray
    """By age: the change in score when the fit is that many periods out of date."""
    scoring: str

    @classmethod
    def of(
        cls, aged: Mapping[Hashable, list[FloatArray]], spans: NDArray[Any], scoring: str
    ) -> Timeline:
        """`aged[name][period]` has the scores of that period's fit on it and on each later one."""
        periods = range(len(spans))
        fresh = np.array([[fit[0] for fit in fits] for fits in aged.values()])
        # An old fit is set against the fresh one on the same period, as some periods are harder.
        decay = [
            [np.mean([fit[age] for fit in fits if age < len(fit)] - own[age:]) for age in periods]
            for fits, own in zip(aged.values(), fresh, strict=True)
        ]
        return cls(tuple(aged), spans[:, 0], spans[:, 1], fresh, np.array(decay), scoring)

    @property
    def winners(self) -> tuple[Hashable, ...]:
        """The name of the top scorer in each period."""
        return tuple(self.names[row] for row in self.scores.argmax(axis=0))

    def summary(self, pick: Hashable) -> tuple[str, ...]:
        """The winners and the decay of `pick`, a sentence each."""
        runs = [(name, len(list(run))) for name, run in groupby(self.winners)]
        winners = ", ".join(f"{name}{f' (x{count})' * (count > 1)}" for name, count in runs)
        changes = ", ".join(f"{change:+.3g}" for change in self.decay[self.names.index(pick), 1:4])
        return (
            f"Winner by period: {winners}.",
            f"With each further period of age, the pick's score has moved by {changes};"
            " see .timeline.",
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each candidate's score against the age of its fit."""
        from occamx._report.plots.ranking import plot_decay

        by_age = self.scores.mean(axis=1, keepdims=True) + self.decay
        return plot_decay(ax, self.names, by_age, self.scoring)

    def _report(self) -> Report:
        leader = max(self.names, key=self.winners.count)
        wins = self.winners.count(leader)
        return Report(
            f"{leader} has the best score in {wins} of {len(self.winners)} periods.",
            [
                Column("from", _readable(self.start), ".10g"),
                Column("to", _readable(self.end), ".10g"),
                Column("winner", [str(name) for name in self.winners]),
                *(
                    Column(f"score: {name}", scores)
                    for name, scores in zip(self.names, self.scores, strict=True)
                ),
            ],
        )


def _readable(times: NDArray[Any]) -> NDArray[Any]:
    """In units that every dataframe takes; dates lose a time of day that is always midnight."""
    if times.dtype.kind == "M" and (times == (days := times.astype("datetime64[D]"))).all():
        return days
    return in_fixed_units(times) if times.dtype.kind in "Mm" else times
