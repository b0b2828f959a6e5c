"""Generalised linear models, on one Newton solver."""

from occamx.families.glm.classifier import GLMClassifier
from occamx.families.glm.regressor import GLMRegressor
from occamx.families.glm.summary import GLMSummary

__all__ = ["GLMClassifier", "GLMRegressor", "GLMSummary"]
