"""One small call of every public function that takes data, reduced to an array of its answers."""

import pickle
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import occamx as ox

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 4))
x = np.linspace(0, 3, 90)
y = 2 * X[:, 0] - X[:, 1] + np.sin(2 * x) + rng.normal(size=90)
counts = rng.poisson(np.exp(0.5 + 0.4 * X[:, 0]))
classes = np.digitize(y + 2 * rng.normal(size=90), [-1, 1])
tosses = (y > 0).astype(int)
clusters = X[:, :2] + 7 * (np.arange(90) % 2)[:, None]
gappy = np.where(rng.random(X.shape) < 0.1, np.nan, X + X[:, :1])
draws = rng.normal(size=(1500, 2))
TREE = DecisionTreeRegressor(max_depth=3, random_state=0)


@dataclass(frozen=True)
class Call:
    """`answer(*data)`. `units` lists the arguments whose offset and scale must not matter."""

    answer: Callable
    data: tuple
    threaded: bool = True
    units: tuple[int, ...] = ()

    def __call__(self, *data, **options):
        answer = self.answer(*(data or self.data), **options)
        parts = answer if isinstance(answer, tuple) else (answer,)
        return np.concatenate([np.asarray(part, dtype=float).ravel() for part in parts])


def fields(function, *names):
    def answer(*data, **options):
        result = function(*data, **options)
        assert repr(result)
        return tuple(getattr(result, name) for name in names)

    return answer


def column(function, name):
    return lambda *data, **options: function(*data, **options).to_pandas()[name].dropna()


def fitted(estimator, method, /, **settings):
    def answer(*data, **options):
        return getattr(estimator(**settings, **options).fit(*data), method)(data[0])

    return answer


def with_options(function, *arguments, **settings):
    return lambda *data, **options: function(*data, *arguments, **settings, **options)


def rank(X, y, **options):
    ranking = ox.rank([DummyRegressor(), LinearRegression(), TREE], X, y, cv=3, **options)
    return ranking.stability, ranking.best == "LinearRegression"


def rank_scores(first, second):
    return ox.rank_scores({"a": first, "b": second}, {"a": 1, "b": 2})


def compare(X, y):
    models = {"line": LinearRegression().fit(*CALLS["compare"].data), "flat": ox.GLMRegressor()}
    models["flat"].fit(*CALLS["compare"].data)
    return ox.compare(models, X, y, by="aic")


def compare_curves(x, y):
    level, slope = {"a": stats.norm(0, 3)}, {"a": stats.norm(0, 3), "b": stats.norm(0, 3)}
    curves = {"level": (lambda x, a: a + 0 * x, level), "slope": (lambda x, a, b: a + b * x, slope)}
    return ox.compare_curves(curves, x, y, sigma=2.5)


def linear_evidence(X, y):
    return ox.evidence.linear(X, y, mean=np.zeros(4), precision=np.eye(4), shape=2, scale=1)


def bridge(draws):
    return ox.evidence.bridge(draws, lambda t: -(t**2).sum(axis=1) / 2, vectorized=True)


def degrees_of_freedom(X, y):
    return ox.complexity(LinearRegression().fit(*CALLS["complexity"].data), X, y, measure="dof")


CALLS = {
    "running_diff": Call(ox.streams.running_diff, (tosses,)),
    "running_ratio": Call(ox.streams.running_ratio, (tosses,)),
    "running_log_bayes_factor": Call(ox.streams.running_log_bayes_factor, (tosses,)),
    "Stream": Call(lambda x, **options: ox.streams.Stream(**options).update(x).diff, (tosses,)),
    "ring": Call(with_options(ox.impute.ring, k=2), (gappy,)),
    "nearest": Call(
        lambda a, t, **options: ox.impute.nearest(a, times=t, **options), (gappy, x**2), units=(1,)
    ),
    "KNNImputer": Call(fitted(ox.impute.KNNImputer, "transform"), (gappy,)),
    "choose": Call(column(ox.impute.choose, "score"), (gappy,), units=(0,)),
    "expected_survivors": Call(lambda e: ox.pac.expected_survivors(len(e), 5, e), (x / 4,), False),
    "survival_probability": Call(
        lambda e: ox.pac.survival_probability(len(e), 5, e), (x / 4,), False
    ),
    "simulate_survival": Call(
        lambda e, **options: ox.pac.simulate_survival(len(e), 5, e, random_state=0, **options).mean,
        (x / 4,),
    ),
    "resample_survival": Call(
        fields(with_options(ox.pac.resample_survival, 5, random_state=0), "mean"), (1 * (X > 0),)
    ),
    "rank": Call(rank, (X, y), False, units=(1,)),
    "rank_scores": Call(column(rank_scores, "gap"), (x, y), False),
    "OccamSearchCV": Call(
        fitted(ox.OccamSearchCV, "predict", estimator=TREE, param_grid={"max_depth": [1, 3]}, cv=3),
        (X, y),
        False,
    ),
    "complexity": Call(degrees_of_freedom, (X, y), False, units=(0, 1)),
    "detect_shift": Call(
        fields(ox.detect_shift, "p_value", "weights"), (X[:45], X[45:] + 0.3), False
    ),
    "confidence_set": Call(fields(ox.confidence_set, "p_values"), (X,)),
    "luck": Call(fields(ox.luck, "p_value", "corrected_gain"), (X, y + 0.2)),
    "categorical": Call(fields(ox.evidence.categorical, "log_z"), (counts,), False),
    "poisson": Call(
        fields(with_options(ox.evidence.poisson, shape=2, rate=1), "log_z"), (counts,), False
    ),
    "linear": Call(fields(linear_evidence, "log_z"), (X, y), False),
    "bridge": Call(fields(bridge, "log_z", "error"), (draws,), False),
    "compare": Call(column(compare, "probability"), (X, y), False),
    "compare_curves": Call(column(compare_curves, "probability"), (x, y), False),
    "select_polynomial": Call(column(ox.select_polynomial, "probability"), (x, y), units=(0, 1)),
    "select_fourier": Call(column(ox.select_fourier, "probability"), (x, y), units=(0, 1)),
    "select_counts": Call(column(ox.select_counts, "probability"), (counts,)),
    "select_mixture": Call(
        column(
            with_options(ox.select_mixture, components=[1, 2], covariances=["EEE", "VVV"]),
            "probability",
        ),
        (clusters,),
        units=(0,),
    ),
    "GaussianMixture": Call(
        fitted(ox.GaussianMixture, "predict_proba", n_components=2), (clusters,), units=(0,)
    ),
    "GLMClassifier": Call(fitted(ox.GLMClassifier, "predict_proba"), (X, classes), units=(0,)),
    "GLMRegressor": Call(
        fitted(ox.GLMRegressor, "predict", family="poisson"), (X, counts), units=(0,)
    ),
    "select_subsets": Call(fields(ox.select_subsets, "inclusion"), (X, y), units=(0, 1)),
    "best_subsets": Call(column(ox.best_subsets, "rss"), (X, y), units=(0,)),
    "SubsetRegressor": Call(fitted(ox.SubsetRegressor, "predict"), (X, y), units=(0,)),
    "SubsetSelector": Call(
        lambda *data, **options: ox.SubsetSelector(**options).fit(*data).get_support(),
        (X, y),
        units=(0, 1),
    ),
}

if __name__ == "__main__":  # how the other core is asked for its answers
    warnings.simplefilter("ignore")
    pickle.dump({name: call() for name, call in CALLS.items()}, sys.stdout.buffer)
