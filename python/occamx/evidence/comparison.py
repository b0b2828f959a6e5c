"""The result of `compare`, `compare_curves` and every `select_*` of a model family."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from occamx._convert import check_choice
from occamx._report import Column, Report, Result
from occamx._types import Data, FloatArray
from occamx._warnings import warn
from occamx.evidence import averaging
from occamx.evidence.candidates import Candidate, LogBayesFactor
from occamx.evidence.contest import Contest, describe_exclusion, named_flags

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABELS = {
    "evidence": "evidence",
    "bic": "BIC",
    "aic": "AIC",
    "aicc": "AICc",
    "icl": "ICL",
    "loo": "leave-one-out error",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """Models with their probabilities. `c[name]` is one `Candidate`; iterating gives the names.

    A family scores each model as a `Candidate` and calls `from_candidates`. It may subclass this
    to add fields, and override `plot`, `_columns` or `_notes`. For how a fitted model of our own
    takes part in `compare` and in `predict`, see `occamx.evidence.fits`.
    """

    by: str
    best: Any
    """The name of the most probable model; of equals, the one with the fewest parameters."""
    too_close: bool
    """Whether a rival ties with the best, or lies within two numerical errors of it."""
    _contest: Contest

    @classmethod
    def from_candidates(
        cls,
        candidates: Sequence[Candidate],
        by: str,
        *,
        prior: Mapping[Any, float] | None = None,
        log_weights: Sequence[float] | None = None,
        flags: Sequence[str] = (),
        warn_of_all: bool = False,
        **fields: Any,
    ) -> Self:
        """Weigh the candidates, pick the best and warn of what is doubtful.

        A model weighs exp(criterion) by "evidence" and otherwise exp(-criterion / 2), unless
        `log_weights` says differently. The flags of the best model, and of any whose evidence is
        in doubt, join `flags`; the rest only show in the table, unless `warn_of_all`. `fields` are
        a subclass's own.
        """
        contest = Contest.weigh(candidates, by, log_weights, prior)
        best, rivals = contest.leaders()
        doubts = (*flags, *contest.doubts(best, rivals, of_all=warn_of_all))
        if doubts:
            warn(*doubts)
        return cls(
            by=by, best=best.name, too_close=bool(rivals), _contest=contest, flags=doubts, **fields
        )

    @cached_property
    def candidates(self) -> tuple[Candidate, ...]:
        """In the order given."""
        return self._contest.with_probabilities()

    def __getitem__(self, name: Hashable) -> Candidate:
        return self.candidates[self._position(name)]

    def __iter__(self) -> Iterator[Any]:
        return (candidate.name for candidate in self.candidates)

    def __len__(self) -> int:
        return len(self.candidates)

    @property
    def model(self) -> Any:
        """The best model."""
        return self[self.best].model

    @property
    def probabilities(self) -> dict[Any, float]:
        """Each model's probability, best first."""
        return {candidate.name: candidate.probability for candidate in self._ranked()}

    def log_bayes_factor(self, a: Hashable, b: Hashable) -> LogBayesFactor:
        """How much the data favour `a` over `b`, whatever the model prior.

        It is a float with `.error`, `.strength`, `.converged` and `.flags`. By an information
        criterion it is half the difference of the two.
        """
        for candidate in (self[a], self[b]):
            if candidate.status != "ok":
                raise ValueError(f"no Bayes factor: {describe_exclusion(candidate)}")
        factor = self._log_bayes_factor(self[a], self[b])
        if math.isnan(factor):
            raise ValueError(f"no Bayes factor: both {a!r} and {b!r} are ruled out")
        if not factor.converged:
            warn(*factor.flags)
        return factor

    def predict(self, X: Data, *, return_std: bool = False, offset: Data = None) -> Any:
        """The models' predictions, averaged by their probabilities; for classifiers, the class.

        `X` may map each name to that model's own columns. `return_std` adds the standard deviation
        of a new observation, which holds the noise, the uncertainty of each model's parameters and
        the disagreement between the models. `offset` goes to the models that were fitted with an
        offset or an exposure, on the scale of the linear predictor: the log of an exposure.
        """
        return averaging.predict(self._ranked(), X, offset, return_std)

    def predict_proba(self, X: Data) -> FloatArray:
        """The classifiers' averaged probabilities, in the order of the best model's classes."""
        return averaging.predict_proba(self._ranked(), X, None)

    def average(self, values: Mapping[Any, Any]) -> averaging.Average:
        """Average a quantity over the models, given as {name: a value, or its posterior draws}.

        Axis 0 of an array or a dataframe is the draws, so pass one unlabelled vector as `[vector]`.
        A series with text labels is one vector. Labels and columns are matched by name, and
        `.names` has their order.

        The result has `.mean` and `.sd`, and splits the variance into `.within` and `.between`.
        """
        return averaging.average(self._ranked(), values, self.flags)

    def plot(self, ax: Axes | None = None, *, kind: str = "probabilities") -> Axes:
        """Draw the model "probabilities", or for "occam" each fit against its Occam factor."""
        from occamx._report.plots import comparison

        shown = [candidate for candidate in self._ranked() if candidate.status == "ok"]
        if len(shown) <= comparison.MAX_MODELS and all(type(name) is int for name in self):
            shown.sort(key=lambda candidate: candidate.name)  # such as degrees
        names = [candidate.name for candidate in shown]
        if check_choice(kind, "kind", ("probabilities", "occam")) == "probabilities":
            probabilities = [candidate.probability for candidate in shown]
            return comparison.probabilities(names, probabilities, _LABELS[self.by], ax)
        fits, totals = zip(*map(self._fit_and_total, shown), strict=True)
        errors = [candidate.error for candidate in shown]
        return comparison.occam_factors(names, fits, totals, errors, ax, by=_LABELS[self.by])

    def _fit_and_total(self, candidate: Candidate) -> tuple[float, float]:
        """The log-likelihood, and on its scale what is left after the price of complexity."""
        fit = math.nan if candidate.log_likelihood is None else candidate.log_likelihood
        return fit, self._contest.log_weights[self._position(candidate.name)]

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {name: position for position, name in enumerate(self)}

    def _position(self, name: Hashable) -> int:
        if name not in self._positions:
            raise KeyError(f"no model is named {name!r}; the names are {list(self)}")
        return self._positions[name]

    def _ranked(self) -> list[Candidate]:
        return [self.candidates[position] for position in self._contest.ranking()]

    def _log_bayes_factor(self, a: Candidate, b: Candidate) -> LogBayesFactor:
        if a is b:
            return LogBayesFactor(0.0)
        return LogBayesFactor(
            self._contest.log_ratio(self._position(a.name), self._position(b.name)),
            math.hypot(a.error, b.error),
            a.converged and b.converged,
            (*named_flags(a), *named_flags(b)),
        )

    def _report(self) -> Report:
        ranked = self._ranked()
        return Report(self._verdict(ranked), self._columns(ranked), self._notes())

    def _verdict(self, ranked: Sequence[Candidate]) -> str:
        best, *rest = ranked
        verdict = f"Best by {_LABELS[self.by]}: {self._label(best.name)}, "
        verdict += f"with probability {best.probability:.3g}."
        if not rest or rest[0].status != "ok":
            return verdict
        rival, factor = self._label(rest[0].name), self._log_bayes_factor(best, rest[0])
        if not factor and not factor.error:
            return f"{verdict}\nIt ties with {rival}."
        figure = "log Bayes factor" if self.by in ("evidence", "bic") else "log weight ratio"
        figure += f" {factor:.2f}" + (f" ± {factor.error:.2g}" if factor.error else "")
        if self.too_close:
            return f"Too close to call ({figure} against {rival}).\n{verdict}"
        if factor < 0:
            return f"{verdict}\nIt leads through its prior: the data favour {rival} ({figure})."
        return f"{verdict}\nThe evidence against {rival} is {factor.strength} ({figure})."

    def _columns(self, ranked: Sequence[Candidate]) -> list[Column]:
        """The table's columns, with a row for each of `ranked`."""
        names: list[Any] = [candidate.name for candidate in ranked]
        if set(map(type, names)) != {int}:
            names = list(map(str, names))
        heading = "log_z" if self.by == "evidence" else self.by
        digits = ".6g" if self.by == "loo" else "z.2f"
        columns = [
            Column("model", names),
            Column("probability", [c.probability for c in ranked], ".3g"),
            Column(heading, [c.criterion for c in ranked], digits),
        ]
        optional = [
            Column("error", [c.error or None for c in ranked], ".2g"),
            Column("log_likelihood", [c.log_likelihood for c in ranked], "z.2f"),
            Column("log_occam_factor", [c.log_occam_factor for c in ranked], "z.2f"),
            Column("n_parameters", [c.n_parameters for c in ranked]),
            Column("note", [_note(c) for c in ranked]),
        ]
        return columns + [c for c in optional if any(value is not None for value in c.values)]

    def _label(self, name: Hashable) -> str:
        """How the verdict refers to a model."""
        return repr(name)

    def _notes(self) -> list[str]:
        """Lines to print under the table."""
        return []


def _note(candidate: Candidate) -> str | None:
    """A short form for the table: each flag up to its explanation."""
    heads = "; ".join(flag.split(": ")[0] for flag in candidate.flags)
    if candidate.status == "ok":
        return heads or None
    return f"{candidate.status}: {heads}" if heads else candidate.status
