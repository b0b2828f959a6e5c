"""Every call that a few lines of numpy could replace, against those lines, which check nothing."""

from functools import cache

import numpy as np
from scipy.special import betaln, gammaln, logsumexp

import occamx as ox
from bench.harness import OURS, race

COLUMNS = 8


def running_diff(rng, size):
    x = rng.random(size) < 0.5
    return lambda: ox.streams.running_diff(x), lambda: abs(np.cumsum(2 * x.view(np.int8) - 1))


def running_ratio(rng, size):
    x = np.r_[False, rng.random(size - 1) < 0.5]

    def plain():
        ones = np.cumsum(x)
        return ones / (np.arange(1, size + 1) - ones)

    return lambda: ox.streams.running_ratio(x), plain


def running_log_bayes_factor(rng, size):
    x = rng.random(size) < 0.5

    def plain():
        ones, trials = np.cumsum(x), np.arange(1, size + 1)
        return betaln(1 + ones, 1 + trials - ones) + trials * np.log(2)

    return lambda: ox.streams.running_log_bayes_factor(x), plain


def nearest(rng, size):
    x = np.where(rng.random(size) < 0.1, np.nan, rng.normal(size=size))

    def plain():
        missing = np.isnan(x)
        gaps, donors = np.flatnonzero(missing), np.flatnonzero(~missing)
        filled = x.copy()
        filled[gaps] = x[donors[np.searchsorted(donors[1:] + donors[:-1], 2 * gaps)]]
        return filled

    return lambda: ox.impute.nearest(x), plain


def expected_survivors(rng, size):
    error = rng.uniform(0.1, 0.4, size)
    return lambda: ox.pac.expected_survivors(size, 40, error), lambda: ((1 - error) ** 40).sum()


def survival_probability(rng, size):
    error = rng.uniform(0.3, 0.5, size)
    return (
        lambda: ox.pac.survival_probability(size, 40, error),
        lambda: -np.expm1(np.log1p(-((1 - error) ** 40)).sum()),
    )


def categorical_evidence(rng, size):
    counts = rng.poisson(30, size)
    return (
        lambda: ox.evidence.categorical(counts).log_z,
        lambda: gammaln(size) - gammaln(size + counts.sum()) + gammaln(counts + 1).sum(),
    )


def poisson_evidence(rng, size):
    counts = rng.poisson(30, size)

    def plain():
        shape = 2 + counts.sum()
        return gammaln(shape) - shape * np.log(1 + size) - gammaln(counts + 1).sum()

    return lambda: ox.evidence.poisson(counts, shape=2, rate=1).log_z, plain


def regression(rng, size):
    X = rng.normal(size=(size // COLUMNS, COLUMNS))
    return X, X[:, 0] - X[:, 1] + rng.normal(size=len(X))


def linear_evidence(rng, size):
    X, y = regression(rng, size)

    def plain():
        precision, moment, shape = X.T @ X + np.eye(COLUMNS), X.T @ y, 2 + len(y) / 2
        scale = 1 + (y @ y - moment @ np.linalg.solve(precision, moment)) / 2
        volume = np.linalg.slogdet(precision)[1] + len(y) * np.log(2 * np.pi)
        return gammaln(shape) - shape * np.log(scale) - volume / 2

    return lambda: ox.evidence.linear(X, y, mean=0, precision=1, shape=2, scale=1).log_z, plain


def least_squares(rng, size):
    X, y = regression(rng, size)

    def plain():
        return np.linalg.lstsq(np.c_[np.ones(len(X)), X], y)[0][1:]

    return lambda: ox.GLMRegressor().fit(X, y).coef_, plain


def regression_prediction(rng, size):
    X, y = regression(rng, size)
    fit = ox.GLMRegressor().fit(X, y)
    return lambda: fit.predict(X), lambda: X @ fit.coef_ + fit.intercept_


def logistic_prediction(rng, size):
    X, y = regression(rng, size)
    fit = ox.GLMClassifier().fit(X, y > 0)

    def plain():
        chance = 1 / (1 + np.exp(-X @ fit.coef_[-1] - fit.intercept_[-1]))
        return np.column_stack([1 - chance, chance])

    return lambda: fit.predict_proba(X), plain


def averaged_prediction(rng, size):
    X, y = regression(rng, size)
    average = ox.select_subsets(X, y)
    return lambda: average.predict(X), lambda: X @ average.coef + average.intercept


def polynomial_prediction(rng, size):
    x = rng.uniform(-2, 2, size)
    y = x**3 - x + rng.normal(size=size)
    ours, theirs = ox.select_polynomial(x, y, degrees=[2, 3]).model, np.polyfit(x, y, 3)
    return lambda: ours.predict(x), lambda: np.polyval(theirs, x)


def mixture_density(rng, size):
    X = rng.normal(size=(size // COLUMNS, COLUMNS))
    X[::2] += 4
    fit = ox.GaussianMixture(2).fit(X)
    roots = np.linalg.cholesky(np.linalg.inv(fit.covariances_))
    log_heights = np.log(fit.weights_ * np.linalg.det(roots)) - COLUMNS * np.log(2 * np.pi) / 2

    def plain():
        squares = np.square((X - fit.means_[:, None]) @ roots).sum(axis=2)
        return logsumexp(log_heights[:, None] - squares / 2, axis=0)

    return lambda: fit.score_samples(X), plain


JOBS = {
    "`running_diff`": running_diff,
    "`running_ratio`": running_ratio,
    "`running_log_bayes_factor`": running_log_bayes_factor,
    "`nearest`": nearest,
    "`expected_survivors`": expected_survivors,
    "`survival_probability`": survival_probability,
    "`evidence.categorical`": categorical_evidence,
    "`evidence.poisson`": poisson_evidence,
    "`evidence.linear`": linear_evidence,
    "`GLMRegressor.fit`": least_squares,
    "`GLMRegressor.predict`": regression_prediction,
    "`GLMClassifier.predict_proba`": logistic_prediction,
    "`predict` of `select_subsets`": averaged_prediction,
    "`predict` of a cubic": polynomial_prediction,
    "`GaussianMixture.score_samples`": mixture_density,
}


@cache
def contenders(job, size):
    ours, plain = JOBS[job](np.random.default_rng(0), size)
    np.testing.assert_allclose(ours(), plain(), rtol=1e-6, atol=1e-6)
    return {OURS: ours, "numpy": plain}


test_numpy = race(
    "{job}, {size:,} values",
    {"numpy": 1},
    cases=[{"job": job, "size": size} for job in JOBS for size in (1_200, 12_000, 600_000)],
)(contenders)
