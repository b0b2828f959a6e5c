"""Filter first, then shave: a line, a circle and a neural network on a circular arc.

The points have no Pearson correlation. Asked only to reproduce that, all three models do, and the
line is the simplest. Once curvature is required, the line is out and the circle beats the network.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor

import occamx as ox


class Circle(RegressorMixin, BaseEstimator):
    """The upper half of a circle."""

    n_parameters_ = 3  # the centre and the radius

    def fit(self, X, y):
        x = X[:, 0]
        design = np.column_stack([2 * x, 2 * y, np.ones(len(x))])
        a, b, c = np.linalg.lstsq(design, x**2 + y**2)[0]
        self.centre_, self.radius_ = (a, b), np.sqrt(c + a**2 + b**2)
        return self

    def predict(self, X):
        a, b = self.centre_
        return b + np.sqrt(np.maximum(self.radius_**2 - (X[:, 0] - a) ** 2, 0))


angles = np.linspace(0.15, 0.85, 200) * np.pi
X = np.cos(angles)[:, np.newaxis]
y = np.sin(angles) + np.random.default_rng(0).normal(0, 0.01, len(angles))
correlation = np.corrcoef(X[:, 0], y)[0, 1]


def neg_correlation_error(model, *held_out):
    """How far the model's implied correlation is from the data's, over the whole arc."""
    implied = np.cov(X[:, 0], model.predict(X), bias=True)[0, 1] / (X.std() * y.std())
    return -abs(implied - correlation)


models = {
    "line": LinearRegression(),
    "circle": Circle(),
    "network": MLPRegressor(hidden_layer_sizes=20, solver="lbfgs", tol=1e-3),
}
options = {"scoring": neg_correlation_error, "margin": 0.1, "cv": 5}
loose = ox.rank(models, X, y, **options)
strict = ox.rank(models, X, y, **options, require={"curvature": ox.require.curvature()})
print(f"The data's correlation is {correlation:.3f}.\n\n{loose}\n")
print(f"With curvature required:\n\n{strict}")

_, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
ax.plot(X, y, ".", color="0.6", label="data")
ax.plot(X, loose.predict(X), label=f"correlation alone: {loose.best}")
ax.plot(X, strict.predict(X), label=f"curvature required: {strict.best}")
ax.set(xlabel="x", ylabel="y", title="The simplest model that represents what matters")
ax.legend(frameon=False)
ax.figure.savefig("arc.png", dpi=150)
