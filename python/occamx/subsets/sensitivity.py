"""How inclusion probabilities move across priors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from occamx._convert import check_choice
from occamx._report import Column, Report, Result
from occamx._types import FloatArray
from occamx._warnings import warn
from occamx.subsets.average import SubsetAverage, names
from occamx.subsets.problem import PRIORS, check_prior
from occamx.subsets.summary import average_models
from occamx.subsets.terms import MODEL_PRIORS, as_list

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Result):
    """Inclusion probabilities under several priors, of which the first is the original."""

    features: tuple[str, ...]
    priors: tuple[str, ...]
    inclusion: FloatArray
    """A row for each feature and a column for each prior."""

    @property
    def spread(self) -> FloatArray:
        """For each feature, its highest inclusion less its lowest."""
        return np.asarray(np.ptp(self.inclusion, axis=1))

    @property
    def unstable(self) -> tuple[str, ...]:
        """The features that are in the median model under some priors but not under others."""
        chosen = self.inclusion > 0.5
        mixed = chosen.any(axis=1) & ~chosen.all(axis=1)
        return tuple(self.features[f] for f in np.flatnonzero(mixed))

    def plot(self, ax: Axes | None = None) -> Axes:
        from occamx._report.plots.subsets import inclusion_ranges

        return inclusion_ranges(self.features, self.priors, self.inclusion, ax)

    def _report(self) -> Report:
        order = np.argsort(-self.inclusion[:, 0], kind="stable")
        columns = [Column("feature", [self.features[f] for f in order])]
        for prior, values in zip(self.priors, self.inclusion[order].T, strict=True):
            columns.append(Column(prior, values, ".3f"))
        verdict = (
            f"The prior decides whether these are in or out: {names(self.unstable)}."
            if self.unstable
            else f"All {len(self.priors)} priors pick the same predictors."
        )
        return Report(verdict, [*columns, Column("spread", self.spread[order], ".3f")], max_rows=50)


def vary_priors(
    original: SubsetAverage,
    priors: Sequence[str | float] | str | float | None,
    model_priors: Sequence[str] | None,
    n_jobs: int | None,
    progress: bool | None,
) -> Sensitivity:
    problem = original._problem
    if priors is None and model_priors is None:
        priors, model_priors = [prior for prior in PRIORS if prior != "aic"], MODEL_PRIORS
    variants = {}
    for given in as_list(priors):
        if (prior := check_prior(given, problem.family)) != problem.prior:
            variants[_label(prior)] = replace(problem, prior=prior)
    for given in as_list(model_priors):
        if (name := check_choice(given, "model_priors", MODEL_PRIORS)) != problem.terms.model_prior:
            terms = replace(problem.terms, model_prior=name)
            variants[f"{name} models"] = replace(problem, terms=terms)

    runs = {_label(problem.prior): original}
    runs |= {label: average_models(case, n_jobs, progress) for label, case in variants.items()}
    news = [
        f"under {label}, {flag}"
        for label, run in runs.items()
        for flag in run.flags
        if flag not in original.flags
    ]
    warn(*news)
    inclusion = np.column_stack([run.inclusion for run in runs.values()])
    return Sensitivity(original.features, tuple(runs), inclusion, flags=(*original.flags, *news))


def _label(prior: str | float) -> str:
    return prior if isinstance(prior, str) else f"g={prior:g}"
