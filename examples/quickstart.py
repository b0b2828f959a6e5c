"""Which of five model families should predict how diabetes progresses?

The table ships with scikit-learn: 442 patients, from Efron, Hastie, Johnstone and Tibshirani.
"""

from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import occamx as ox

X, y = load_diabetes(return_X_y=True)
models = {
    "stump": DecisionTreeRegressor(max_depth=1),
    "linear": LinearRegression(),
    "support vectors": SVR(C=100, epsilon=20, gamma=10),
    "neighbours": KNeighborsRegressor(20),
    "forest": RandomForestRegressor(50, min_samples_leaf=3, max_features=0.4),
}

ranking = ox.rank(models, X, y)
print(ranking)
print("\nPredicted for the first three patients:", ranking.predict(X[:3]).round())

ranking.plot().figure.savefig("quickstart.png", dpi=150)
print("Saved quickstart.png")
