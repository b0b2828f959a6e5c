"""Counting arguments: there are too few simple hypotheses for one of them to fit by luck."""

from occamx.pac.bounds import SequentialOccam, error_bound, max_bits, sample_size
from occamx.pac.simulation import Survival, resample_survival, simulate_survival
from occamx.pac.survival import expected_survivors, survival_probability

__all__ = [
    "SequentialOccam",
    "Survival",
    "error_bound",
    "expected_survivors",
    "max_bits",
    "resample_survival",
    "sample_size",
    "simulate_survival",
    "survival_probability",
]
