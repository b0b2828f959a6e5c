"""Closed forms for how many hypotheses stay right round after round."""

import math

import numpy as np

from occamx._convert import as_vector, check_int, check_probability
from occamx._convert.arrays import refuse_where
from occamx._types import Data, FloatArray
from occamx.pac.bounds import log_count


def expected_survivors(n_hypotheses: float, n_rounds: int, error: Data) -> float:
    """How many hypotheses are expected to be right in every round, correlated or not.

    `error` is one rate for all, or one a hypothesis.

    >>> round(ox.pac.expected_survivors(3141, 27, 0.25), 2)
    1.33
    """
    log_copies, log_survival = _log_survival(n_hypotheses, n_rounds, error)
    with np.errstate(over="ignore"):
        return float(np.exp(log_copies + log_survival).sum())


def survival_probability(n_hypotheses: float, n_rounds: int, error: Data) -> float:
    """The chance that at least one of these independent hypotheses is right in every round.

    >>> round(ox.pac.survival_probability(3141, 27, 0.25), 3)
    0.735
    """
    log_copies, log_survival = _log_survival(n_hypotheses, n_rounds, error)
    # P(none) = exp(-hazard). A tiny chance of survival is its own hazard, and may underflow.
    with np.errstate(over="ignore", divide="ignore"):
        log_hazard = np.log(-np.log1p(-np.exp(log_survival)))
        log_hazard = np.where(log_survival < -40, log_survival, log_hazard)
        return -math.expm1(-np.exp(log_copies + log_hazard).sum())


def as_error_rates(error: Data, n_hypotheses: float) -> FloatArray:
    """One rate a hypothesis, or a single one that they all share."""
    if np.ndim(error) == 0:
        rate = error.item() if isinstance(error, np.ndarray) else error
        return np.array([check_probability(rate, "error")])
    rates = as_vector(error, "error")
    if len(rates) != n_hypotheses:
        raise ValueError(f"error has {len(rates)} rates, but n_hypotheses is {n_hypotheses}")
    refuse_where((rates < 0) | (rates > 1), rates, "error must be between 0 and 1")
    return rates[:1] if (rates == rates[0]).all() else rates


def _log_survival(n_hypotheses: float, n_rounds: int, error: Data) -> tuple[float, FloatArray]:
    """The log of how many hypotheses share each rate, and of each one's chance to survive."""
    log_total = log_count(n_hypotheses)
    n_rounds = check_int(n_rounds, "n_rounds")
    rates = as_error_rates(error, n_hypotheses)
    with np.errstate(divide="ignore"):
        log_survival = n_rounds * np.log1p(-rates) if n_rounds else np.zeros_like(rates)
    return log_total if len(rates) == 1 else 0.0, log_survival
