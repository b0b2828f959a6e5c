"""Gaussian mixtures: how many clusters, and of what shape."""

from occamx.families.mixture.estimator import GaussianMixture
from occamx.families.mixture.selection import MixtureComparison, select_mixture

__all__ = ["GaussianMixture", "MixtureComparison", "select_mixture"]
