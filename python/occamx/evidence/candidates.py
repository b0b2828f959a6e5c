"""One model's entry in a comparison, and the Bayes factor between two."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, Literal, NamedTuple, Self

from occamx.evidence.result import Evidence

INFORMATION_CRITERIA = ("bic", "aic", "aicc")

_VERBAL_SCALE = ((150, "very strong"), (20, "strong"), (3, "positive"))


class Candidate(NamedTuple):
    """One model of a comparison. What is not known of it is None."""

    name: Any
    criterion: float = math.nan
    """log Z, where higher is better, or a criterion such as BIC, where lower is."""
    log_likelihood: float | None = None
    n_parameters: int | None = None
    model: Any = None
    status: Literal["ok", "failed", "degenerate", "inapplicable"] = "ok"
    """Only a candidate that is "ok" can win; the flags of any other say why it is out."""
    flags: tuple[str, ...] = ()
    evidence: Evidence | None = None
    """Where the criterion came from, with its error, convergence and draws."""
    predictor: Any = None
    """Predicts in place of a model from another library."""
    probability: float = math.nan
    """Filled in by the comparison."""

    @classmethod
    def of_evidence(cls, name: Hashable, evidence: Evidence, model: Any = None) -> Self:
        return cls(
            name,
            evidence.log_z,
            evidence.log_likelihood,
            evidence.n_parameters,
            evidence if model is None else model,
            flags=evidence.flags or (() if evidence.converged else ("did not converge",)),
            evidence=evidence,
        )

    @property
    def error(self) -> float:
        """The numerical standard error of the criterion."""
        return 0.0 if self.evidence is None else self.evidence.error

    @property
    def converged(self) -> bool:
        return self.evidence is None or self.evidence.converged

    @property
    def log_occam_factor(self) -> float | None:
        return None if self.evidence is None else self.evidence.log_occam_factor


class LogBayesFactor(float):
    """A float that also carries its standard error, and the flags of both models."""

    error: float
    converged: bool
    flags: tuple[str, ...]

    def __new__(
        cls, value: float, error: float = 0.0, converged: bool = True, flags: tuple[str, ...] = ()
    ) -> Self:
        self = super().__new__(cls, value)
        vars(self).update(error=error, converged=converged, flags=flags)
        return self

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"cannot assign to {name!r}: a Bayes factor is frozen")

    @property
    def too_close(self) -> bool:
        """Whether it lies within two standard errors of zero."""
        return abs(self) <= 2 * self.error

    @property
    def strength(self) -> str:
        """How strongly it favours one model, in words."""
        if self.too_close:
            return "too close to call"
        return next((word for odds, word in _VERBAL_SCALE if abs(self) >= math.log(odds)), "weak")


def information_criterion(by: str, log_likelihood: float, n_parameters: int, size: float) -> float:
    """AIC, AICc or BIC for `size` observations. Lower is better."""
    if by == "bic":
        return n_parameters * math.log(size) - 2 * log_likelihood
    if by == "aic":
        return 2 * n_parameters - 2 * log_likelihood
    spare = size - n_parameters - 1
    return 2 * n_parameters * size / spare - 2 * log_likelihood if spare > 0 else math.inf
