"""Model averaging the slow way: least squares for every subset, and quadrature over g."""

from itertools import product
from math import comb, log
from types import SimpleNamespace

import numpy as np
from scipy.special import softmax

PRIORS = [
    "zellner-siow",
    "hyper-g",
    "empirical-bayes",
    "unit-information",
    "bric",
    "bic",
    "aic",
    7.5,
]
_LOG_G = np.arange(-32, 70, 0.2)
_G = np.exp(_LOG_G)


def simulate(seed, rows, columns, *, signal=0.4, correlation=0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + correlation * rng.normal(size=(rows, 1))
    slopes = signal * rng.normal(size=columns) * (rng.random(columns) < 0.5)
    return X, X @ slopes + rng.normal(size=rows)


def prior_on_g(prior, rows, columns, f_statistic):
    """Values of g, and the log of the prior mass at each."""
    if prior == "hyper-g":
        return _G, np.log(0.1 * _G * (1 + _G) ** -1.5)
    if prior == "zellner-siow":
        return _G, log(0.2) + 0.5 * (log(rows / 2 / np.pi) - _LOG_G - rows / _G)
    named = {
        "unit-information": rows,
        "bric": max(rows, columns**2),
        "empirical-bayes": max(f_statistic - 1, 0),
    }
    return np.array([named.get(prior, prior)], dtype=float), np.zeros(1)


def fit(X, y, subset, prior):
    """The log Bayes factor, the slopes' mean and second moment, and the mean of sigma^2."""
    (n, p), k = X.shape, len(subset)
    x, centred = X[:, subset] - X[:, subset].mean(axis=0), y - y.mean()
    inverse = np.linalg.pinv(x)
    b, total = inverse @ centred, centred @ centred
    left = np.sum((centred - x @ b) ** 2) / total
    if prior in ("bic", "aic"):
        log_factor = -n / 2 * log(left) - k * (log(n) / 2 if prior == "bic" else 1)
        chances, s, noise = np.ones(1), np.ones(1), np.array([total * left / (n - 1 - k)])
    else:
        g, log_mass = prior_on_g(prior, n, p, (1 - left) / max(k, 1) / left * (n - 1 - k))
        logs = log_mass + (n - 1 - k) / 2 * np.log1p(g) - (n - 1) / 2 * np.log1p(g * left)
        log_factor = np.logaddexp.reduce(logs)
        chances, s = np.exp(logs - log_factor), g / (1 + g)
        noise = total * (1 + g * left) / (1 + g) / (n - 3)
    mean, second = np.zeros(p), np.zeros((p, p))
    mean[subset] = chances @ s * b
    second[np.ix_(subset, subset)] = (
        chances @ s**2 * np.outer(b, b) + chances @ (s * noise) * inverse @ inverse.T
    )
    return log_factor, mean, second, chances @ noise


def allowed_models(
    columns, model_prior="beta-binomial", keep=(), groups=(), heredity=None, max_size=None
):
    """Yields each model's columns, its number of terms and its log prior."""
    grouped = {j for group in groups for j in group}
    free = [*groups, *([j] for j in range(columns) if j not in grouped and j not in keep)]
    for sides in product([False, True], repeat=len(free)):
        subset = sorted(
            [*keep, *(j for term, side in zip(free, sides, strict=True) if side for j in term)]
        )
        size = len(keep) + sum(sides)
        if max_size is not None and size > max_size:
            continue
        if any(
            j in subset and not set(needs) <= set(subset) for j, needs in (heredity or {}).items()
        ):
            continue
        if isinstance(model_prior, str):
            log_prior = -log(comb(len(free), sum(sides))) * (model_prior == "beta-binomial")
        else:
            chances = np.array([model_prior[term[0]] for term in free])
            log_prior = np.log(np.where(sides, chances, 1 - chances)).sum()
        yield subset, size, log_prior


def average(X, y, prior="zellner-siow", fitter=fit, **constraints):
    centred = X - X.mean(axis=0)
    models = [
        model
        for model in allowed_models(X.shape[1], **constraints)
        if len(model[0]) <= len(y) - 2
        and (not model[0] or np.linalg.matrix_rank(centred[:, model[0]]) == len(model[0]))
    ]
    subsets, sizes, log_priors = zip(*models, strict=True)
    fits = [fitter(X, y, subset, prior) for subset in subsets]
    log_factors, means, seconds, noises = map(np.array, zip(*fits, strict=True))
    chances = softmax(log_factors + log_priors)
    inside = np.array([np.isin(np.arange(X.shape[1]), subset) for subset in subsets], dtype=float)
    coef = chances @ means
    return SimpleNamespace(
        subsets=subsets,
        chances=chances,
        log_factors=log_factors,
        means=means,
        seconds=seconds,
        noises=noises,
        inclusion=chances @ inside,
        together=inside.T * chances @ inside,
        coef=coef,
        covariance=np.tensordot(chances, seconds, 1) - np.outer(coef, coef),
        sizes=np.bincount(sizes, chances),
    )


def names(subset):
    return tuple(f"x{j}" for j in subset)
