"""Rank models for the rows that they will meet, which need not look like the training rows.

The response rises with the dose and levels off. New patients get higher doses, where a line
overshoots: plain folds miss that, and folds weighted towards the new patients see it.
"""

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import occamx as ox

rng = np.random.default_rng(1)


def patients(count, dose, spread):
    X = pd.DataFrame({"dose": rng.normal(dose, spread, count), "age": rng.normal(50, 10, count)})
    return X, np.minimum(X["dose"], 60) + rng.normal(0, 3, count)


X, y = patients(3000, dose=50, spread=10)
X_new, y_new = patients(500, dose=62, spread=6)
models = {
    "mean": DummyRegressor(),
    "line": LinearRegression(),
    "tree": DecisionTreeRegressor(max_depth=3),
}

shift = ox.detect_shift(X, X_new)
as_trained, as_deployed = ox.rank(models, X, y), ox.rank(models, X, y, deploy_on=X_new)
print(f"{shift}\n\n{as_deployed}\n")
for name, model in models.items():
    actual = np.mean((model.fit(X, y).predict(X_new) - y_new) ** 2)
    print(
        f"{name}: squared error {-as_trained[name].score:.0f} on plain folds, "
        f"{-as_deployed[name].score:.0f} on weighted folds, {actual:.0f} on the new patients"
    )
shift.plot().figure.savefig("deployment.png", dpi=150)
