"""Simulated data for each family, and naive log-likelihoods to test the kernel against."""

import numpy as np
from scipy import special, stats

import occamx as ox

FAMILIES = ["gaussian", "poisson", "negative_binomial", "logistic", "multinomial", "ordinal"]
CLASSIFIERS = FAMILIES[3:]


def make(family, **options):
    if family in CLASSIFIERS:
        return ox.GLMClassifier("multinomial" if family == "logistic" else family, **options)
    return ox.GLMRegressor(family, **options)


def simulate(family, rows=300, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    eta = X @ rng.normal(size=columns) / (2 * columns**0.5)
    if family == "gaussian":
        return X, eta + rng.normal(size=rows)
    if family == "poisson":
        return X, rng.poisson(np.exp(1 + eta))
    if family == "negative_binomial":
        return X, rng.negative_binomial(2, 2 / (2 + np.exp(3 + eta)))
    cuts = [0.3] if family == "logistic" else [-1, 0.2, 1]
    return X, np.digitize(eta + rng.logistic(size=rows), cuts)


def prediction(model, X, **options):
    return getattr(model, "predict_proba", model.predict)(X, **options)


def fitted_parameters(model):
    """The rows of the summary, then the log of theta or of the most likely sigma."""
    summary = model.summary()
    if model.family == "gaussian":
        return np.append(summary.estimate, np.log(model.deviance_ / summary.n) / 2)
    if model.family == "negative_binomial":
        return np.append(summary.estimate, np.log(model.theta_))
    return summary.estimate


def row_log_likelihoods(family, parameters, X, y, offset=0.0):
    rows = np.arange(len(y))
    if family == "ordinal":
        slopes, thresholds = np.split(parameters, [X.shape[1]])
        edges = np.r_[-np.inf, thresholds, np.inf] - (X @ slopes + offset)[:, None]
        return np.log(np.diff(special.expit(edges))[rows, y])
    design = np.c_[np.ones(len(y)), X]
    if family == "multinomial":
        scores = np.c_[0 * y, design @ parameters.reshape(-1, design.shape[1]).T] + offset
        return special.log_softmax(scores, axis=1)[rows, y]
    eta, spread = design @ parameters[: design.shape[1]] + offset, np.exp(parameters[-1])
    if family == "logistic":
        return special.log_expit((2 * y - 1) * eta)
    if family == "poisson":
        return stats.poisson.logpmf(y, np.exp(eta))
    if family == "gaussian":
        return stats.norm.logpdf(y, eta, spread)
    return stats.nbinom.logpmf(y, spread, spread / (spread + np.exp(eta)))


def derivatives(function, point, step=1e-4):
    """The gradient and Hessian by central differences."""
    steps = step * np.eye(len(point))

    def gradient(at):
        return np.array([function(at + h) - function(at - h) for h in steps]) / (2 * step)

    hessian = np.array([gradient(point + h) - gradient(point - h) for h in steps]) / (2 * step)
    return gradient(point), hessian
