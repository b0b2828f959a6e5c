"""The evidence of one model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

import numpy as np

from occamx._report import Column, Report, Result
from occamx._types import FloatArray
from occamx.evidence.fits import Sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Evidence(Result):
    """The natural log of p(data | model). What does not apply to the method is None.

    Build one yourself to bring another sampler's figure, with its error, into `compare`:

    >>> ox.evidence.Evidence(-52.7, 0.2).error
    0.2
    """

    log_z: float
    error: float = 0.0
    """The standard error of `log_z`; 0 when it is exact."""
    _: KW_ONLY
    converged: bool = True
    method: str = "given"
    log_occam_factor: float | None = None
    """`log_z` minus the log-likelihood at the posterior mode."""
    n_calls: int | None = None
    """At how many points the likelihood was evaluated."""
    names: Sequence[str] | None = None
    """The parameters, in the order of `mode` and of the columns of `draws`."""
    mode: FloatArray | None = None
    covariance: FloatArray | None = None
    """Of the posterior, where it is known without draws."""
    draws: FloatArray | None = None
    """Equally weighted posterior draws, one a row."""
    relative_to: str | None = None
    """Set when an improper prior leaves only a Bayes factor, against the model named here."""
    sample: Sample | None = None
    """The data, where they are known, so that `compare` can refuse evidences of different data."""

    @property
    def log_likelihood(self) -> float | None:
        """At the posterior mode."""
        return None if self.log_occam_factor is None else self.log_z - self.log_occam_factor

    @property
    def n_parameters(self) -> int | None:
        return None if self.names is None else len(self.names)

    def _report(self) -> Report:
        verdict = f"log Z = {self.log_z:.4f}"
        if self.error:
            verdict += f" ± {self.error:.2g}"
        if self.relative_to:
            verdict += f" relative to {self.relative_to}"
        verdict += f" ({self.method}{'' if self.converged else ', NOT CONVERGED'})"
        notes = []
        if self.log_occam_factor is not None:
            notes.append(
                f"Best fit {self.log_likelihood:.4f}, log Occam factor {self.log_occam_factor:.4f}."
            )
        if self.n_calls is not None:
            notes.append(f"{self.n_calls:,} likelihood calls.")
        return Report(verdict, self._columns(), notes)

    def _columns(self) -> list[Column]:
        if not self.names:
            return [Column("log_z", [self.log_z], ".4f"), Column("error", [self.error], ".2g")]
        columns = [Column("parameter", self.names[:])]
        if self.mode is not None:
            columns.append(Column("mode", self.mode, ".6g"))
        if self.draws is not None:
            columns.append(Column("mean", self.draws.mean(axis=0), ".6g"))
            columns.append(Column("sd", self.draws.std(axis=0)))
        elif self.covariance is not None:
            columns.append(Column("sd", np.sqrt(np.diag(self.covariance))))
        return columns

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw log Z as the best fit plus the log Occam factor."""
        from occamx._report.plots import comparison

        fit = math.nan if self.log_likelihood is None else self.log_likelihood
        return comparison.occam_factors([self.method], [fit], [self.log_z], [self.error], ax)
