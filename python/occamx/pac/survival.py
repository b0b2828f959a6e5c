"""Closed forms for how many hypotheses stay right round after round."""

import math
from collections.abc import Callable
from numbers import Real

import numpy as np

from occamx._convert import as_numbers, as_vector, check_int, check_probability
from occamx._convert.arrays import refuse_where
from occamx._native import core
from occamx._types import Data, FloatArray
from occamx.pac.bounds import log_count


def expected_survivors(n_hypotheses: float, n_rounds: int, error: Data) -> float:
    """How many hypotheses are expected to be right in every round, correlated or not.

    `error` is one rate for all, or one a hypothesis.

    >>> round(ox.pac.expected_survivors(3141, 27, 0.25), 2)
    1.33
    """
    return _evaluate(core.pac.expected_survivors, n_hypotheses, n_rounds, error)


def survival_probability(n_hypotheses: float, n_rounds: int, error: Data) -> float:
    """The chance that at least one of these independent hypotheses is right in every round.

    >>> round(ox.pac.survival_probability(3141, 27, 0.25), 3)
    0.735
    """
    return _evaluate(core.pac.survival_probability, n_hypotheses, n_rounds, error)


def as_error_rates(error: Data, n_hypotheses: float) -> FloatArray:
    """One rate a hypothesis, or a single one that they all share."""
    if isinstance(error, Real) or getattr(error, "ndim", None) == 0:
        rate = error.item() if isinstance(error, np.ndarray) else error
        return np.array([check_probability(rate, "error")])
    rates = as_vector(error, "error")
    if len(rates) != n_hypotheses:
        raise ValueError(f"error has {len(rates)} rates, but n_hypotheses is {n_hypotheses}")
    refuse_where((rates < 0) | (rates > 1), rates, "error must be between 0 and 1")
    return rates[:1] if (rates == rates[0]).all() else rates


def _evaluate(
    kernel: Callable[[FloatArray, float, float], float],
    n_hypotheses: float,
    n_rounds: int,
    error: Data,
) -> float:
    log_total = log_count(n_hypotheses)
    n_rounds = check_int(n_rounds, "n_rounds")
    if getattr(error, "shape", None) == (n_hypotheses,):  # the kernel checks the rates as it goes
        answer = kernel(np.ascontiguousarray(as_numbers(error, "error"), float), 0, n_rounds)
        if not math.isnan(answer):
            return answer
    rates = as_error_rates(error, n_hypotheses)
    return kernel(rates, log_total if len(rates) == 1 else 0, n_rounds)
