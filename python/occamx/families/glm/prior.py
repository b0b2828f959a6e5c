"""The Gaussian prior, and the evidence under it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from occamx._native import core
from occamx.families.glm.problem import Prior, Problem

DEFAULT_SCALE = 2.5


class Posterior(NamedTuple):
    log_z: float
    log_likelihood: float
    """At the mode."""
    converged: bool


def make_prior(problem: Problem, scale: float, groups: Sequence[range]) -> Prior:
    """Slopes of standardised columns have sd `scale`; `groups` holds each source's columns."""
    bounds = [end for group in groups if len(group) > 1 for end in (group.start, group.stop)]
    return Prior(*problem.model.standard_prior(scale, np.array(bounds, dtype=np.int64)))


def laplace(problem: Problem, prior: Prior, fit: core.glm.Fit) -> Posterior:
    """From a fit under the prior."""
    log_volume = (prior.log_determinant - fit.log_determinant) / 2
    if problem.layout.family == "ordinal":  # the prior is confined to ascending thresholds
        log_volume += math.lgamma(problem.layout.classes)
    log_z = float(fit.log_posterior + log_volume)
    return Posterior(log_z, fit.log_likelihood, fit.status == "converged")
