"""OccamSearchCV in place of GridSearchCV, and the pick's complexity in three measures.

The table ships with scikit-learn: 569 tumours, from the Wisconsin diagnostic breast cancer data.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

import occamx as ox

X, y = load_breast_cancer(return_X_y=True)
tree, grid = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 3, 4, 5, None]}

top = GridSearchCV(tree, grid, cv=10).fit(X, y)
search = ox.OccamSearchCV(tree, grid, cv=10).fit(X, y)
print(f"GridSearchCV takes {top.best_params_}.\n\n{search.ranking_}\n")

pick = search.best_estimator_
dof, bits = ox.complexity(pick, X, y, measure="dof"), ox.complexity(pick, measure="bits")
mistakes = int((pick.predict(X) != y).sum())
bound = ox.pac.error_bound(len(y), bits=bits, delta=0.05, mistakes=mistakes)
print(f"The pick has {ox.complexity(pick)} parameters.")
print(f"Its search for splits costs {dof:.0f} ± {dof.error:.0f} degrees of freedom.")
print(f"It takes {bits} bits and makes {mistakes} mistakes: its error is below {bound:.0%}.")

search.ranking_.plot().figure.savefig("grid_search.png", dpi=150)
